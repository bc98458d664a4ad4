"""Former names of projects and owners."""

from sqlalchemy import Connection, delete, select

from teamrecall.state.statements import upsert
from teamrecall.state.tables import aliases

_ALL = select(aliases)


def load(connection: Connection) -> dict[tuple[str, str], str]:
    """The current name, by axis and folded old name."""
    return {(row.axis, row.old): row.new for row in connection.execute(_ALL)}


def put(connection: Connection, axis: str, old: str, new: str) -> None:
    upsert(connection, aliases, {"axis": axis, "old": old}, {"new": new})


def remove(connection: Connection, axis: str, old: str) -> None:
    connection.execute(delete(aliases).filter_by(axis=axis, old=old))
