"""Signed-in browsers, machines and apps, with their access tokens. One that ends is deleted."""

from typing import NamedTuple, TypedDict, Unpack

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select, update

from teamrecall.state.statements import as_record, as_records
from teamrecall.state.tables import access_tokens, sign_ins

_BY_DIGEST = select(sign_ins).where(sign_ins.c.digest == bindparam("digest"))
_BY_ACCESS_TOKEN = (
    select(sign_ins, access_tokens.c.scopes.label("token_scopes"), access_tokens.c.expires.label("token_expires"))
    .join(access_tokens, access_tokens.c.sign_in_id == sign_ins.c.id)
    .where(access_tokens.c.digest == bindparam("digest"))
)
_ACCESS_TOKENS_KEPT = 5  # of one sign-in; a request may still be under way with an earlier one


class SignIn(NamedTuple):
    id: str
    digest: str
    kind: str
    person_id: str
    token_id: int | None
    label: str
    scopes: str
    created: float
    expires: float
    client_id: str | None = None
    request: str | None = None
    next_secret: str | None = None
    last_exchange: str | None = None
    minute_began: float | None = None
    requests: int | None = None


class AccessToken(NamedTuple):
    sign_in: SignIn
    scopes: str
    expires: float


class _Matching(TypedDict, total=False):
    id: str
    digest: str
    kind: str
    person_id: str
    token_id: int | None


def add(connection: Connection, sign_in: SignIn) -> None:
    connection.execute(insert(sign_ins), sign_in._asdict())


def find(connection: Connection, digest: str) -> SignIn | None:
    return as_record(SignIn, connection.execute(_BY_DIGEST, {"digest": digest}))


def find_access_token(connection: Connection, digest: str) -> AccessToken | None:
    if not (row := connection.execute(_BY_ACCESS_TOKEN, {"digest": digest}).first()):
        return None
    values = row._asdict()
    scopes, expires = values.pop("token_scopes"), values.pop("token_expires")
    return AccessToken(SignIn(**values), scopes, expires)


def of_person(connection: Connection, person_id: str) -> list[SignIn]:
    """The newest first."""
    return as_records(
        SignIn, connection.execute(select(sign_ins).filter_by(person_id=person_id).order_by(sign_ins.c.created.desc()))
    )


def list_all(connection: Connection) -> list[SignIn]:
    return as_records(SignIn, connection.execute(select(sign_ins)))


def renew(connection: Connection, sign_in_id: str, next_secret: str, last_exchange: str | None, expires: float) -> None:
    statement = update(sign_ins).filter_by(id=sign_in_id)
    connection.execute(statement.values(next_secret=next_secret, last_exchange=last_exchange, expires=expires))


def hand_over(connection: Connection, old: str, new: str) -> None:
    connection.execute(update(sign_ins).filter_by(person_id=old).values(person_id=new))


def end(connection: Connection, **matching: Unpack[_Matching]) -> int:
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
