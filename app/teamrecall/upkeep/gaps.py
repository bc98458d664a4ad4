"""Deliberate recalls that found nothing, grouped by what they asked."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from teamrecall.clock import from_seconds
from teamrecall.database import Database
from teamrecall.language.glossary import topic_of
from teamrecall.language.models.interfaces import Floats
from teamrecall.language.models.loading import Models
from teamrecall.language.terms import tickets
from teamrecall.memory.caller import Caller
from teamrecall.metrics.log import EventLog
from teamrecall.state import recalls

_LATEST = 2000
_MOST_EMBEDDED = 150  # distinct queries; rarer ones group by their words alone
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

    def listed(self, caller: Caller) -> list[Gap]:
        """The most frequent first."""
        caller.require("read")
        self.events.flush()
        with self.state.read() as connection:
            rows = [
                row for row in recalls.latest_gaps(connection, _LATEST) if caller.may_see(row.project, row.private_to)
            ]
        asked = [query for query, _ in Counter(row.query for row in rows).most_common()]
        leader = _leaders(asked, self.models)
        found: dict[str, Gap] = {}
        for row in rows:
            gap = found.setdefault(leader[row.query], Gap(from_seconds(row.at)))
            gap.queries[row.query] += 1
            gap.recall_ids.append(row.id)
            if row.project:
                gap.projects.add(row.project)
        return sorted(found.values(), key=lambda gap: -len(gap.recall_ids))

    def dismiss(self, recall_ids: list[str], caller: Caller) -> None:
        """The gap comes back if somebody asks again."""
        caller.require("write")
        with self.state.write() as connection:
            rows = recalls.with_ids(connection, recall_ids[:_LATEST])
            recalls.close_gaps(connection, [row.id for row in rows if caller.may_see(row.project, row.private_to)])


def _leaders(asked: list[str], models: Models) -> dict[str, str]:
    """For each query, the most frequent one that is like it."""
    cosines: Floats = np.zeros((0, 0), np.float32)
    if models.embedder and asked:
        vectors = models.embedder.passages([query[:200] for query in asked[:_MOST_EMBEDDED]])
        cosines = models.calibrated(vectors @ vectors.T)
    leaders: list[tuple[int, set[str], set[str]]] = []
    found = {}
    for number, query in enumerate(asked):
        topic, cited = set(topic_of(query)), tickets(query)
        for other, other_topic, other_cited in leaders:
            same_words = len(topic & other_topic) >= max(0.6 * len(topic | other_topic), 1)
            if cited == other_cited and (same_words or (number < len(cosines) and cosines[number, other] >= _SAME_GAP)):
                found[query] = asked[other]
                break
        else:
            leaders.append((number, topic, cited))
            found[query] = query
    return found
