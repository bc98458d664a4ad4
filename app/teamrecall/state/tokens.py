"""Access tokens, each known by its digest."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from teamrecall.state.tables import Record, tokens

_BY_DIGEST = select(tokens).where(tokens.c.digest == bindparam("digest"))
_ANY = select(tokens.c.id).limit(1)


def add(connection: Connection, **row: Any) -> None:
    connection.execute(insert(tokens), row)


def exist(connection: Connection) -> bool:
    """Revoked ones count."""
    return connection.scalar(_ANY) is not None


def find(connection: Connection, digest: str) -> Record | None:
    return connection.execute(_BY_DIGEST, {"digest": digest}).first()


def list_all(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(tokens).order_by(tokens.c.id)).all()


def change(connection: Connection, token_id: int, **values: Any) -> None:
    connection.execute(update(tokens).filter_by(id=token_id).values(values))


def usage(connection: Connection, token_id: int) -> tuple[float, int]:
    """When its latest minute began, and how many requests it was granted in it."""
    began, requests = connection.execute(select(tokens.c.minute_began, tokens.c.requests).filter_by(id=token_id)).one()
    return began or 0, requests or 0
