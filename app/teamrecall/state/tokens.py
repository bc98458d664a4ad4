"""Access tokens, each known by its digest."""

from typing import NamedTuple, TypedDict, Unpack

from sqlalchemy import Connection, bindparam, insert, select, update

from teamrecall.state.statements import as_record, as_records
from teamrecall.state.tables import tokens

_BY_DIGEST = select(tokens).where(tokens.c.digest == bindparam("digest"))
_BY_ID = select(tokens).where(tokens.c.id == bindparam("id"))
_ANY = select(tokens.c.id).limit(1)


class Token(NamedTuple):
    digest: str
    owner: str
    scopes: str
    projects: str | None
    notebook: str | None
    created: float
    expires: float | None
    issued_by: str | None
    label: str | None
    revoked: float | None = None
    minute_began: float | None = None
    requests: int | None = None
    id: int = 0  # the database gives it


class TokenChange(TypedDict, total=False):
    owner: str
    projects: str
    issued_by: str
    revoked: float


def add(connection: Connection, token: Token) -> None:
    connection.execute(insert(tokens), {name: value for name, value in token._asdict().items() if name != "id"})


def exist(connection: Connection) -> bool:
    """Revoked ones count."""
    return connection.scalar(_ANY) is not None


def find(connection: Connection, digest: str) -> Token | None:
    return as_record(Token, connection.execute(_BY_DIGEST, {"digest": digest}))


def list_all(connection: Connection) -> list[Token]:
    return as_records(Token, connection.execute(select(tokens).order_by(tokens.c.id)))


def change(connection: Connection, token_id: int, **values: Unpack[TokenChange]) -> None:
    connection.execute(update(tokens).filter_by(id=token_id).values(**values))


def get(connection: Connection, token_id: int) -> Token | None:
    return as_record(Token, connection.execute(_BY_ID, {"id": token_id}))
