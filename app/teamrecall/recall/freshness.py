"""Whether a memory still holds: what replaced it, whether it expired, and how old it is."""

from datetime import datetime
from typing import NamedTuple

from teamrecall.clock import Clock
from teamrecall.index.view import View
from teamrecall.memory.model import Metadata
from teamrecall.recall.wording import Words


class Standing(NamedTuple):
    superseded: bool = False
    successor: Metadata | None = None  # the end of its chain, where the caller may see it


def standings(view: View, memories: list[Metadata]) -> dict[str, Standing]:
    """By id. In a cycle, which only an edit on disk can make, the newest counts as current."""
    following = view.successors(memories)
    found = {}
    for metadata in memories:
        chain = [metadata]
        step = following
        while chain[-1].id in step and (newer := step[chain[-1].id]):
            if newer in chain:
                chain.append(max(chain[chain.index(newer) :], key=lambda link: (link.updated, link.id)))
                step = {}
            else:
                chain.append(newer)
                step = view.successors([newer])
        end = None if chain[-1].id in step else chain[-1]
        found[metadata.id] = Standing() if end == metadata else Standing(True, end)
    return found


def current(view: View, memories: list[Metadata], now: datetime) -> list[Metadata]:
    standing = standings(view, memories) if memories else {}
    return [metadata for metadata in memories if not standing[metadata.id].superseded and not metadata.is_expired(now)]


def status_warnings(metadata: Metadata, standing: Standing, flagged: bool, clock: Clock, words: Words) -> list[str]:
    warnings = []
    if standing.superseded:
        successor = standing.successor
        warnings.append(words.superseded_by.format(id=successor.id) if successor else words.superseded)
    if metadata.expires and metadata.is_expired(clock.now()):
        warnings.append(words.expired.format(day=clock.day(metadata.expires)))
    if flagged:
        warnings.append(words.flagged)
    return warnings


def age_warnings(metadata: Metadata, stale_days: int, clock: Clock, words: Words) -> list[str]:
    days = metadata.age_days(clock.now())
    return [words.stale.format(day=clock.day(metadata.checked), days=days)] if days > stale_days else []
