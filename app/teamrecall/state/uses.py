"""Each time that a memory was opened or given feedback."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, insert, literal_column, select

from teamrecall.state.statements import as_records, is_among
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


def most_reused(
    connection: Connection, since: float, before: float, realms: Collection[tuple[str, str]], most: int
) -> dict[str, int]:
    """How often, by memory id, within these pairs of project and private_to."""
    memory_id = uses.c.memory_id + literal_column("''")  # or else SQLite would read every use, by the index of ids
    statement = _reuses_between(select(memory_id, func.count(uses.c.id)), since, before)
    statement = statement.where(uses.c.project.in_({project for project, _ in realms}), is_among(uses, realms))
    statement = statement.group_by(memory_id).order_by(func.count().desc(), memory_id).limit(most)
    return dict(connection.execute(statement).all())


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
