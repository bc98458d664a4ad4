"""Deliberate recalls that found nothing, or only weak hits, grouped by what they asked."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache

import numpy as np
from cachetools import LRUCache

from teamrecall.errors import NotFound
from teamrecall.index.index import Index
from teamrecall.language.disagreement import names_swapped
from teamrecall.language.glossary import is_everyday_term, topic_of
from teamrecall.language.models.interfaces import Floats
from teamrecall.language.models.loading import Models
from teamrecall.language.terms import tickets
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import new_id
from teamrecall.memory.place import Place
from teamrecall.metrics.log import EventLog
from teamrecall.recall.service import Recaller
from teamrecall.recall.shapes import RecallRequest
from teamrecall.runtime.clock import from_seconds
from teamrecall.runtime.database import Database
from teamrecall.state import recalls
from teamrecall.state.recalls import Recall
from teamrecall_shared.text import iso

_LATEST = 2000  # recalls that are looked at
_MOST_GROUPED = 300  # distinct queries; rarer ones stand alone
_MOST_EMBEDDED = 150  # distinct queries; rarer ones group by their words alone
_ALWAYS_EMBEDDED, _ALWAYS_ASKED = 12, 2  # queries, and gaps asked again, even past the time limit
_SECONDS_FOR_A_STEP = 0.025  # so that the page opens quickly, however many there are
_SAME_GAP = 0.84  # cosine


@dataclass
class Gap:
    last_asked: datetime
    queries: Counter[str] = field(default_factory=Counter)
    by_project: dict[str, list[str]] = field(default_factory=dict)  # ids of recalls; under "" those without a project

    @property
    def recall_ids(self) -> list[str]:
        return [recall_id for ids in self.by_project.values() for recall_id in ids]

    @property
    def projects(self) -> list[str]:
        return sorted(filter(None, self.by_project))

    @property
    def question(self) -> str:
        return self.queries.most_common(1)[0][0]


@dataclass
class Gaps:
    state: Database
    events: EventLog
    models: Models
    index: Index
    recaller: Recaller
    _vectors: LRUCache[str, Floats] = field(default_factory=lambda: LRUCache(_LATEST))
    # By question and project: the index's position when it was last asked again.
    _asked_again: LRUCache[tuple[str, str], object] = field(default_factory=lambda: LRUCache(_LATEST))
    _cache_lock: threading.Lock = field(default_factory=threading.Lock)

    def listed(self, caller: Caller, project: str = "") -> list[Gap]:
        """The most frequent first."""
        caller.require("read")
        self.events.flush()
        wanted = caller.aliases.keys("project", project) if project else None
        with self.state.read() as connection:
            rows = [
                row
                for row in recalls.latest_gaps(connection, _LATEST)
                if caller.may_see(row.project, row.private_to) and (not wanted or row.project in wanted)
            ]
        asked = [query for query, _ in Counter(row.query for row in rows if row.query is not None).most_common()]
        with self._cache_lock:
            leader = _leaders(asked, self._cosines(asked[:_MOST_EMBEDDED]))
            deadline, answered = time.monotonic() + _SECONDS_FOR_A_STEP, set[str]()
            for number, gap in enumerate(_grouped(rows, leader)):
                if number < _ALWAYS_ASKED or time.monotonic() < deadline:
                    answered.update(self._close_answered(gap, caller))
        return _grouped([row for row in rows if row.id not in answered], leader)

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

    def _close_answered(self, gap: Gap, caller: Caller) -> list[str]:
        """Closes the gap in each project where a team memory written since answers it. Returns the recalls' ids."""
        position, closed = self.index.position(), []
        for project, recall_ids in gap.by_project.items():
            if self._asked_again.get((gap.question, project)) == position:
                continue
            self._asked_again[gap.question, project] = position
            request = RecallRequest(query=gap.question, depth="fast", project=project or None)
            hits = self.recaller.recall(request, replace(caller, name=None), logged=False).hits
            if any(not hit.weak and hit.updated >= iso(gap.last_asked) for hit in hits):
                closed += recall_ids
        if closed:
            with self.state.write() as connection:
                recalls.close_gaps(connection, closed)
        return closed

    def with_recall(self, recall_id: str, caller: Caller) -> Gap | None:
        return next((gap for gap in self.listed(caller) if recall_id in gap.recall_ids), None) if recall_id else None

    def answered(self, recall_id: str, place: Place, caller: Caller) -> None:
        """For a memory that was written as the answer. Other projects go on lacking one."""
        if (
            caller.can("write")
            and caller.can("read")
            and not place.private
            and (gap := self.with_recall(recall_id, caller))
        ):
            self.dismiss([*gap.by_project.get(place.keys.project, ()), *gap.by_project.get("", ())], caller)

    def dismiss(self, recall_ids: list[str], caller: Caller) -> str | None:
        """Returns what undoes it, or None where none was open. The gap comes back if somebody asks again."""
        caller.require("write")
        with self.state.write() as connection:
            rows, dismissal = recalls.with_ids(connection, recall_ids[:_LATEST]), new_id()
            visible = [row.id for row in rows if caller.may_see(row.project, row.private_to)]
            return dismissal if recalls.close_gaps(connection, visible, dismissal) else None

    def reopen(self, dismissal: str, caller: Caller) -> None:
        caller.require("write")
        with self.state.write() as connection:
            if not recalls.reopen_gaps(connection, dismissal):
                raise NotFound("no gap was dismissed with this id")


def _grouped(rows: Sequence[Recall], leader: dict[str, str]) -> list[Gap]:
    found: dict[str, Gap] = {}
    for row in rows:
        if row.query is None:
            continue
        gap = found.setdefault(leader[row.query], Gap(from_seconds(row.at)))
        gap.queries[row.query] += 1
        gap.by_project.setdefault(row.project, []).append(row.id)
    return sorted(found.values(), key=lambda gap: -gap.queries.total())


@lru_cache(_LATEST)
def _topic(query: str) -> frozenset[str]:
    return frozenset(topic_of(query))


def _leaders(asked: list[str], cosines: Floats) -> dict[str, str]:
    """For each query, the most frequent one that is like it."""
    topics = list(map(_topic, asked[:_MOST_GROUPED]))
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
    ours, theirs = _topic(one), _topic(other)
    differ_in_one_term = len(ours - theirs) == len(theirs - ours) == 1
    are_names = all(term.isascii() and not is_everyday_term(term) for term in ours ^ theirs)
    return tickets(one) != tickets(other) or names_swapped([one], [other]) or (differ_in_one_term and are_names)
