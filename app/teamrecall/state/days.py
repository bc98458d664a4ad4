"""The ledger's counts, summed by day and by week, so that a year's totals are read from a few rows."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Cast,
    ColumnElement,
    Connection,
    Table,
    Update,
    bindparam,
    cast,
    delete,
    func,
    insert,
    select,
    update,
)

from teamrecall.state.statements import is_among
from teamrecall.state.tables import Record, days, weeks


class DayKey(NamedTuple):
    start: float
    project: str
    private_to: str
    phase: str


class Period(NamedTuple):
    """Whole days, and the whole weeks among them. Each pair is a start and an end, in seconds."""

    days: tuple[float, float]
    weeks: tuple[float, float]


@lru_cache(512)  # building one takes several times as long as running it
def _increment(table: Table, names: frozenset[str]) -> Update:
    statement = update(table).filter_by(**{name: bindparam(f"with_{name}") for name in DayKey._fields})
    return statement.values({name: table.c[name] + bindparam(f"with_{name}") for name in names})


def add(connection: Connection, key: DayKey, week_start: float, counts: Mapping[str, int]) -> None:
    for table, start in ((days, key.start), (weeks, week_start)):
        row = {**key._asdict(), "start": start, **counts}
        values = {f"with_{name}": value for name, value in row.items()}
        if not connection.execute(_increment(table, frozenset(counts)), values).rowcount:
            connection.execute(insert(table), row)


def clear(connection: Connection) -> None:
    connection.execute(delete(days))
    connection.execute(delete(weeks))


def realms(connection: Connection) -> Sequence[Record]:
    """Every pair of project and private_to."""
    return connection.execute(select(weeks.c.project, weeks.c.private_to).distinct()).all()


@lru_cache(16)
def _totals(table: Table, names: tuple[str, ...]) -> list[Cast[int]]:
    return [cast(func.sum(table.c[name]), BigInteger) for name in names]


def _parts(period: Period) -> list[tuple[Table, ColumnElement[bool]]]:
    """Which rows of which table add up to it."""
    (since, before), (first, last) = period
    parts = (
        [(days, since, first), (weeks, first, last), (days, last, before)] if first < last else [(days, since, before)]
    )
    return [(table, (table.c.start >= start) & (table.c.start < end)) for table, start, end in parts]


def by_account(connection: Connection, period: Period, names: Sequence[str]) -> Sequence[Record]:
    """Rows of project, private_to, phase, and the sum of each named counter. An account may come more than once."""
    rows: list[Record] = []
    for table, is_within in _parts(period):
        group = (table.c.project, table.c.private_to, table.c.phase)
        rows += connection.execute(select(*group, *_totals(table, tuple(names))).where(is_within).group_by(*group))
    return rows


def by_start(
    connection: Connection, period: Period, names: Sequence[str], realms: Collection[tuple[str, str]]
) -> Sequence[Record]:
    """Rows of a day's or a week's start and the sum of each named counter, over these projects and private_to."""
    rows: list[Record] = []
    for table, is_within in _parts(period):
        statement = select(table.c.start, *_totals(table, tuple(names))).where(is_within, is_among(table, realms))
        rows += connection.execute(statement.group_by(table.c.start))
    return rows
