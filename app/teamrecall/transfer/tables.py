"""Copies tokens, figures and versions from one database to another."""

import hashlib
from typing import Any

from sqlalchemy import Connection, RowMapping, Table, delete, insert, literal, select

from teamrecall.errors import Unavailable
from teamrecall.memory.model import digest
from teamrecall.state import tables

_ROWS_AT_ONCE = 500
_NAMES = ("project", "private_to", "phase", "work_unit", "caller", "session")
_LONGEST_NAME, _KEPT_OF_A_NAME = 240, 100  # characters
_OF_THE_STORE = (tables.documents, tables.counter, tables.trash, tables.vectors)
STATE = [table for table in tables.metadata.sorted_tables if table not in _OF_THE_STORE]


def is_unused(connection: Connection) -> bool:
    """A server that has only been started leaves it so."""
    used = [tables.documents, tables.trash, *(table for table in STATE if table is not tables.meta)]
    return not any(connection.scalar(select(literal(1)).select_from(table).limit(1)) for table in used)


def copy_state(source: Connection, target: Connection) -> None:
    """Replaces what the target has, and reads it back. The caller owns both transactions."""
    for table in STATE:
        target.execute(delete(table))
        for rows in source.execute(select(table)).mappings().partitions(_ROWS_AT_ONCE):
            target.execute(insert(table), [_fitted(row) for row in rows])
        if _checksum(source, table) != _checksum(target, table):
            raise Unavailable(f"the copy of the table {table.name} differs from it; run the same command again")


def _fitted(row: RowMapping) -> dict[str, Any]:
    """The first release took names of any length in its events, and an index of PostgreSQL does not."""
    too_long = {name: row[name] for name in _NAMES if name in row and len(row[name] or "") > _LONGEST_NAME}
    return dict(row) | {name: f"{text[:_KEPT_OF_A_NAME]}…{digest(text)}" for name, text in too_long.items()}


def _checksum(connection: Connection, table: Table) -> int:
    """Whatever the order of the rows. PostgreSQL is given ␀ for each NUL, which its text cannot hold."""
    total = 0
    for row in connection.execute(select(table)).mappings():
        values = [value.replace("\0", "␀") if isinstance(value, str) else value for value in _fitted(row).values()]
        total += int.from_bytes(hashlib.sha256(repr(values).encode()).digest())
    return total
