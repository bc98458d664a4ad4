"""Each time that a memory was opened or given feedback."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, insert, select

from teamrecall.state.statements import as_records
from teamrecall.state.tables import Record, uses


class Use(NamedTuple):
    at: float
    project: str
    private_to: str
    memory_id: str
    kind: str
    recall_id: str
    caller: str
    is_reuse: bool


_USES = select(*(uses.c[name] for name in Use._fields))


def add(connection: Connection, use: Use) -> None:
    connection.execute(insert(uses), use._asdict())


def of_recall(connection: Connection, recall_id: str) -> list[Use]:
    return as_records(Use, connection.execute(_USES.filter_by(recall_id=recall_id)))


def _reuses_between(statement: Select[*tuple[Any, ...]], since: float, before: float) -> Select[*tuple[Any, ...]]:
    return statement.filter_by(is_reuse=True).where(uses.c.at >= since, uses.c.at < before)


def most_reused(connection: Connection, since: float, before: float) -> Sequence[str]:
    """Memory ids, whoever may see them."""
    statement = _reuses_between(select(uses.c.memory_id), since, before).group_by(uses.c.memory_id)
    return connection.scalars(statement.order_by(func.count().desc(), uses.c.memory_id)).all()


def reuse_counts(connection: Connection, ids: Sequence[str], since: float, before: float) -> Sequence[Record]:
    """Rows of memory_id, project, private_to and how often."""
    group = (uses.c.memory_id, uses.c.project, uses.c.private_to)
    statement = _reuses_between(select(*group, func.count()), since, before).where(uses.c.memory_id.in_(ids))
    return connection.execute(statement.group_by(*group).order_by(uses.c.memory_id)).all()


def count_reuses(connection: Connection, memory_id: str) -> int:
    return connection.scalar(select(func.count(uses.c.id)).filter_by(is_reuse=True, memory_id=memory_id)) or 0


def latest_reuses(connection: Connection, memory_id: str, most: int) -> list[Use]:
    statement = _USES.filter_by(is_reuse=True, memory_id=memory_id)
    return as_records(Use, connection.execute(statement.order_by(uses.c.at.desc()).limit(most)))


def readers_since(connection: Connection, since: float, most: int) -> Sequence[Record]:
    """Rows of memory_id and caller, one for each of the latest reuses."""
    statement = select(uses.c.memory_id, uses.c.caller).filter_by(is_reuse=True).where(uses.c.at >= since)
    return connection.execute(statement.order_by(uses.c.at.desc()).limit(most)).all()


def reused(connection: Connection, since: float, before: float) -> Sequence[str]:
    """Memory ids, whoever may see them."""
    return connection.scalars(_reuses_between(select(uses.c.memory_id), since, before).distinct()).all()
