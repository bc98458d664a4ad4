"""The last stage: from the shortlist to a few hits, or to none."""

from collections.abc import Callable

from teamrecall.language.disagreement import differences
from teamrecall.recall.score import SURE, UNASKED
from teamrecall.recall.shortlist import Entry

_EQUALLY_GOOD = 0.06
_FAR_BEHIND = 0.1
_MOST_RIVALS = 4


def select(
    entries: list[Entry], limit: int, from_hook: bool, said: Callable[[Entry], list[str]]
) -> tuple[list[Entry], bool]:
    """The hits, and whether they are weak. Marks why each other entry was dropped.

    `said` gives the sentences with which an entry answers.
    """
    live = [entry for entry in entries if not entry.dropped]
    best_fit = max(
        (entry.fit - (live[0].candidate.score - entry.candidate.score) / 2 for entry in live[:3]), default=-1
    )
    weak = best_fit < SURE
    if best_fit < (UNASKED if from_hook else 0):
        for entry in live:
            entry.dropped = "does not fit the query well enough"
        return [], False
    room = 1 if weak else limit
    lead = max(entry.candidate.score - entry.candidate.signals.get("reranker", 0) for entry in live)
    hits: list[Entry] = []
    for entry in live:
        behind = lead - entry.candidate.score + entry.candidate.signals.get("reranker", 0)
        if entry.dropped or entry in hits:
            continue
        if len(hits) >= room:
            entry.dropped = "a weak match is returned alone" if weak else "over the limit"
        elif from_hook and entry.fit < UNASKED:
            entry.dropped = "does not fit the query well enough"
        elif hits and entry.fit < SURE and behind > _FAR_BEHIND:
            entry.dropped = "far behind the best hit"
        elif any(entry.is_copy_of(hit) and _same_status(entry, hit) for hit in hits):
            entry.dropped = "a near-copy of a better hit"
        else:
            hits += _with_opponent(entry, [other for other in live if other not in hits], said)
    for entry in hits[room:]:
        entry.dropped = "over the limit"
    return hits[:room], weak


def _same_status(one: Entry, other: Entry) -> bool:
    return one.standing.superseded == other.standing.superseded


def _with_opponent(entry: Entry, others: list[Entry], said: Callable[[Entry], list[str]]) -> list[Entry]:
    """The entry, and the newest equally good one that disagrees with it: the newer of the two first."""

    def unread_score(of: Entry) -> float:  # the reranker's taste between two values is noise
        return of.candidate.score - of.candidate.signals.get("reranker", 0)

    rivals = [
        other
        for other in others
        if other is not entry and not other.dropped and abs(unread_score(entry) - unread_score(other)) <= _EQUALLY_GOOD
    ]
    alike = [other for other in rivals if other is rivals[0] or entry.overlap(other) >= 0.3]
    for other in sorted(alike, key=lambda other: other.recency, reverse=True)[:_MOST_RIVALS]:
        if (other is rivals[0] or other.recency > entry.recency) and differences(said(entry), said(other)):
            entry.disagrees.append(other)
            other.disagrees.append(entry)
            return sorted([entry, other], key=lambda each: each.recency, reverse=True)
    return [entry]
