"""Statements that several tables' modules need."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Result, Table, insert, update

from teamrecall.state import tables

_BETWEEN = "\x1f"

T = TypeVar("T")


def as_records(kind: Callable[..., T], rows: Result[*tuple[Any, ...]]) -> list[T]:
    """`kind` has a field for each column."""
    return [kind(**row._asdict()) for row in rows]


def as_record(kind: Callable[..., T], rows: Result[*tuple[Any, ...]]) -> T | None:
    row = rows.first()
    return kind(**row._asdict()) if row else None


def upsert(connection: Connection, table: Table, key: dict[str, Any], values: dict[str, Any]) -> None:
    """Two statements, since each database spells the single one differently. Writers take turns, so they are safe."""
    if not connection.execute(update(table).filter_by(**key).values(values)).rowcount:
        connection.execute(insert(table).values(key | values))


def is_among(table: Table, realms: Collection[tuple[str, str]]) -> ColumnElement[bool]:
    """Whether a row has one of these pairs of project and private_to."""
    # As one value, or else SQLite would go by an index of projects, and have to sort.
    return (table.c.project + _BETWEEN + table.c.private_to).in_(map(_BETWEEN.join, realms))


def rename_everywhere(connection: Connection, column: str, old: str, new: str) -> None:
    """Replaces a value in every table of events that has this column."""
    events = (tables.recalls, tables.uses, tables.saves, tables.drafts)
    for table in (*events, tables.questions, tables.ledger, tables.versions):
        if column in table.c:
            connection.execute(update(table).where(table.c[column] == old).values({column: new}))
