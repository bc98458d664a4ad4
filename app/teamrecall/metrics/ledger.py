"""Counts, kept twice: each with its moment, and summed by day and week, so that a year is read from a few rows."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from teamrecall.language.scripts import fold
from teamrecall.memory.place import Place
from teamrecall.runtime.clock import Clock, from_seconds
from teamrecall.state import days, ledger


class Account(NamedTuple):
    """What a count is about, folded. The first two decide who may see it."""

    project: str
    private_to: str
    phase: str

    @classmethod
    def of(cls, place: Place) -> "Account":
        return cls(place.keys.project, fold(place.private_to or ""), place.keys.phase)


class Sum(NamedTuple):
    project: str
    private_to: str
    phase: str
    counts: dict[str, int]


class Entries:
    """Counts on their way into one transaction."""

    def __init__(self) -> None:
        self._counts: dict[tuple[float, Account], Counter[str]] = {}

    def add(self, at: float, account: Account, **counts: int) -> None:
        self._counts.setdefault((at, account), Counter()).update({name: int(n) for name, n in counts.items() if n})

    def write(self, connection: Connection, clock: Clock) -> None:
        rows = [
            ledger.Entry(at, **account._asdict(), counts=json.dumps(counts))
            for (at, account), counts in self._counts.items()
            if counts
        ]
        if rows:
            ledger.add(connection, rows)
            self.write_days(connection, clock)

    def write_days(self, connection: Connection, clock: Clock) -> None:
        by_day: dict[tuple[date, Account], Counter[str]] = {}
        for (at, account), counts in self._counts.items():
            if counts:
                by_day.setdefault((clock.day(from_seconds(at)), account), Counter()).update(counts)
        for (day, account), counts in by_day.items():
            start, week_start = _starts(clock, day, _monday_of(day))
            days.add(connection, days.DayKey(start, **account._asdict()), week_start, counts)


def _monday_of(day: date) -> date:
    return day - timedelta(day.weekday())


def _starts(clock: Clock, one: date, other: date) -> tuple[float, float]:
    return clock.start_of(one).timestamp(), clock.start_of(other).timestamp()


def sum_days_anew(connection: Connection, clock: Clock) -> None:
    """For when days begin at another moment, or accounts were renamed."""
    days.clear(connection)
    for batch in ledger.in_batches(connection):
        entries = Entries()
        for row in batch:
            entries.add(row.at, Account(row.project, row.private_to, row.phase), **json.loads(row.counts))
        entries.write_days(connection, clock)


def _whole_days(clock: Clock, since: datetime, before: datetime) -> tuple[days.Period, list[tuple[float, float]]]:
    """They are read from the sums, and the hours around them, which come second, from the ledger."""
    first, last = clock.day(since - timedelta(microseconds=1)) + timedelta(1), clock.day(before)
    start, end = _starts(clock, first, last)
    period = days.Period((start, end), _starts(clock, _monday_of(first + timedelta(6)), _monday_of(last)))
    if first > last:
        return period, [(since.timestamp(), before.timestamp())]
    return period, [(since.timestamp(), start), (end, before.timestamp())]


def sums(connection: Connection, clock: Clock, since: datetime, before: datetime, names: Sequence[str]) -> list[Sum]:
    period, ends = _whole_days(clock, since, before)
    found = [
        Sum(project, private_to, phase, {name: n for name, n in zip(names, counts, strict=True) if n})
        for project, private_to, phase, *counts in days.by_account(connection, period, names)
    ]
    rows = (row for end in ends for row in ledger.between(connection, *end))
    return found + [Sum(row.project, row.private_to, row.phase, json.loads(row.counts)) for row in rows]


def sums_by_week(
    connection: Connection,
    clock: Clock,
    since: datetime,
    before: datetime,
    names: Sequence[str],
    realms: Collection[tuple[str, str]],
) -> list[tuple[date, dict[str, int]]]:
    """Over these pairs of project and private_to. A week is named by its Monday, and may come more than once."""
    period, ends = _whole_days(clock, since, before)
    found = [
        (start, dict(zip(names, counts, strict=True)))
        for start, *counts in days.by_start(connection, period, names, realms)
    ]
    rows = (row for end in ends for row in ledger.between(connection, *end))
    found += [(row.at, json.loads(row.counts)) for row in rows if (row.project, row.private_to) in realms]
    return [(_monday_of(clock.day(from_seconds(at))), counts) for at, counts in found]
