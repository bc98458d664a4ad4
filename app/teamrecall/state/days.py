"""The ledger's counts, summed by day."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import BigInteger, Connection, Update, bindparam, cast, delete, func, insert, select, update

from teamrecall.state.tables import Record, days

_KEY = ("start", "project", "private_to", "phase")


@lru_cache(256)  # building one takes several times as long as running it
def _increment(names: frozenset[str]) -> Update:
    statement = update(days).filter_by(**{name: bindparam(f"with_{name}") for name in _KEY})
    return statement.values({name: days.c[name] + bindparam(f"with_{name}") for name in names})


def add(connection: Connection, key: dict[str, Any], counts: Mapping[str, int]) -> None:
    row = {**key, **counts}
    values = {f"with_{name}": value for name, value in row.items()}
    if not connection.execute(_increment(frozenset(counts)), values).rowcount:
        connection.execute(insert(days), row)


def clear(connection: Connection) -> None:
    connection.execute(delete(days))


def sums(connection: Connection, since: float, before: float, by: str, names: Sequence[str]) -> Sequence[Record]:
    """Rows of project, private_to, the column `by`, and the sum of each named counter."""
    group = (days.c.project, days.c.private_to, days.c[by])
    statement = select(*group, *(cast(func.sum(days.c[name]), BigInteger) for name in names))
    return connection.execute(statement.where(days.c.start >= since, days.c.start < before).group_by(*group)).all()
