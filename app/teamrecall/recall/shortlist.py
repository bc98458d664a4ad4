"""From dozens of candidates to about ten that are current and distinct, reranked where that helps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from teamrecall.index.chunks import QUESTION, Chunk
from teamrecall.index.view import View
from teamrecall.language.markdown.statements import bare
from teamrecall.language.models.interfaces import Reranker
from teamrecall.language.terms import tickets
from teamrecall.memory.model import MOST_QUESTIONS, Metadata
from teamrecall.recall.freshness import Chains, Standing
from teamrecall.recall.other_versions import other_version
from teamrecall.recall.score import Candidate
from teamrecall.recall.weights import Weights
from teamrecall.state.flags import Report

SHORTLIST = 10
_COPY = 0.8  # of two chunks' terms
_FEW_OTHER_WORDS = 2  # beside a ticket's number


@dataclass(frozen=True, eq=False)
class Entry:
    candidate: Candidate
    memory: Metadata
    matched: Chunk  # the best; a successor's is of the memory that it supersedes
    terms: frozenset[str]  # of that chunk
    standing: Standing = field(default_factory=Standing)
    is_heir: bool = False  # it stands in for a superseded memory, and was not found itself
    replaces: tuple[str, ...] = ()
    report: Report | None = None  # that it is outdated
    other_version: str | None = None  # what it is about, where the query names another version of that
    logit: float | None = None  # the reranker's
    dropped: str | None = None

    @property
    def score(self) -> float:
        return self.candidate.score

    @property
    def recency(self) -> tuple[datetime, int]:
        """Saves within one second keep their order. A typed date says nothing about order within it."""
        checked = self.memory.checked
        return checked, self.candidate.key if checked.minute or checked.second else 0

    def overlap(self, other: "Entry") -> float:
        shared = len(self.terms & other.terms)
        return shared / (len(self.terms) + len(other.terms) - shared or 1)

    def is_copy_of(self, other: "Entry") -> bool:
        return self.overlap(other) >= _COPY

    def may_update(self, other: "Entry") -> bool:
        """A near-copy that is newer and differs. What differs may be the very point."""
        return (
            self.recency > other.recency
            and not (self.is_heir or other.is_heir or "outdated" in self.candidate.signals)
            and self.is_copy_of(other)
            and bare(self.matched.text) != bare(other.matched.text)
        )

    def adds_nothing_to(self, other: "Entry") -> bool:
        is_as_current = self.standing.superseded == other.standing.superseded
        return self.is_copy_of(other) and is_as_current and not self.may_update(other)


def newest_version(entry: Entry, entries: Sequence[Entry]) -> Entry:
    """Of the same document in the same project, where somebody has brought it in twice."""
    memory = entry.memory
    versions = [
        other
        for other in entries
        if (other.memory.title, other.memory.place.keys.project) == (memory.title, memory.place.keys.project)
        if other.may_update(entry)
    ]
    return max(versions, key=lambda other: other.recency, default=entry)


def in_order(entries: Sequence[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: -entry.score)


def shortlist(
    view: View, candidates: Sequence[Candidate], size: int, include_outdated: bool, now: datetime
) -> list[Entry]:
    """Dropped entries stay in the list, with their reason. Neither they nor near-copies take up room."""
    entries: dict[str, Entry] = {}
    distinct: list[Entry] = []
    chains = Chains(view)
    while candidates and len(distinct) < size:
        room = size - len(distinct)
        batch, candidates = candidates[:room], candidates[room:]
        for entry in _entries(view, chains, batch):
            if heir := entries.get(entry.memory.id):  # now it is found itself, and keeps the better score
                entries[entry.memory.id] = replace(heir, terms=entry.terms)
                continue
            if entry.standing.superseded and not include_outdated:
                entries[entry.memory.id] = replace(entry, dropped="superseded")
                successor = entry.standing.successor
                if not successor or successor.is_expired(now):
                    continue
                if known := entries.get(successor.id):
                    entries[successor.id] = replace(known, replaces=(*known.replaces, entry.memory.id))
                    continue
                entry = replace(entry, memory=successor, standing=Standing(), is_heir=True, replaces=(entry.memory.id,))
            elif reason := _is_about_another_ticket(entry):
                entry = replace(entry, dropped=reason)
            entries[entry.memory.id] = entry
            if not entry.dropped and not any(map(entry.is_copy_of, distinct)):
                distinct.append(entry)
    return list(entries.values())


def _entries(view: View, chains: Chains, candidates: Sequence[Candidate]) -> list[Entry]:
    memories = view.with_keys(candidate.key for candidate in candidates)
    chunks = view.chunks(candidate.best_chunks[0] for candidate in candidates)
    chunks = {key: chunk for key, chunk in chunks.items() if chunk.section != QUESTION}
    standing = chains.standings(list(memories.values()))
    return [
        Entry(candidate, memory, chunk, frozenset(chunk.terms.split()), standing[memory.id])
        for candidate in candidates
        # Either is missing where the file changed a moment ago, and the chunk where a question matched best.
        if (memory := memories.get(candidate.key))
        and (chunk := chunks.get(candidate.best_chunks[0]) or _best_text(view, candidate, memory))
    ]


def _best_text(view: View, candidate: Candidate, memory: Metadata) -> Chunk | None:
    ids = candidate.best_chunks[: MOST_QUESTIONS + 1]
    chunks = view.chunks(ids)
    texts = [chunks[each] for each in ids if each in chunks and chunks[each].section != QUESTION]
    return next(iter(texts or view.last_chunks(memory, 1)), None)


def _is_about_another_ticket(entry: Entry) -> str | None:
    """POL-358 is no answer about POL-777, unless the query says enough else to be about both."""
    subquery = entry.candidate.matches.subquery
    if not subquery.tickets or entry.candidate.identifiers & subquery.tickets:
        return None
    other_words = len(subquery.concepts) - len(subquery.tickets)
    series = {ticket.partition("-")[0] for ticket in subquery.tickets}
    is_sibling = any(ticket.partition("-")[0] in series for ticket in tickets(entry.matched.embedded))
    if not other_words or (is_sibling and other_words <= _FEW_OTHER_WORDS):
        return "lacks the ticket that was asked for"
    return None


def demoted(
    entries: Sequence[Entry],
    reports: Mapping[str, Report],
    feedback: Mapping[str, float],
    now: datetime,
    weights: Weights,
) -> list[Entry]:
    """For being out of date or about another version, for being a commit, and for having been called irrelevant."""
    result = []
    for entry in entries:
        memory, signals = entry.memory, {}
        version = other_version(entry.candidate, f"{memory.title}\n{entry.matched.text}")
        is_outdated = memory.id in reports or entry.standing.superseded or memory.lineage.status
        if is_outdated or memory.is_expired(now) or version:
            signals["outdated"] = weights.preferences["outdated"]
        elif memory.kind in ("archive", "finished"):
            signals["outdated"] = weights.preferences[memory.kind]
        if memory.kind == "commit":
            signals["commit"] = weights.preferences["commit"]
        if memory.id in feedback:
            signals["feedback"] = feedback[memory.id]
        if signals:
            candidate = entry.candidate.with_signals(**signals)
            entry = replace(entry, candidate=candidate, report=reports.get(memory.id), other_version=version)
        result.append(entry)
    return in_order(result)


def reranked(reranker: Reranker, entries: Sequence[Entry], doubtful: Sequence[Entry], weights: Weights) -> list[Entry]:
    """Blends the logits in, counted from the lowest so that no memory gains by going unread."""
    logits: dict[Entry, float] = {}
    for text in {entry.candidate.matches.subquery.text for entry in doubtful}:
        group = [entry for entry in doubtful if entry.candidate.matches.subquery.text == text]
        logits |= zip(group, reranker.logits(text, [entry.matched.embedded for entry in group]).tolist(), strict=True)
    lowest = min(logits.values())

    def with_logit(entry: Entry) -> Entry:
        share = weights.reranking["logit"] * (logits[entry] - lowest)
        return replace(entry, candidate=entry.candidate.with_signals(reranker=share), logit=logits[entry])

    return in_order([with_logit(entry) if entry in logits else entry for entry in entries])
