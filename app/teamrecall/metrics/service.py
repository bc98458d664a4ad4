"""Answers questions about the event log, for one caller."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import Field

from teamrecall.access.aliases import load_aliases
from teamrecall.clock import from_seconds
from teamrecall.fields import Name, Request, moment
from teamrecall.index.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Card
from teamrecall.metrics.figures import Stats, Visible, figures, totals
from teamrecall.metrics.log import EventLog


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


class _Window(NamedTuple):
    caller: Caller
    scope: Scope
    visible: Visible
    since: datetime
    before: datetime


@dataclass
class Metrics:
    events: EventLog
    index: Index

    def _window(self, request: StatsRequest, caller: Caller) -> _Window:
        """Also writes the waiting events, so that every recall already answered is counted."""
        clock, aliases = self.events.clock, load_aliases(self.events.state)
        caller = caller.named(aliases.current("owner", request.caller))
        caller.require("read")
        self.events.flush()
        projects = aliases.keys("project", request.project) if request.project else None
        until = moment(clock, "until", request.until, end_of_day=True)
        return _Window(
            caller,
            Scope({"project": projects} if projects else {}),
            lambda project, private_to: caller.may_see(project, private_to) and (not projects or project in projects),
            moment(clock, "since", request.since) or from_seconds(0),
            until + timedelta(seconds=1) if until else clock.start_of(clock.day() + timedelta(2)),
        )

    def stats(self, request: StatsRequest, caller: Caller) -> Stats:
        caller, scope, visible, since, before = self._window(request, caller)
        with self.index.view(caller) as view, self.events.state.read() as connection:
            return figures(connection, self.events.clock, visible, since, before, view.count(scope))

    def counters(self, caller: Caller) -> tuple[Counter[str], int]:
        """Every counter since the start, and the number of memories."""
        caller, scope, visible, since, before = self._window(StatsRequest(), caller)
        with self.index.view(caller) as view, self.events.state.read() as connection:
            return totals(connection, self.events.clock, visible, since, before), view.count(scope)

    def most_reused(self, request: StatsRequest, caller: Caller, most: int) -> list[tuple[Card, int]]:
        caller, _, visible, since, before = self._window(request, caller)
        with self.index.view(caller) as view, self.events.state.read() as connection:
            rows = connection.exec_driver_sql(
                "SELECT memory_id, project, private_to, count(*) AS n FROM uses"
                " WHERE is_reuse = 1 AND at >= ? AND at < ?"
                " GROUP BY memory_id ORDER BY n DESC, memory_id",
                (since.timestamp(), before.timestamp()),
            )
            counts: dict[str, int] = {}
            for memory_id, project, private_to, count in rows:
                if visible(project, private_to):
                    counts[memory_id] = count
                    if len(counts) >= most * 3:  # some may have been deleted
                        break
            rows.close()
            cards = view.with_ids(counts)
        return [(cards[memory_id], count) for memory_id, count in counts.items() if memory_id in cards][:most]

    def reuses_of(self, memory_id: str, caller: Caller) -> tuple[int, list[Reuse]]:
        """For a memory that the caller has read: how many, and the latest. A hook's query is its asker's alone."""
        self.events.flush()
        with self.events.state.read() as connection:
            of_memory = "WHERE is_reuse = 1 AND memory_id = ?"
            count = connection.exec_driver_sql(f"SELECT count(*) FROM uses {of_memory}", (memory_id,)).scalar_one()
            rows = connection.exec_driver_sql(
                "SELECT uses.at, uses.caller, kind, query, origin, recalls.caller, recalls.project, recalls.private_to"
                f" FROM uses LEFT JOIN recalls ON recalls.id = recall_id {of_memory} ORDER BY uses.at DESC LIMIT 10",
                (memory_id,),
            )
            latest = []
            for at, reader, kind, query, origin, asker, *realm in rows:
                may_read = query and (caller.is_(asker) or (origin != "hook" and caller.may_see(*realm)))
                latest.append(Reuse(from_seconds(at), reader, kind, query if may_read else None))
        return count, latest
