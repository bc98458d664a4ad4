"""Changes that wait for git, whichever worker or replica made them."""

import os
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from teamrecall.memory.store import Change
from teamrecall.state.statements import as_records
from teamrecall.state.tables import uncommitted


class Uncommitted(NamedTuple):
    id: int
    path: bytes
    content: bytes | None
    author: str | None
    message: str


def add(connection: Connection, change: Change) -> None:
    connection.execute(insert(uncommitted), change._asdict() | {"path": os.fsencode(change.path)})


def size(connection: Connection) -> tuple[int, int]:
    """How many there are, and their bytes."""
    count, length = connection.execute(select(func.count(), func.sum(func.length(uncommitted.c.content)))).one()
    return count, length or 0


def list_all(connection: Connection) -> list[Uncommitted]:
    return as_records(Uncommitted, connection.execute(select(uncommitted).order_by(uncommitted.c.id)))


def remove_up_to(connection: Connection, row_id: int) -> None:
    connection.execute(delete(uncommitted).where(uncommitted.c.id <= row_id))
