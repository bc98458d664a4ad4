"""The versions of each memory that the server wrote or replaced."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from teamrecall.state.statements import as_records
from teamrecall.state.tables import versions

_WITHOUT_CONTENT = select(
    *(column for column in versions.c if column.name != "content"), func.length(versions.c.content).label("size")
)


class KeptVersion(NamedTuple):
    """Without its content."""

    memory_id: str
    version: str
    at: float
    author: str | None
    project: str
    private_to: str
    path: str
    action: str | None
    size: int  # of its content, as stored
    id: int = 0  # the database gives it


def add(connection: Connection, version: KeptVersion, content: bytes) -> None:
    row = {name: value for name, value in version._asdict().items() if name not in ("id", "size")}
    connection.execute(insert(versions), row | {"content": content})


def of_memory(connection: Connection, memory_id: str) -> list[KeptVersion]:
    """The newest first."""
    statement = _WITHOUT_CONTENT.where(versions.c.memory_id == memory_id)
    return as_records(KeptVersion, connection.execute(statement.order_by(versions.c.id.desc())))


def in_projects(connection: Connection, projects: Collection[str]) -> list[KeptVersion]:
    return as_records(KeptVersion, connection.execute(_WITHOUT_CONTENT.where(versions.c.project.in_(projects))))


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
