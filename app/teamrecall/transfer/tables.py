"""Copies tokens, figures and versions from one database to another."""

import hashlib

from sqlalchemy import Connection, Table, delete, insert, literal, select

from teamrecall.errors import Unavailable
from teamrecall.state import tables

_ROWS_AT_ONCE = 500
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
            target.execute(insert(table), [dict(row) for row in rows])
        if _checksum(source, table) != _checksum(target, table):
            raise Unavailable(f"the copy of the table {table.name} differs from it; run the same command again")


def _checksum(connection: Connection, table: Table) -> int:
    """Whatever the order of the rows. PostgreSQL is given ␀ for each NUL, which its text cannot hold."""
    total = 0
    for row in connection.execute(select(table)):
        values = [value.replace("\0", "␀") if isinstance(value, str) else value for value in row]
        total += int.from_bytes(hashlib.sha256(repr(values).encode()).digest())
    return total
