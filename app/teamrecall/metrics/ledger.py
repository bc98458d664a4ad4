"""Counts, kept twice: each with its moment, and summed by day, so that a year is read from a few rows."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from teamrecall.clock import Clock, from_seconds
from teamrecall.language.scripts import fold
from teamrecall.memory.place import Place
from teamrecall.state import COUNTERS


class Account(NamedTuple):
    """What a count is about, folded. The first two decide who may see it."""

    project: str
    private_to: str
    phase: str

    @classmethod
    def of(cls, place: Place) -> "Account":
        return cls(place.keys[0], fold(place.private_to or ""), place.keys[4])


class Sum(NamedTuple):
    project: str
    private_to: str
    key: str  # the phase, or the start of the day
    counts: dict[str, int]


_ADD_TO_DAY = (
    f"INSERT INTO days (start, project, private_to, phase, {', '.join(COUNTERS)})"
    f" VALUES (?, ?, ?, ?{', ?' * len(COUNTERS)})"
    f" ON CONFLICT DO UPDATE SET {', '.join(f'{name} = {name} + excluded.{name}' for name in COUNTERS)}"
)


class Entries:
    """Counts on their way into one transaction."""

    def __init__(self) -> None:
        self._counts: dict[tuple[float, Account], Counter[str]] = {}

    def add(self, at: float, account: Account, **counts: int) -> None:
        self._counts.setdefault((at, account), Counter()).update({name: int(n) for name, n in counts.items() if n})

    def write(self, connection: Connection, clock: Clock) -> None:
        rows = [(at, *account, json.dumps(counts)) for (at, account), counts in self._counts.items() if counts]
        if rows:
            connection.exec_driver_sql("INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?, ?)", rows)
            self.write_days(connection, clock)

    def write_days(self, connection: Connection, clock: Clock) -> None:
        by_day: dict[tuple[float, Account], Counter[str]] = {}
        for (at, account), counts in self._counts.items():
            start = clock.start_of(clock.day(from_seconds(at))).timestamp()
            by_day.setdefault((start, account), Counter()).update(counts)
        rows = [(start, *account, *(n[name] for name in COUNTERS)) for (start, account), n in by_day.items()]
        connection.exec_driver_sql(_ADD_TO_DAY, rows)


def sum_days_anew(connection: Connection, clock: Clock) -> None:
    """For when days begin at another moment, or accounts were renamed."""
    connection.exec_driver_sql("DELETE FROM days")
    rows = connection.exec_driver_sql("SELECT at, project, private_to, phase, counts FROM ledger")
    for batch in rows.partitions(20_000):
        entries = Entries()
        for at, *account, counts in batch:
            entries.add(at, Account(*account), **json.loads(counts))
        entries.write_days(connection, clock)


def sums(
    connection: Connection,
    clock: Clock,
    since: datetime,
    before: datetime,
    by: Literal["phase", "start"],
    names: Sequence[str],
) -> list[Sum]:
    """Whole days come from their sums, and the hours at either end from the ledger."""
    first = clock.start_of(clock.day(since - timedelta(microseconds=1)) + timedelta(1))
    last = clock.start_of(clock.day(before))
    whole_days = connection.exec_driver_sql(
        f"SELECT project, private_to, {by}, {', '.join(f'sum({name})' for name in names)} FROM days"
        f" WHERE +start >= ? AND +start < ? GROUP BY {'start, project, private_to' if by == 'start' else '1, 2, 3'}",
        (first.timestamp(), last.timestamp()),
    )
    found = [Sum(row[0], row[1], str(row[2]), dict(zip(names, row[3:], strict=True))) for row in whole_days]
    for start, end in [(since, first), (last, before)] if first <= last else [(since, before)]:
        rows = connection.exec_driver_sql(
            f"SELECT project, private_to, {'phase' if by == 'phase' else '?1'}, key, sum(value)"
            " FROM ledger, json_each(counts) WHERE at >= ?1 AND at < ?2 GROUP BY 1, 2, 3, 4",
            (start.timestamp(), end.timestamp()),
        )
        found += [Sum(project, private_to, str(key), {name: n}) for project, private_to, key, name, n in rows]
    return found
