"""What people look through on the dashboard: projects, lists by axis, and a memory among its neighbours."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.view import View
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Memory, Metadata
from teamrecall.memory.place import AXES, axis_key
from teamrecall.memory.settlements import Settlement
from teamrecall.recall.corrections import Corrections, corrections_of
from teamrecall.recall.freshness import current, standings
from teamrecall.recall.shapes import Filters, Placed, placed
from teamrecall.recall.wording import Words
from teamrecall.runtime.clock import Clock

TICKET_DAYS = 30  # without a new memory, after which a ticket no longer counts as in progress
_LOOKED_AT = 150  # of a project's latest memories
_SHOWN = 6
_MOST_PROJECTS = 100


class Ticket(NamedTuple):
    latest: Metadata
    memories: int
    people: list[str]


class Project(NamedTuple):
    name: str
    memories: int
    latest: Metadata


@dataclass
class ProjectHome:
    memories: int
    people: list[str]  # those with the most memories first
    decisions: list[Placed]
    tickets: list[Ticket]
    latest: list[Placed]


@dataclass
class Neighbours:
    corrections: Corrections
    ties: list[tuple[Metadata, Settlement | None]]  # what it was settled with, or supersedes


@dataclass
class Browser:
    index: Index
    clock: Clock

    def projects(self, caller: Caller) -> list[Project]:
        """The largest ones."""
        caller.require("read")
        with self.index.view(caller) as view:
            counts = view.axis_counts(Scope(commits=False), "project", _MOST_PROJECTS)
            latest = view.latest_in_each("project", Scope(commits=False))
        return [Project(name, count, latest[axis_key("project", name)]) for name, count in counts.items()]

    def home(self, project: str, caller: Caller, words: Words) -> ProjectHome:
        caller.require("read")
        scope, now = (
            replace(Filters(project=project).scope(self.clock, caller.aliases), commits=False),
            self.clock.now(),
        )
        with self.index.view(caller) as view:
            recent = self._in_force(view, scope, _LOOKED_AT)
            by_ticket: dict[str, list[Metadata]] = {}
            for memory in recent:
                if memory.place.work_unit and memory.updated > now - timedelta(TICKET_DAYS):
                    by_ticket.setdefault(memory.place.keys.work_unit, []).append(memory)
            tickets = [
                Ticket(its[0], view.count(replace(scope, axes=scope.axes | {"work_unit": {key}})), _owners(its))
                for key, its in list(by_ticket.items())[:_SHOWN]
            ]
            decisions = self._in_force(view, replace(scope, type="decision"), _SHOWN * 3)[:_SHOWN]
            others = [memory for memory in recent if memory not in decisions and not memory.ties.is_rule][:_SHOWN]
            return ProjectHome(
                memories=view.count(scope),
                people=list(view.axis_counts(scope, "owner", _SHOWN)),
                decisions=self._placed(view, decisions, words),
                tickets=tickets,
                latest=self._placed(view, others, words),
            )

    def _in_force(self, view: View, scope: Scope, looked_at: int) -> list[Metadata]:
        memories = current(view, view.page(scope, looked_at)[0], self.clock.now())
        return [memory for memory in memories if not (memory.lineage.status or memory.is_draft)]

    def _placed(self, view: View, memories: Iterable[Metadata], words: Words) -> list[Placed]:
        return [Placed(**placed(each, self.clock, corrections_of(view, each, self.clock, words))) for each in memories]

    def described(self, ids: Iterable[str], caller: Caller, words: Words) -> dict[str, Placed]:
        """By id. A title or summary that was corrected comes after its correction."""
        caller.require("read")
        with self.index.view(caller) as view:
            return {each.id: each for each in self._placed(view, view.with_ids(ids).values(), words)}

    def facets(self, filters: Filters, most: dict[str, int], caller: Caller) -> tuple[int, dict[str, dict[str, int]]]:
        """How many memories pass the filters, and for each axis its `most` frequent values among them."""
        caller.require("read")
        scope = filters.scope(self.clock, caller.aliases)
        with self.index.view(caller) as view:
            return view.count(scope), {axis: view.axis_counts(scope, axis, most[axis]) for axis in AXES}

    def out_of_force(self, ids: Iterable[str], caller: Caller) -> dict[str, str]:
        """By id: `superseded`, `expired`, or the status that the memory gives itself."""
        caller.require("read")
        with self.index.view(caller) as view:
            memories = list(view.with_ids(ids).values())
            standing = standings(view, memories)
        found = {each.id: each.lineage.status for each in memories if each.lineage.status}
        found |= {each.id: "expired" for each in memories if each.is_expired(self.clock.now())}
        return found | {each.id: "superseded" for each in memories if standing[each.id].superseded}

    def neighbours(self, memory: Memory, caller: Caller, words: Words) -> Neighbours:
        with self.index.view(caller) as view:
            others = view.with_ids([*memory.supersedes, *(each.other_id for each in memory.ties.settlements)])
            corrections = corrections_of(view, memory, self.clock, words)
        settled = [(others[each.other_id], each) for each in memory.ties.settlements if each.other_id in others]
        linked = [other for other in others.values() if all(other is not each for each, _ in settled)]
        return Neighbours(corrections, [*settled, *((other, None) for other in linked)])


def _owners(memories: list[Metadata]) -> list[str]:
    return list(dict.fromkeys(memory.place.owner for memory in memories))
