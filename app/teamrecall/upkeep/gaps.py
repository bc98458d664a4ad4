"""Deliberate recalls that found nothing, grouped by what they asked."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
from cachetools import LRUCache

from teamrecall.clock import from_seconds
from teamrecall.database import Database
from teamrecall.index.index import Index
from teamrecall.language.disagreement import names_swapped
from teamrecall.language.glossary import is_everyday_term, topic_of
from teamrecall.language.models.interfaces import Floats
from teamrecall.language.models.loading import Models
from teamrecall.language.terms import tickets
from teamrecall.memory.caller import Caller
from teamrecall.metrics.log import EventLog
from teamrecall.recall.service import Recaller
from teamrecall.recall.shapes import RecallRequest
from teamrecall.state import recalls
from teamrecall_shared.text import iso

_LATEST = 2000
_MOST_GROUPED = 300  # distinct queries; rarer ones stand alone
_MOST_EMBEDDED = 150  # distinct queries; rarer ones group by their words alone
_ALWAYS_EMBEDDED = 12
_SECONDS_FOR_A_STEP = 0.07  # so that the page opens quickly, however many there are
_SAME_GAP = 0.84  # cosine


@dataclass
class Gap:
    last_asked: datetime
    queries: Counter[str] = field(default_factory=Counter)
    recall_ids: list[str] = field(default_factory=list)
    projects: set[str] = field(default_factory=set)


@dataclass
class Gaps:
    state: Database
    events: EventLog
    models: Models
    index: Index
    recaller: Recaller
    _vectors: LRUCache[str, Floats] = field(default_factory=lambda: LRUCache(_LATEST))
    _asked_again: LRUCache[str, object] = field(default_factory=lambda: LRUCache(_LATEST))  # the index's position then
    _caches: threading.Lock = field(default_factory=threading.Lock)

    def listed(self, caller: Caller) -> list[Gap]:
        """The most frequent first."""
        caller.require("read")
        self.events.flush()
        with self.state.read() as connection:
            rows = [
                row for row in recalls.latest_gaps(connection, _LATEST) if caller.may_see(row.project, row.private_to)
            ]
        asked = [query for query, _ in Counter(row.query for row in rows).most_common()]
        with self._caches:
            leader = _leaders(asked, self._cosines(asked[:_MOST_EMBEDDED]))
        found: dict[str, Gap] = {}
        for row in rows:
            gap = found.setdefault(leader[row.query], Gap(from_seconds(row.at)))
            gap.queries[row.query] += 1
            gap.recall_ids.append(row.id)
            if row.project:
                gap.projects.add(row.project)
        gaps = sorted(found.values(), key=lambda gap: -len(gap.recall_ids))
        deadline = time.monotonic() + _SECONDS_FOR_A_STEP
        with self._caches:
            return [gap for gap in gaps if time.monotonic() > deadline or not self._close_if_answered(gap, caller)]

    def _cosines(self, asked: list[str]) -> Floats:
        """Of as many as there is time to embed. The next look goes on from there."""
        embedder, deadline = self.models.embedder, time.monotonic() + _SECONDS_FOR_A_STEP
        vectors: list[Floats] = []
        for query in asked:
            if query not in self._vectors:
                if not embedder or (len(vectors) >= _ALWAYS_EMBEDDED and time.monotonic() > deadline):
                    break
                self._vectors[query] = embedder.passages([query[:200]])[0]
            vectors.append(self._vectors[query])
        matrix = np.array(vectors, np.float32, ndmin=2)
        return self.models.calibrated(matrix @ matrix.T)[: len(vectors)]

    def _close_if_answered(self, gap: Gap, caller: Caller) -> bool:
        """By a memory that was written since, and that the team can see."""
        query, position = gap.queries.most_common(1)[0][0], self.index.position()
        if self._asked_again.get(query) == position:
            return False
        self._asked_again[query] = position
        request = RecallRequest(query=query, depth="fast", project=min(gap.projects, default=None))
        hits = self.recaller.recall(request, replace(caller, name=None), logged=False).hits
        is_answered = any(not hit.weak and hit.updated >= iso(gap.last_asked) for hit in hits)
        if is_answered:
            with self.state.write() as connection:
                recalls.close_gaps(connection, gap.recall_ids)
        return is_answered

    def dismiss(self, recall_ids: list[str], caller: Caller) -> None:
        """The gap comes back if somebody asks again."""
        caller.require("write")
        with self.state.write() as connection:
            rows = recalls.with_ids(connection, recall_ids[:_LATEST])
            recalls.close_gaps(connection, [row.id for row in rows if caller.may_see(row.project, row.private_to)])


def _leaders(asked: list[str], cosines: Floats) -> dict[str, str]:
    """For each query, the most frequent one that is like it."""
    topics = [set(topic_of(query)) for query in asked[:_MOST_GROUPED]]
    leaders: list[int] = []
    found = {query: query for query in asked}
    for number, (query, topic) in enumerate(zip(asked, topics, strict=False)):
        for other in leaders:
            same_words = len(topic & topics[other]) >= max(0.6 * len(topic | topics[other]), 1)
            is_like = same_words or (number < len(cosines) and cosines[number, other] >= _SAME_GAP)
            if is_like and not _name_other_things(query, asked[other]):
                found[query] = asked[other]
                break
        else:
            leaders.append(number)
    return found


def _name_other_things(one: str, other: str) -> bool:
    """As a question about Redis does, and the same question about Elasticsearch."""
    ours, theirs = set(topic_of(one)), set(topic_of(other))
    differ_in_one_term = len(ours - theirs) == len(theirs - ours) == 1
    are_names = all(term.isascii() and not is_everyday_term(term) for term in ours ^ theirs)
    return tickets(one) != tickets(other) or names_swapped([one], [other]) or (differ_in_one_term and are_names)
