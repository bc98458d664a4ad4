"""Deliberate recalls that found nothing, grouped by what they asked."""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from teamrecall.clock import from_seconds
from teamrecall.language.interfaces import Floats
from teamrecall.language.tokens import tickets
from teamrecall.memory.caller import Caller
from teamrecall.recall.glossary import topic_of
from teamrecall.recall.service import Recaller

_LATEST = 2000
_MOST_EMBEDDED = 150  # distinct queries; rarer ones group by their words alone
_SAME_GAP = 0.84  # cosine


@dataclass
class Gap:
    last_asked: datetime
    queries: Counter[str] = field(default_factory=Counter)
    recall_ids: list[str] = field(default_factory=list)
    projects: set[str] = field(default_factory=set)


def gaps(recaller: Recaller, caller: Caller) -> list[Gap]:
    """The most frequent first."""
    caller.require("read")
    recaller.events.flush()
    with recaller.events.state.read() as connection:
        query = "SELECT id, at, project, private_to, query FROM recalls WHERE is_gap = 1 ORDER BY at DESC LIMIT ?"
        rows = [
            row for row in connection.exec_driver_sql(query, (_LATEST,)) if caller.may_see(row.project, row.private_to)
        ]
    asked = [query for query, _ in Counter(row.query for row in rows).most_common()]
    leader = _leaders(asked, recaller)
    found: dict[str, Gap] = {}
    for row in rows:
        gap = found.setdefault(leader[row.query], Gap(from_seconds(row.at)))
        gap.queries[row.query] += 1
        gap.recall_ids.append(row.id)
        gap.projects |= {row.project} - {""}
    return sorted(found.values(), key=lambda gap: -len(gap.recall_ids))


def _leaders(asked: list[str], recaller: Recaller) -> dict[str, str]:
    """For each query, the most frequent one that is like it."""
    models = recaller.models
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


def dismiss(recaller: Recaller, recall_ids: list[str], caller: Caller) -> None:
    """The gap comes back if somebody asks again."""
    caller.require("write")
    with recaller.events.state.write() as connection:
        query = "SELECT id, project, private_to FROM recalls WHERE id IN (SELECT value FROM json_each(?))"
        for recall_id, *realm in connection.exec_driver_sql(query, (json.dumps(recall_ids),)).all():
            if caller.may_see(*realm):
                connection.exec_driver_sql("UPDATE recalls SET is_gap = 0 WHERE id = ?", (recall_id,))
