"""Whether a memory still holds: what replaced it, whether it expired, and how old it is."""

from datetime import datetime
from typing import NamedTuple

from teamrecall.clock import Clock
from teamrecall.index.view import View
from teamrecall.memory.model import Card
from teamrecall.recall.wording import Words


class Standing(NamedTuple):
    superseded: bool = False
    successor: Card | None = None  # the end of its chain, where the caller may see it


def standings(view: View, cards: list[Card]) -> dict[str, Standing]:
    """By id. In a cycle, which only an edit on disk can make, the newest counts as current."""
    following = view.successors(cards)
    found = {}
    for card in cards:
        chain = [card]
        step = following
        while chain[-1].id in step and (newer := step[chain[-1].id]):
            if newer in chain:
                chain.append(max(chain[chain.index(newer) :], key=lambda link: (link.updated, link.id)))
                step = {}
            else:
                chain.append(newer)
                step = view.successors([newer])
        end = None if chain[-1].id in step else chain[-1]
        found[card.id] = Standing() if end == card else Standing(True, end)
    return found


def current(view: View, cards: list[Card], now: datetime) -> list[Card]:
    standing = standings(view, cards) if cards else {}
    return [card for card in cards if not standing[card.id].superseded and not card.is_expired(now)]


def status_warnings(card: Card, standing: Standing, flagged: bool, clock: Clock, words: Words) -> list[str]:
    warnings = []
    if standing.superseded:
        successor = standing.successor
        warnings.append(words.superseded_by.format(id=successor.id) if successor else words.superseded)
    if card.expires and card.is_expired(clock.now()):
        warnings.append(words.expired.format(day=clock.day(card.expires)))
    return warnings + [words.flagged] * flagged


def age_warnings(card: Card, stale_days: int, clock: Clock, words: Words) -> list[str]:
    days = card.age_days(clock.now())
    return [words.stale.format(day=clock.day(card.checked), days=days)] if days > stale_days else []
