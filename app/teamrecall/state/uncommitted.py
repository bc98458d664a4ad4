"""Changes that wait for git, whichever worker or replica made them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from teamrecall.state.tables import Record, uncommitted


def add(connection: Connection, **row: Any) -> None:
    connection.execute(insert(uncommitted), row)


def size(connection: Connection) -> tuple[int, int]:
    """How many there are, and their bytes."""
    count, length = connection.execute(select(func.count(), func.sum(func.length(uncommitted.c.content)))).one()
    return count, length or 0


def list_all(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(uncommitted).order_by(uncommitted.c.id)).all()


def remove_up_to(connection: Connection, row_id: int) -> None:
    connection.execute(delete(uncommitted).where(uncommitted.c.id <= row_id))
