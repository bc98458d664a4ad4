"""Single named values."""

from sqlalchemy import Connection, delete, select

from teamrecall.state.statements import upsert
from teamrecall.state.tables import meta


def get(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(select(meta.c.value).filter_by(name=name))
    return value


def put(connection: Connection, name: str, value: str) -> None:
    upsert(connection, meta, {"name": name}, {"value": value})


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(meta).filter_by(name=name))


def with_prefix(connection: Connection, prefix: str) -> dict[str, str]:
    """By name, without the prefix."""
    rows = connection.execute(select(meta).where(meta.c.name.startswith(prefix, autoescape=True)))
    return {row.name.removeprefix(prefix): row.value for row in rows}
