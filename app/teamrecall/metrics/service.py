"""Answers questions about the event log, for one caller."""

import json
import threading
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from cachetools import TTLCache
from pydantic import Field
from sqlalchemy import Connection

from teamrecall.fields import Name, Request, moment
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.view import View
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import SHARED
from teamrecall.metrics.figures import Learning, Stats, Visible, Worth, figures, totals, visible_realms, worth
from teamrecall.metrics.learning import learning
from teamrecall.metrics.log import EventLog
from teamrecall.runtime.clock import Clock, from_seconds
from teamrecall.runtime.database import Database
from teamrecall.state import questions, recalls, uses
from teamrecall.state.recalls import Recall

_REUSES_SHOWN = 10
_LONG_LIST = 2000
_KEPT_SECONDS = 300
_LATEST_REUSES = 10_000
_FIRST_REQUESTS = 5000
WEEK = timedelta(days=7)


class StatsRequest(Request):
    since: Name | None = Field(default=None, description="A date or time, inclusive.")
    until: Name | None = None
    project: Name | None = None
    caller: Name | None = None


class Reuse(NamedTuple):
    at: datetime
    reader: str
    kind: str
    query: str | None


class PassedOn(NamedTuple):
    memory: Metadata
    readers: list[str]  # folded
    times: int


class AcrossPeople(NamedTuple):
    """Reuses by somebody other than the memory's owner."""

    times: int
    memories: int
    readers: int
    leading: list[PassedOn]
    is_cut: bool  # at a limit, so that there were more


class _Window(NamedTuple):
    scope: Scope
    visible: Visible
    since: datetime
    before: datetime


