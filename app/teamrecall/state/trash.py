"""Copies of deleted memories, where replicas share them."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select

from teamrecall.state.tables import Record, trash


def add(connection: Connection, deletion: str, path: str, content: bytes) -> None:
    connection.execute(insert(trash), {"deletion": deletion, "path": path, "content": content})


def list_all(connection: Connection) -> Sequence[Record]:
    """The most recently deleted first."""
    return connection.execute(select(trash).order_by(trash.c.deletion.desc())).all()


def remove(connection: Connection, deletion: str, path: str) -> None:
    connection.execute(delete(trash).filter_by(deletion=deletion, path=path))
