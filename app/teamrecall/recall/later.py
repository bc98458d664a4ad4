"""Newer memories that may change a hit, where nobody has settled it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from teamrecall.index.chunks import Chunk
from teamrecall.index.view import View
from teamrecall.language.disagreement import speaks_of_change
from teamrecall.language.sentences import shorten
from teamrecall.language.terms import terms
from teamrecall.memory.model import Metadata
from teamrecall.recall.freshness import current
from teamrecall.recall.shortlist import Entry
from teamrecall.recall.weights import Weights

_MOST_LATER = 2  # for each hit
_EXCERPT_WEIGHT = 300
_EXCERPT_CHUNKS = 2  # the last, for a memory that the query did not find


class Later(NamedTuple):
    memory: Metadata
    excerpt: str


def excerpt_of(memory: Metadata, chunks: Sequence[Chunk], about: Sequence[str]) -> str:
    """From the block with the most words of `about`, with its lead-in."""
    wanted = set(terms(" ".join(about)))
    blocks = [each for chunk in chunks for each in chunk.blocks if each.block.is_prose and not each.block.option]
    best = max(blocks, key=lambda each: len(wanted.intersection(each.terms.split())), default=None)
    text = " ".join([*best.block.lead_in, best.block.text]) if best else memory.summary
    return shorten(" ".join(text.split()), _EXCERPT_WEIGHT)


def both_hold(one: Metadata, other: Metadata) -> bool:
    return one.ties.holds_beside(other.id) or other.ties.holds_beside(one.id)


def is_unsettled(newer: Metadata, older: Metadata) -> bool:
    """Editing or verifying the older one afterwards settles it too."""
    return (
        newer.id != older.id
        and newer.updated >= older.checked
        and newer.place.private == older.place.private
        and not newer.lineage.status
        and not both_hold(newer, older)
    )


def later_than(
    view: View, hits: Sequence[Entry], entries: Sequence[Entry], weights: Weights, now: datetime
) -> dict[str, list[Later]]:
    """By the hit's id. Those that the query itself found come first, and then the newest."""
    found = {entry.memory.id: entry for entry in entries if not entry.dropped}
    told = view.labelled("may_change", *(hit.memory.id for hit in hits)) if hits else []
    told = sorted(current(view, told, now), key=lambda memory: memory.updated, reverse=True)
    position = {memory_id: number for number, memory_id in enumerate(found)}
    later = {}
    for hit in hits:
        newer = {memory.id: memory for memory in told if hit.memory.id in memory.ties.may_change}
        newer |= {entry.memory.id: entry.memory for entry in _found_beside(hit, list(found.values()), weights)}
        unsettled = [memory for memory in newer.values() if is_unsettled(memory, hit.memory)]
        unsettled.sort(key=lambda memory: position.get(memory.id, len(position)))
        later[hit.memory.id] = [_later(view, memory, hit, found.get(memory.id)) for memory in unsettled[:_MOST_LATER]]
    return later


def _later(view: View, memory: Metadata, hit: Entry, found: Entry | None) -> Later:
    chunks = [found.matched] if found and not found.is_heir else view.last_chunks(memory, _EXCERPT_CHUNKS)
    return Later(memory, excerpt_of(memory, chunks, [hit.candidate.matches.subquery.text]))


def _found_beside(hit: Entry, entries: Sequence[Entry], weights: Weights) -> Iterator[Entry]:
    """No save was told of what came by import or git. So the query's other finds count too, where they are newer and
    on the hit's ticket, or are short and announce a change."""
    ours, thresholds = hit.memory.place.keys, weights.thresholds
    for entry in entries:
        theirs = entry.memory.place.keys
        if theirs.project != ours.project or entry.memory.updated <= hit.memory.updated or entry.is_copy_of(hit):
            continue
        behind = hit.score - entry.score
        in_ticket = bool(ours.work_unit) and theirs.work_unit == ours.work_unit and theirs.phase == ours.phase
        announces = len(entry.candidate.best_chunks) <= _EXCERPT_CHUNKS and speaks_of_change(entry.matched.text)
        if (in_ticket or announces) and behind <= thresholds["later_behind"]:
            yield entry
