"""From the shortlist to a few hits, or to none."""

from collections.abc import Sequence
from dataclasses import dataclass

from teamrecall.language.disagreement import differences
from teamrecall.recall.confidence import Assessment
from teamrecall.recall.later import are_settled
from teamrecall.recall.shortlist import Entry, newest_version
from teamrecall.recall.weights import Weights, log_odds, probability

DOES_NOT_FIT = "does not fit the query well enough"
_MOST_RIVALS = 4
_ALIKE = 0.3  # of two chunks' terms
_STATEMENTS_COMPARED = 2


@dataclass(frozen=True)
class Selection:
    hits: list[Entry]
    is_weak: bool
    dropped: dict[str, str]  # by memory id: why
    disagreeing: list[tuple[Entry, Entry]]
    silence: str | None = None  # why there are no hits


def _why_silent(assessment: Assessment, best: float, weights: Weights) -> str | None:
    on_topic, confidence = probability(assessment.on_topic), probability(best)
    if on_topic < (needed := weights.thresholds["off_topic_below"]):
        return f"the chance that any memory is on this topic is {on_topic:.2f}, and a recall needs {needed:.2f}"
    if confidence < (needed := weights.thresholds["silent_below"]):
        return f"the best memory's confidence is {confidence:.2f}, and a recall needs {needed:.2f}"
    return None


def select(entries: Sequence[Entry], assessment: Assessment, limit: int, weights: Weights) -> Selection:
    thresholds, odds = weights.thresholds, assessment.answers
    dropped = {entry.memory.id: entry.dropped for entry in entries if entry.dropped}
    live = [entry for entry in entries if not entry.dropped]
    best = max((odds[entry.memory.id] for entry in live), default=float("-inf"))
    if silence := _why_silent(assessment, best, weights):
        return Selection([], False, dropped | {entry.memory.id: DOES_NOT_FIT for entry in live}, [], silence)
    furthest = weights.sharpness * thresholds["far_behind"]
    hits: list[Entry] = []
    disagreeing = []
    for entry in live:
        if entry in hits:
            continue
        if len(hits) >= limit:
            dropped[entry.memory.id] = "over the limit"
        elif best - odds[entry.memory.id] > furthest and (
            not entry.candidate.has_every_word or "feedback" in entry.candidate.signals
        ):
            dropped[entry.memory.id] = "far behind the best hit"
        elif any(entry.adds_nothing_to(hit) for hit in hits):
            dropped[entry.memory.id] = "a near-copy of a better hit"
        elif opponent := opponent_of(
            entry, [other for other in live if other not in hits and other.memory.id not in dropped], weights
        ):
            hits += sorted([entry, opponent], key=lambda each: each.recency, reverse=True)
            disagreeing.append((entry, opponent))
        elif (newest := newest_version(entry, live)) not in hits and newest.memory.id not in dropped:
            hits.append(newest)
            if newest is not entry:
                dropped[entry.memory.id] = "a near-copy of a newer hit"
        else:
            dropped[entry.memory.id] = "a near-copy of a newer hit"
    dropped |= {entry.memory.id: "over the limit" for entry in hits[limit:]}
    return Selection(hits[:limit], best < log_odds(thresholds["weak_below"]), dropped, disagreeing)


def opponent_of(entry: Entry, others: list[Entry], weights: Weights) -> Entry | None:
    """The newest equally good entry that disagrees with it."""
    rivals = [
        other
        for other in others
        if other is not entry
        and not (entry.is_heir or other.is_heir or are_settled(entry.memory, other.memory))
        and abs(_score_unread(entry) - _score_unread(other)) <= weights.thresholds["equally_good"]
    ]
    alike = [other for other in rivals if other is rivals[0] or entry.overlap(other) >= _ALIKE]
    for other in sorted(alike, key=lambda other: other.recency, reverse=True)[:_MOST_RIVALS]:
        if (other is rivals[0] or other.recency > entry.recency) and differences(_answer_of(entry), _answer_of(other)):
            return other
    return None


def _score_unread(entry: Entry) -> float:
    """The reranker's taste between two values of one fact is noise."""
    return sum(share for signal, share in entry.candidate.signals.items() if signal != "reranker")


def _answer_of(entry: Entry) -> list[str]:
    """The first statements of the block with the most of the query's words."""
    asked = {concept.term for concept in entry.candidate.matches.subquery.concepts}
    prose = [each for each in entry.matched.blocks if each.block.is_prose and not each.block.option]
    best = max(prose, key=lambda each: len(asked.intersection(each.terms.split())), default=None)
    return best.statements[:_STATEMENTS_COMPARED] if best else []
