"""The first stage: from everything in scope to dozens of scored candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from teamrecall.clock import Clock
from teamrecall.index.catalog import Scope
from teamrecall.index.follower import Follower
from teamrecall.index.view import View
from teamrecall.language.models import Models
from teamrecall.recall.dates import Period
from teamrecall.recall.fusion import Candidate, fuse
from teamrecall.recall.question import Aspect

_KEPT = 36


class Favour(NamedTuple):
    signal: str
    amount: float
    scope: Scope


@dataclass
class Gathered:
    searched: int
    considered: int
    candidates: list[Candidate]  # the best first


def favour_near(near: dict[str, set[str]]) -> list[Favour]:
    """Enough to choose between like answers, and too little to beat a better one."""
    project = {axis: keys for axis, keys in near.items() if axis == "project"}
    favours = [Favour("near", 0.05, Scope(project))] if project else []
    for axis, amount in (("work_unit", 0.03), ("phase", 0.005), ("role", 0.005), ("owner", 0.005)):
        if axis in near:
            favours.append(Favour("near", amount, Scope(project | {axis: near[axis]})))
    return favours


def favour_period(period: Period, clock: Clock) -> list[Favour]:
    start, end = clock.start_of(period.first), clock.start_of(period.last + timedelta(1))
    if period.relative:
        return [Favour("date", 0.08, Scope(touched=(start, end)))]
    # What happened on a date is often written down in the days after it.
    return [Favour("date", 0.03, Scope(touched=(start, end + timedelta(days)))) for days in (0, 7)]


def gather(
    view: View, follower: Follower, models: Models, aspects: Sequence[Aspect], scope: Scope, favours: Sequence[Favour]
) -> Gathered:
    """A memory scores as its best aspect."""
    embedder = follower.embedder
    best: dict[int, Candidate] = {}
    considered: set[int] = set()
    searched = 0 if aspects else view.count(scope)
    for aspect in aspects:
        vector = embedder.query(aspect.text) if embedder else None
        found = view.search(scope, aspect.concepts, vector, [favour.scope for favour in favours])
        searched = found.searched
        considered.update(found.keys.tolist())
        for candidate in fuse(
            aspect, found, models.calibrated(found.cosine), [favour[:2] for favour in favours], _KEPT
        ):
            if candidate.key not in best or candidate.score > best[candidate.key].score:
                best[candidate.key] = candidate
    return Gathered(searched, len(considered), sorted(best.values(), key=lambda candidate: -candidate.score))
