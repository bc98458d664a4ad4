"""The first stage: from everything in scope to dozens of scored candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from teamrecall.clock import Clock
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.updater import IndexUpdater
from teamrecall.index.view import View
from teamrecall.language.dates import Period
from teamrecall.language.models.loading import Models
from teamrecall.recall.query import SubQuery
from teamrecall.recall.score import Candidate, fuse

_KEPT = 36


class Boost(NamedTuple):
    signal: str
    amount: float
    scope: Scope


@dataclass
class Gathered:
    searched: int
    considered: int
    candidates: list[Candidate]  # the best first


def near_boosts(near: dict[str, set[str]]) -> list[Boost]:
    """Enough to choose between like answers, and too little to beat a better one."""
    project = {axis: keys for axis, keys in near.items() if axis == "project"}
    boosts = [Boost("near", 0.05, Scope(project))] if project else []
    for axis, amount in (("work_unit", 0.03), ("phase", 0.005), ("role", 0.005), ("owner", 0.005)):
        if axis in near:
            boosts.append(Boost("near", amount, Scope(project | {axis: near[axis]})))
    return boosts


def date_boosts(period: Period, clock: Clock) -> list[Boost]:
    start, end = clock.start_of(period.first), clock.start_of(period.last + timedelta(1))
    if period.relative:
        return [Boost("date", 0.08, Scope(touched=(start, end)))]
    # What happened on a date is often written down in the days after it.
    return [Boost("date", 0.03, Scope(touched=(start, end + timedelta(days)))) for days in (0, 7)]


def gather(
    view: View,
    updater: IndexUpdater,
    models: Models,
    subqueries: Sequence[SubQuery],
    scope: Scope,
    boosts: Sequence[Boost],
) -> Gathered:
    """A memory scores as its best subquery."""
    embedder = updater.embedder
    best: dict[int, Candidate] = {}
    considered: set[int] = set()
    searched = 0 if subqueries else view.count(scope)
    for subquery in subqueries:
        vector = embedder.query(subquery.text) if embedder else None
        found = view.search(scope, subquery.concepts, vector, [boost.scope for boost in boosts])
        searched = found.searched
        considered.update(found.keys.tolist())
        for candidate in fuse(subquery, found, models.calibrated(found.cosine), [boost[:2] for boost in boosts], _KEPT):
            if candidate.key not in best or candidate.score > best[candidate.key].score:
                best[candidate.key] = candidate
    return Gathered(searched, len(considered), sorted(best.values(), key=lambda candidate: -candidate.score))
