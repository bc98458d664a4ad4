"""Who called a memory irrelevant, and to which query. A query is known only by the digests of its terms."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, bindparam, delete, select

from teamrecall.state.statements import upsert
from teamrecall.state.tables import Record, dismissals

_OF_MEMORIES = select(dismissals).where(dismissals.c.memory_id.in_(bindparam("ids", expanding=True)))


def put(connection: Connection, memory_id: str, caller: str, topic: str, at: float) -> None:
    upsert(connection, dismissals, {"memory_id": memory_id, "caller": caller, "topic": topic}, {"at": at})


def of_memories(connection: Connection, ids: Iterable[str]) -> Sequence[Record]:
    return connection.execute(_OF_MEMORIES, {"ids": list(ids)}).all()


def remove(connection: Connection, memory_id: str, caller: str) -> None:
    connection.execute(delete(dismissals).filter_by(memory_id=memory_id, caller=caller))


def rename_caller(connection: Connection, old: str, new: str) -> None:
    for row in connection.execute(select(dismissals).filter_by(caller=old)).all():
        put(connection, row.memory_id, new, row.topic, row.at)
    connection.execute(delete(dismissals).filter_by(caller=old))


def remove_before(connection: Connection, moment: float) -> None:
    connection.execute(delete(dismissals).where(dismissals.c.at < moment))
