"""The second stage: from dozens to about ten that are current and distinct, reranked where that helps."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from teamrecall.index.chunks import Chunk
from teamrecall.index.view import View
from teamrecall.language.models.interfaces import Reranker
from teamrecall.language.terms import tickets
from teamrecall.memory.model import Metadata
from teamrecall.recall.freshness import Standing, standings
from teamrecall.recall.score import RERANKER, SURE, UNASKED, Candidate

SHORTLIST = 10
_OUTDATED = -0.1
_COPY = 0.8  # of two passages' terms
_CLOSE_ORDER = 0.02
_RERANKED, _RERANKED_DEEP, _READ_FOR_SILENCE = 5, 10, 2


@dataclass(eq=False)
class Entry:
    candidate: Candidate
    metadata: Metadata
    passages: list[Chunk]  # the best first
    standing: Standing = field(default_factory=Standing)
    flagged: bool = False
    replaces: list[str] = field(default_factory=list)
    disagrees: list["Entry"] = field(default_factory=list)
    dropped: str | None = None
    matched: Chunk | None = None  # the superseded text that the query found

    @cached_property
    def terms(self) -> set[str]:
        return set(self.passages[0].terms.split())

    @property
    def recency(self) -> tuple[datetime, int]:
        """Saves within one second keep their order. A typed date says nothing about order within it."""
        checked = self.metadata.checked
        return checked, self.candidate.key if checked.minute or checked.second else 0

    @property
    def fit(self) -> float:
        """A memory that holds the very thing that was named is an answer, however far off its meaning seems."""
        candidate = self.candidate
        if candidate.named & candidate.subquery.tickets or (candidate.named and candidate.has_every_word):
            return max(candidate.fit, UNASKED)
        return max(candidate.fit, 0) if candidate.has_every_word else candidate.fit

    def overlap(self, other: "Entry") -> float:
        shared = len(self.terms & other.terms)
        return shared / (len(self.terms) + len(other.terms) - shared or 1)

    def is_copy_of(self, other: "Entry") -> bool:
        return self.overlap(other) >= _COPY


def shortlist(
    view: View,
    candidates: list[Candidate],
    size: int,
    include_outdated: bool,
    now: datetime,
    flagged: Callable[[list[Metadata]], set[str]],
) -> list[Entry]:
    """Dropped entries stay in the list, with their reason, and like near-copies take up no room."""
    entries: list[Entry] = []
    distinct: list[Entry] = []
    while candidates and len(distinct) < size:
        batch, candidates = candidates[: size - len(distinct)], candidates[size - len(distinct) :]
        for entry in _entries(view, batch):
            entries.append(entry)
            if entry.standing.superseded and not include_outdated:
                entry = _hand_over(view, entry, entries, now) or entry
            elif twin := next((other for other in entries[:-1] if other.metadata.id == entry.metadata.id), None):
                entries.pop()
                twin.passages = entry.passages
                continue
            entry.dropped = entry.dropped or _other_ticket(entry)
            if not entry.dropped and not any(map(entry.is_copy_of, distinct)):
                distinct.append(entry)
    reported = flagged([entry.metadata for entry in entries]) if entries else set()
    for entry in entries:
        entry.flagged = entry.metadata.id in reported
        if (
            entry.flagged
            or entry.standing.superseded
            or entry.metadata.lineage.status
            or entry.metadata.is_expired(now)
        ):
            entry.candidate.signals["outdated"] = _OUTDATED
    return sorted(entries, key=lambda entry: -entry.candidate.score)


def _entries(view: View, candidates: list[Candidate]) -> list[Entry]:
    memories = view.with_keys(candidate.key for candidate in candidates)
    passages = view.chunks(chunk for candidate in candidates for chunk in candidate.chunks)
    standing = standings(view, list(memories.values()))
    return [
        Entry(candidate, metadata, best, standing[metadata.id])
        for candidate in candidates
        # Either is missing where the file changed a moment ago.
        if (metadata := memories.get(candidate.key))
        and (best := [passages[c] for c in candidate.chunks if c in passages] or view.last_chunks(metadata, 2))
    ]


def _hand_over(view: View, old: Entry, entries: list[Entry], now: datetime) -> Entry | None:
    """The end of a chain answers in place of what it superseded, and as well. Returns it, if it is a new entry."""
    successor = old.standing.successor
    old.dropped = "superseded"
    if not successor or successor.is_expired(now):
        return None
    for entry in entries:
        if entry.metadata.id == successor.id:
            entry.replaces.append(old.metadata.id)
            return None
    inherited = replace(old.candidate, signals=dict(old.candidate.signals))
    asked = inherited.idfs
    passages = sorted(
        view.last_chunks(successor, 200), key=lambda p: -sum(asked.get(t, 0) for t in set(p.terms.split()))
    )
    heir = Entry(inherited, successor, passages[:2], replaces=[old.metadata.id], matched=old.passages[0])
    entries.append(heir)
    return heir


def _other_ticket(entry: Entry) -> str | None:
    """POL-358 is no answer about POL-777, unless the query says enough else to be about both."""
    subquery = entry.candidate.subquery
    if not subquery.tickets or entry.candidate.named & subquery.tickets:
        return None
    other_words = len(subquery.concepts) - len(subquery.tickets)
    series = {ticket.partition("-")[0] for ticket in subquery.tickets}
    sibling = any(ticket.partition("-")[0] in series for ticket in tickets(entry.passages[0].embedded))
    return "lacks the ticket that was asked for" if not other_words or (sibling and other_words <= 2) else None


def in_doubt(entries: list[Entry], deep: bool) -> list[Entry]:
    """Those that the reranker should read: none where the order and the silence are both clear."""
    live = [entry for entry in entries if not entry.dropped]
    if deep or not live:
        return live[:_RERANKED_DEEP]
    best_fit = max(entry.fit for entry in live[:3])
    if best_fit < -0.08:
        return []
    rival = next((entry for entry in live[1:] if not entry.is_copy_of(live[0])), None)
    if rival and live[0].candidate.score - rival.candidate.score < _CLOSE_ORDER:
        return live[:_RERANKED]
    return live[:_READ_FOR_SILENCE] if best_fit < SURE else []


def rerank(reranker: Reranker, entries: list[Entry], doubtful: list[Entry]) -> None:
    """Blends the logits in, counted from the lowest so that no unread memory gains by going unread."""
    for text in {entry.candidate.subquery.text for entry in doubtful}:
        group = [entry for entry in doubtful if entry.candidate.subquery.text == text]
        logits = reranker.logits(text, [(entry.matched or entry.passages[0]).embedded for entry in group])
        for entry, logit in zip(group, logits.tolist(), strict=True):
            entry.candidate.logit = logit
    logits_read = [entry.candidate.logit or 0 for entry in doubtful]
    for entry, logit in zip(doubtful, logits_read, strict=True):
        entry.candidate.signals["reranker"] = RERANKER * (logit - min(logits_read))
    entries.sort(key=lambda entry: -entry.candidate.score)