@dataclass
class Metrics:
    state: Database
    events: EventLog
    index: Index
    clock: Clock
    _reused: TTLCache[object, set[int]] = field(default_factory=lambda: TTLCache(8, _KEPT_SECONDS))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def _window(self, request: StatsRequest, caller: Caller) -> _Window:
        """Also writes the waiting events, so that every recall already answered is counted."""
        caller.require("read")
        self.events.flush()
        clock = self.clock
        projects = caller.aliases.keys("project", request.project) if request.project else None
        until = moment(clock, "until", request.until, end_of_day=True)

        def visible(project: str, private_to: str) -> bool:
            return caller.may_see(project, private_to) and (not projects or project in projects)

        return _Window(
            scope=Scope({"project": projects} if projects else {}, commits=False),
            visible=visible,
            since=moment(clock, "since", request.since) or from_seconds(0),
            before=until + timedelta(seconds=1) if until else clock.start_of(clock.day() + timedelta(2)),
        )

    def stats(self, request: StatsRequest, caller: Caller) -> Stats:
        scope, visible, since, before = self._window(request, caller)
        with self.index.view(caller) as view, self.state.read() as connection:
            marked = [row for row in questions.list_all(connection) if caller.may_see(row.project, row.private_to)]
            # By where each wanted memory is now, which may be out of the caller's sight.
            wanted = view.within(scope, list(view.with_ids(row.memory_id for row in marked).values()))
            ids = {memory.id for memory in wanted}
            answered = [row.in_top3 for row in marked if row.memory_id in ids]
            stats = figures(connection, self.clock, visible, since, before, view.count(scope), answered)
            stats.learning = self._learning(connection, view, _Window(scope, visible, since, before))
            return stats

    def worth(self, request: StatsRequest, caller: Caller) -> Worth:
        scope, visible, since, before = self._window(request, caller)
        with self.index.view(caller) as view, self.state.read() as connection:
            learned = self._learning(connection, view, _Window(scope, visible, since, before))
            return worth(connection, self.clock, visible, since, before)._replace(learning=learned)

    def _learning(self, connection: Connection, view: View, window: _Window) -> Learning | None:
        period = (window.since.timestamp(), window.before.timestamp())

        def reused_keys() -> set[int]:
            """Only a long list is kept for a while, since it is slow to make, and hardly changes."""
            with self._lock:
                if (keys := self._reused.get(period)) is None:
                    keys = set(view.keys_of(uses.reused(connection, *period)))
                    if len(keys) > _LONG_LIST:
                        self._reused[period] = keys
                return keys

        return learning(connection, view, window.scope, window.visible, *period, reused_keys)

    def exact_stats(self, request: StatsRequest, caller: Caller) -> Stats:
        """With all that other workers and replicas have answered by now. A page would not be worth that wait."""
        self.events.wait_for_others()
        return self.stats(request, caller)

    def counters(self, caller: Caller) -> tuple[Counter[str], int]:
        """Every counter since the start, and the number of memories."""
        self.events.wait_for_others()
        scope, visible, since, before = self._window(StatsRequest(), caller)
        with self.index.view(caller) as view, self.state.read() as connection:
            return totals(connection, self.clock, visible, since, before), view.count(scope)

    def most_reused(self, request: StatsRequest, caller: Caller, most: int) -> list[tuple[Metadata, int]]:
        _, visible, since, before = self._window(request, caller)
        period, wanted = (since.timestamp(), before.timestamp()), most * 3  # some may have been deleted
        with self.state.read() as connection:
            leading = uses.most_reused(connection, *period, visible_realms(connection, visible), wanted)
        with self.index.view(caller) as view:
            memories = view.with_ids(leading)
        return [(memories[memory_id], count) for memory_id, count in leading.items() if memory_id in memories][:most]

    def across_people(self, project: str, caller: Caller, most: int) -> AcrossPeople:
        """In the last seven days. A memory that belongs to nobody has passed from no person to another."""
        scope = self._window(StatsRequest(project=project), caller).scope
        with self.state.read() as connection:
            rows = uses.readers_since(connection, (self.clock.now() - WEEK).timestamp(), _LATEST_REUSES)
        with self.index.view(caller) as view:
            owners = view.owners_of({row.memory_id for row in rows}, scope.axes.get("project"))
            readers: dict[str, list[str]] = {}
            for memory_id, reader in rows:
                if reader and owners.get(memory_id, SHARED) not in (SHARED, reader):
                    readers.setdefault(memory_id, []).append(reader)
            leading = sorted(readers, key=lambda each: (-len(set(readers[each])), -len(readers[each])))[:most]
            memories = view.with_ids(leading)
        return AcrossPeople(
            times=sum(map(len, readers.values())),
            memories=len(readers),
            readers=len({reader for its in readers.values() for reader in its}),
            leading=[PassedOn(memories[each], sorted(set(readers[each])), len(readers[each])) for each in leading],
            is_cut=len(rows) == _LATEST_REUSES,
        )

    def has_an_agent_connected(self, caller: Caller) -> bool:
        self.events.flush()
        with self.state.read() as connection:
            return any(caller.may_see(*realm) for realm in recalls.realms_of_agents(connection, _FIRST_REQUESTS))

    def reuses_of(self, memory_id: str, caller: Caller) -> tuple[int, list[Reuse]]:
        """For a memory that the caller has read: how many, and the latest."""
        self.events.flush()
        with self.state.read() as connection:
            count = uses.count_reuses(connection, memory_id)
            latest = uses.latest_reuses(connection, memory_id, _REUSES_SHOWN)
            asked = recalls.with_ids(connection, [use.recall_id for use in latest])
        with self.index.view(caller) as view:
            queries = {recall.id: recall.query for recall in asked if _may_read_query(view, recall)}
        return count, [Reuse(from_seconds(use.at), use.caller, use.kind, queries.get(use.recall_id)) for use in latest]


def _may_read_query(view: View, recall: Recall) -> bool:
    """A hook's query is somebody's prompt, and theirs alone. Any other may be about whatever it found."""
    if view.caller.is_(recall.caller):
        return True
    hits = set(json.loads(recall.hits))
    in_sight = view.caller.may_see(recall.project, recall.private_to) and hits <= set(view.with_ids(hits))
    return in_sight and recall.origin != "hook"
