"""The ledger's counts, summed by day."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import BigInteger, Cast, Connection, Update, bindparam, cast, delete, func, insert, select, update

from teamrecall.state.tables import Record, days

_BETWEEN = "\x1f"


class DayKey(NamedTuple):
    start: float
    project: str
    private_to: str
    phase: str


@lru_cache(256)  # building one takes several times as long as running it
def _increment(names: frozenset[str]) -> Update:
    statement = update(days).filter_by(**{name: bindparam(f"with_{name}") for name in DayKey._fields})
    return statement.values({name: days.c[name] + bindparam(f"with_{name}") for name in names})


def add(connection: Connection, key: DayKey, counts: Mapping[str, int]) -> None:
    row = {**key._asdict(), **counts}
    values = {f"with_{name}": value for name, value in row.items()}
    if not connection.execute(_increment(frozenset(counts)), values).rowcount:
        connection.execute(insert(days), row)


def clear(connection: Connection) -> None:
    connection.execute(delete(days))


def realms(connection: Connection) -> Sequence[Record]:
    """Every pair of project and private_to."""
    return connection.execute(select(days.c.project, days.c.private_to).distinct()).all()


def _totals(names: Sequence[str]) -> list[Cast[int]]:
    return [cast(func.sum(days.c[name]), BigInteger) for name in names]


def by_account(connection: Connection, since: float, before: float, names: Sequence[str]) -> Sequence[Record]:
    """Rows of project, private_to, phase, and the sum of each named counter."""
    group = (days.c.project, days.c.private_to, days.c.phase)
    statement = select(*group, *_totals(names)).where(days.c.start >= since, days.c.start < before)
    return connection.execute(statement.group_by(*group)).all()


def by_day(
    connection: Connection, since: float, before: float, names: Sequence[str], realms: Collection[tuple[str, str]]
) -> Sequence[Record]:
    """Rows of a day's start and the sum of each named counter, over these pairs of project and private_to."""
    # As one value, or else SQLite would go by the index of accounts, and have to sort.
    is_wanted = (days.c.project + _BETWEEN + days.c.private_to).in_(map(_BETWEEN.join, realms))
    statement = select(days.c.start, *_totals(names)).where(days.c.start >= since, days.c.start < before, is_wanted)
    return connection.execute(statement.group_by(days.c.start)).all()
