"""Memories that a save created, and when each was first reused."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, insert, select, update

from teamrecall.state.statements import is_among
from teamrecall.state.tables import saves


def add(connection: Connection, memory_id: str, *, at: float, project: str, private_to: str, session: str) -> None:
    if not connection.scalar(select(saves.c.memory_id).filter_by(memory_id=memory_id)):
        row = {"memory_id": memory_id, "at": at, "project": project, "private_to": private_to, "session": session}
        connection.execute(insert(saves), row)


def note_reuse(connection: Connection, memory_id: str, at: float, session: str) -> None:
    """Only the first counts, and none by the session that saved it."""
    is_other_session = (saves.c.session == "") | (saves.c.session != session)
    statement = update(saves).filter_by(memory_id=memory_id, first_reuse=None).where(is_other_session)
    connection.execute(statement.values(first_reuse=at))


def waits(
    connection: Connection, since: float, before: float, realms: Collection[tuple[str, str]]
) -> Sequence[float | None]:
    """The seconds until each first reuse, which are None without one."""
    statement = select(saves.c.first_reuse - saves.c.at).where(saves.c.at >= since, saves.c.at < before)
    return connection.scalars(statement.where(is_among(saves, realms))).all()
