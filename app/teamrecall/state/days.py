"""The ledger's counts, summed by day, and those by month, so that a year's totals are read from a few rows.

A month here is four weeks, counted from 1970. It holds the days that start within it, in whatever time zone.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Cast,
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

from teamrecall.state.tables import Record, days, months

_BETWEEN = "\x1f"
_MONTH = 28 * 86400  # seconds


class DayKey(NamedTuple):
    start: float
    project: str
    private_to: str
    phase: str


@lru_cache(512)  # building one takes several times as long as running it
def _increment(table: Table, names: frozenset[str]) -> Update:
    statement = update(table).filter_by(**{name: bindparam(f"with_{name}") for name in DayKey._fields})
    return statement.values({name: table.c[name] + bindparam(f"with_{name}") for name in names})


def add(connection: Connection, key: DayKey, counts: Mapping[str, int]) -> None:
    for table, start in ((days, key.start), (months, key.start - key.start % _MONTH)):
        row = {**key._asdict(), "start": start, **counts}
        values = {f"with_{name}": value for name, value in row.items()}
        if not connection.execute(_increment(table, frozenset(counts)), values).rowcount:
            connection.execute(insert(table), row)


def clear(connection: Connection) -> None:
    connection.execute(delete(days))
    connection.execute(delete(months))


def realms(connection: Connection) -> Sequence[Record]:
    """Every pair of project and private_to."""
    return connection.execute(select(months.c.project, months.c.private_to).distinct()).all()


@lru_cache(16)
def _totals(table: Table, names: tuple[str, ...]) -> list[Cast[int]]:
    return [cast(func.sum(table.c[name]), BigInteger) for name in names]


def by_account(connection: Connection, since: float, before: float, names: Sequence[str]) -> Sequence[Record]:
    """Rows of project, private_to, phase, and the sum of each named counter. An account may come more than once."""
    first, last = since + -since % _MONTH, before - before % _MONTH
    if first >= last:
        return _by_account(connection, days, since, before, names)
    parts = [(days, since, first), (months, first, last), (days, last, before)]
    return [row for table, start, end in parts for row in _by_account(connection, table, start, end, names)]


def _by_account(
    connection: Connection, table: Table, since: float, before: float, names: Sequence[str]
) -> Sequence[Record]:
    group = (table.c.project, table.c.private_to, table.c.phase)
    statement = select(*group, *_totals(table, tuple(names))).where(table.c.start >= since, table.c.start < before)
    return connection.execute(statement.group_by(*group)).all()


def by_day(
    connection: Connection, since: float, before: float, names: Sequence[str], realms: Collection[tuple[str, str]]
) -> Sequence[Record]:
    """Rows of a day's start and the sum of each named counter, over these pairs of project and private_to."""
    # As one value, or else SQLite would go by the index of accounts, and have to sort.
    is_wanted = (days.c.project + _BETWEEN + days.c.private_to).in_(map(_BETWEEN.join, realms))
    statement = select(days.c.start, *_totals(days, tuple(names))).where(
        days.c.start >= since, days.c.start < before, is_wanted
    )
    return connection.execute(statement.group_by(days.c.start)).all()
