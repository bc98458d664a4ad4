"""Newer memories that may change a hit, where nobody has settled it.

That a save was shown the hit is only a question to its author. A reader is warned where this very query finds both.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from teamrecall.index.view import View
from teamrecall.language.disagreement import speaks_of_change
from teamrecall.language.sentences import shorten
from teamrecall.memory.model import Metadata
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.passages import SHORT_NOTE
from teamrecall.recall.shortlist import Entry
from teamrecall.recall.weights import Table, Weights
from teamrecall.runtime.clock import Clock

_MOST_LATER = 2  # for each hit
_EXCERPT_WEIGHT = 300
_AGAINST_A_DOCUMENT = 3  # times as near
_QUESTION_FADES = timedelta(days=30)


class Later(NamedTuple):
    memory: Metadata
    excerpt: str
    warns: bool  # or else it is only named, with no claim about it


def both_hold(one: Metadata, other: Metadata) -> bool:
    return one.ties.has_verdict("both_hold", other.id) or other.ties.has_verdict("both_hold", one.id)


def are_settled(one: Metadata, other: Metadata) -> bool:
    """Somebody has said how they stand, and both are still current."""
    corrects = one.ties.has_verdict("corrects", other.id) or other.ties.has_verdict("corrects", one.id)
    return corrects or both_hold(one, other)


def is_unsettled(newer: Metadata, older: Metadata) -> bool:
    """Editing or verifying the older one afterwards settles it too."""
    return (
        newer.id != older.id
        and newer.updated >= older.checked
        and newer.place.private == older.place.private
        and not newer.lineage.status
        and not are_settled(newer, older)
    )


def later_than(
    view: View, hits: Sequence[Entry], entries: Sequence[Entry], weights: Weights, clock: Clock
) -> dict[str, list[Later]]:
    """By the hit's id, the best first."""
    found = [entry for entry in entries if not (entry.dropped or entry.is_heir or entry.standing.superseded)]
    later: dict[str, list[Later]] = {}
    for hit in hits:
        is_first = hit is hits[0]
        judged = [(entry, _voice(entry, hit, weights.thresholds, clock.now())) for entry in found]
        newer = [(entry, True) for entry, voice in judged if voice == "warn"][:_MOST_LATER]
        newer = newer or [(entry, False) for entry, voice in judged if voice and is_first and entry not in hits][:1]
        later[hit.memory.id] = [Later(entry.memory, _excerpt(view, entry, clock), warns) for entry, warns in newer]
    return later


def _voice(newer: Entry, hit: Entry, thresholds: Table, now: datetime) -> Literal["warn", "name"] | None:
    if newer.memory.place.keys.project != hit.memory.place.keys.project or not is_unsettled(newer.memory, hit.memory):
        return None
    was_asked = hit.memory.id in newer.memory.ties.may_change and now - newer.memory.updated <= _QUESTION_FADES
    announces = _is_short(newer) and newer.memory.updated > hit.memory.updated and speaks_of_change(newer.matched.text)
    if not (was_asked or announces):
        return None
    # A correction is in other words, so only meaning counts. One to a long document may be about any part of it.
    behind = (_nearness(hit) - _nearness(newer)) * (1 if _is_short(hit) else _AGAINST_A_DOCUMENT)
    answers_too = _nearness(newer) >= thresholds["later_answers"] and behind <= thresholds["later_warned"]
    if answers_too and not newer.adds_nothing_to(hit):
        return "warn"
    return "name" if was_asked and _is_short(hit) and behind <= thresholds["later_named"] else None


def _is_short(entry: Entry) -> bool:
    return entry.memory.size <= SHORT_NOTE


def _nearness(entry: Entry) -> float:
    return float(entry.candidate.matches.chunk_cosine[entry.candidate.own_chunks].max())


def _excerpt(view: View, entry: Entry, clock: Clock) -> str:
    """From the block with the most of the query's words, with its lead-in."""
    wanted = {concept.term for concept in entry.candidate.matches.subquery.concepts}
    blocks = [each for each in entry.matched.blocks if each.block.is_prose and not each.block.option]
    best = max(blocks, key=lambda each: len(wanted.intersection(each.terms.split())), default=None)
    text = " ".join([*best.block.lead_in, best.block.text]) if best else entry.memory.summary
    return shorten(corrections_of(view, entry.memory, clock).led(text), _EXCERPT_WEIGHT)
