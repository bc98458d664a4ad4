"""Memories that want a person's eye."""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from teamrecall.clock import Clock
from teamrecall.database import Database
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.problems import Finding, unreadable
from teamrecall.index.view import View
from teamrecall.language.disagreement import differences
from teamrecall.language.models.loading import Models
from teamrecall.language.terms import tickets
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata
from teamrecall.metrics.flags import Flags
from teamrecall.metrics.log import EventLog
from teamrecall.recall.freshness import current
from teamrecall.recall.later import both_hold, is_unsettled
from teamrecall.state import deliveries, disagreements, flags

COMPARED = 200  # memories a page, each against the whole store
_OFTEN = 3  # deliveries
_LATELY = timedelta(days=90)
_LOOKED_AT, _TOLD_LOOKED_AT = 1000, 300  # rows of state.db
_MOST = 30  # in each list
_ALIKE, _NEAR_DUPLICATE = 0.85, 0.92  # cosines


class Pair(NamedTuple):
    newer: Metadata
    older: Metadata
    sentences: tuple[str, str] | None  # what each says, where they disagree


@dataclass
class Review:
    old: list[tuple[Metadata, int]]
    flagged: list[tuple[Metadata, str | None, Metadata | None]]  # with the reason, and what replaces it
    unsettled: list[Pair]  # that a save was shown, the most recalled first
    disagreeing: list[Pair]
    duplicates: list[Pair]
    unreadable: list[tuple[Finding, Metadata | None]]
    next: int | None  # where comparing goes on


def _pair(one: Metadata, other: Metadata, said: tuple[str, str] | None) -> Pair:
    return Pair(one, other, said) if one.updated >= other.updated else Pair(other, one, said and (said[1], said[0]))


@dataclass
class Reviewer:
    state: Database
    events: EventLog
    flags: Flags
    index: Index
    models: Models
    clock: Clock
    stale_days: int

    def review(self, caller: Caller, after: int | None = None) -> Review:
        caller.require("read")
        self.events.flush()
        now = self.clock.now()
        with self.state.read() as connection:
            recalled = deliveries.most_frequent(connection, 1, (now - _LATELY).timestamp(), _LOOKED_AT)
            delivered = {memory_id: count for memory_id, count in recalled.items() if count >= _OFTEN}
            reported = flags.latest(connection, _LOOKED_AT)
        with self.index.view(caller) as view:
            live = {
                memory.id: memory
                for memory in current(view, list(view.with_ids([*delivered, *reported]).values()), now)
            }
            recent, following = view.page(Scope(unexpired_at=now), COMPARED, after)
            pairs = self._still_open(view, self._told_when_saving(view) + self._look_alikes(view, recent))
            unsettled = self._still_open(view, self._unsettled(view))
            reports = self.flags.among(live[memory_id] for memory_id in reported if memory_id in live)
            successors = view.with_ids(filter(None, (report.replaced_by for report in reports.values())))
            findings = unreadable(self.index, caller)[: _MOST * 3]
            at_path = view.at_paths(finding.path for finding in findings)
        listed = {(pair.newer.id, pair.older.id) for pair in pairs}
        unsettled = [pair for pair in unsettled if (pair.newer.id, pair.older.id) not in listed]
        for found in (pairs, unsettled):
            found.sort(key=lambda pair: -recalled.get(pair.older.id, 0) - recalled.get(pair.newer.id, 0))
        flagged = [(live[each], reports[each]) for each in reported if each in reports][:_MOST]
        often = [(live[memory_id], count) for memory_id, count in delivered.items() if memory_id in live]
        return Review(
            old=[(memory, count) for memory, count in often if memory.age_days(now) > self.stale_days][:_MOST],
            flagged=[(memory, report.reason, successors.get(report.replaced_by or "")) for memory, report in flagged],
            unsettled=unsettled[:_MOST],
            disagreeing=[pair for pair in pairs if pair.sentences][:_MOST],
            duplicates=[pair for pair in pairs if not pair.sentences][:_MOST],
            unreadable=[(finding, at_path.get(finding.path)) for finding in findings],
            next=following,
        )

    def _told_when_saving(self, view: View) -> list[Pair]:
        """Disagreements that a save was told of, where neither memory has changed since."""
        with self.state.read() as connection:
            rows = disagreements.latest(connection, _TOLD_LOOKED_AT)
        memories = view.with_ids(memory_id for row in rows for memory_id in (row.ours, row.theirs))
        pairs = []
        for row in rows:
            ours, theirs = memories.get(row.ours), memories.get(row.theirs)
            if ours and theirs and max(ours.updated, theirs.updated).timestamp() <= row.at:
                pairs.append(_pair(ours, theirs, tuple(json.loads(row.sentences))))
        return pairs

    def _unsettled(self, view: View) -> list[Pair]:
        told = sorted(view.with_label("may_change"), key=lambda memory: memory.updated, reverse=True)
        shown = view.with_ids(older for newer in told for older in newer.ties.may_change)
        pairs = [(newer, shown[older]) for newer in told for older in newer.ties.may_change if older in shown]
        return [Pair(newer, older, None) for newer, older in pairs if is_unsettled(newer, older)]

    def _look_alikes(self, view: View, memories: list[Metadata]) -> list[Pair]:
        pairs = []
        for memory, twin, cosine, ours, theirs in view.nearest_others(memories, self.models.calibrated, _ALIKE):
            if memory.place.private == twin.place.private and tickets(ours.text) == tickets(theirs.text):
                differing = differences(ours.statements, theirs.statements)
                if differing or cosine >= _NEAR_DUPLICATE:
                    pairs.append(_pair(memory, twin, differing[0][:2] if differing else None))
        return pairs

    def _still_open(self, view: View, pairs: list[Pair]) -> list[Pair]:
        """Each pair once, unless either is superseded, or both were verified since or said to hold."""
        involved = [memory for pair in pairs for memory in (pair.newer, pair.older)]
        live = {memory.id for memory in current(view, involved, self.clock.now())}
        found: dict[frozenset[str], Pair] = {}
        for pair in pairs:
            ids = frozenset((pair.newer.id, pair.older.id))
            both_verified = all(
                each.verified and each.verified >= pair.newer.updated for each in (pair.newer, pair.older)
            )
            if ids <= live and not both_verified and not both_hold(pair.newer, pair.older):
                found.setdefault(ids, pair)
        return list(found.values())
