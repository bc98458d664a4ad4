"""Access tokens, each known by its digest."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from teamrecall.state.tables import Record, tokens

_BY_DIGEST = select(tokens).where(tokens.c.digest == bindparam("digest"))
_BY_ID = select(tokens).where(tokens.c.id == bindparam("id"))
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


def get(connection: Connection, token_id: int) -> Record | None:
    return connection.execute(_BY_ID, {"id": token_id}).first()
