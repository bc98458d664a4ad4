"""Signed-in browsers, machines and apps, with their access tokens. One that ends is deleted."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select, update

from teamrecall.state.tables import Record, access_tokens, sign_ins

_BY_DIGEST = select(sign_ins).where(sign_ins.c.digest == bindparam("digest"))
_BY_ACCESS_TOKEN = (
    select(sign_ins, access_tokens.c.scopes.label("token_scopes"), access_tokens.c.expires.label("token_expires"))
    .join(access_tokens, access_tokens.c.sign_in_id == sign_ins.c.id)
    .where(access_tokens.c.digest == bindparam("digest"))
)
_ACCESS_TOKENS_KEPT = 5  # of one sign-in; a request may still be under way with an earlier one


def add(connection: Connection, **row: Any) -> None:
    connection.execute(insert(sign_ins), row)


def find(connection: Connection, digest: str) -> Record | None:
    return connection.execute(_BY_DIGEST, {"digest": digest}).first()


def find_by_access_token(connection: Connection, digest: str) -> Record | None:
    return connection.execute(_BY_ACCESS_TOKEN, {"digest": digest}).first()


def of_person(connection: Connection, person_id: str) -> Sequence[Record]:
    """The newest first."""
    return connection.execute(select(sign_ins).filter_by(person_id=person_id).order_by(sign_ins.c.created.desc())).all()


def list_all(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(sign_ins)).all()


def change(connection: Connection, sign_in_id: str, **values: Any) -> None:
    connection.execute(update(sign_ins).filter_by(id=sign_in_id).values(values))


def hand_over(connection: Connection, old: str, new: str) -> None:
    connection.execute(update(sign_ins).filter_by(person_id=old).values(person_id=new))


def end(connection: Connection, **matching: Any) -> int:
    """Returns how many."""
    return _end_where(connection, *(sign_ins.c[name] == value for name, value in matching.items()))


def end_expired(connection: Connection, now: float) -> None:
    _end_where(connection, sign_ins.c.expires < now)


def _end_where(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    ending = select(sign_ins.c.id).where(*conditions)
    connection.execute(delete(access_tokens).where(access_tokens.c.sign_in_id.in_(ending)))
    return connection.execute(delete(sign_ins).where(*conditions)).rowcount


def add_access_token(connection: Connection, sign_in_id: str, digest: str, scopes: str, expires: float) -> None:
    own = access_tokens.c.sign_in_id == sign_in_id
    number = (connection.scalar(select(func.max(access_tokens.c.number)).where(own)) or 0) + 1
    connection.execute(delete(access_tokens).where(own, access_tokens.c.number <= number - _ACCESS_TOKENS_KEPT))
    row = {"digest": digest, "sign_in_id": sign_in_id, "scopes": scopes, "number": number, "expires": expires}
    connection.execute(insert(access_tokens), row)
