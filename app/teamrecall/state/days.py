"""The ledger's counts, summed by day."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import BigInteger, Connection, cast, delete, func, insert, select, update

from teamrecall.state.tables import Record, days


def add(connection: Connection, key: dict[str, Any], counts: Mapping[str, int]) -> None:
    increments = {name: days.c[name] + count for name, count in counts.items()}
    if not connection.execute(update(days).filter_by(**key).values(increments)).rowcount:
        connection.execute(insert(days), {**key, **counts})


def clear(connection: Connection) -> None:
    connection.execute(delete(days))


def sums(connection: Connection, since: float, before: float, by: str, names: Sequence[str]) -> Sequence[Record]:
    """Rows of project, private_to, the column `by`, and the sum of each named counter."""
    group = (days.c.project, days.c.private_to, days.c[by])
    statement = select(*group, *(cast(func.sum(days.c[name]), BigInteger) for name in names))
    return connection.execute(statement.where(days.c.start >= since, days.c.start < before).group_by(*group)).all()
