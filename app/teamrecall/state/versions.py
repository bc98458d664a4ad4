"""The versions of each memory that the server wrote or replaced."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from teamrecall.state.tables import Record, versions

_WITHOUT_CONTENT = [column for column in versions.c if column.name != "content"]


def add(connection: Connection, **row: Any) -> None:
    connection.execute(insert(versions), row)


def of_memory(connection: Connection, memory_id: str) -> Sequence[Record]:
    """The newest first, each with the `size` of its content in place of that."""
    statement = select(*_WITHOUT_CONTENT, func.length(versions.c.content).label("size"))
    return connection.execute(statement.where(versions.c.memory_id == memory_id).order_by(versions.c.id.desc())).all()


def in_projects(connection: Connection, projects: Collection[str]) -> Sequence[Record]:
    return connection.execute(select(*_WITHOUT_CONTENT).where(versions.c.project.in_(projects))).all()


def content(connection: Connection, row_id: int) -> bytes | None:
    stored: bytes | None = connection.scalar(select(versions.c.content).filter_by(id=row_id))
    return stored


def remove(connection: Connection, row_ids: Sequence[int]) -> None:
    connection.execute(delete(versions).where(versions.c.id.in_(row_ids)))


def remove_before(connection: Connection, moment: float) -> None:
    connection.execute(delete(versions).where(versions.c.at < moment))


def set_path(connection: Connection, memory_id: str, version: str, path: str) -> None:
    connection.execute(update(versions).filter_by(memory_id=memory_id, version=version).values(path=path))


def set_private_to(connection: Connection, row_ids: Sequence[int], owner: str) -> None:
    connection.execute(update(versions).where(versions.c.id.in_(row_ids)).values(private_to=owner))
