"""People, and their accounts at the company's provider. A person is read together with their account, if any."""

import secrets
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from teamrecall.language.scripts import fold
from teamrecall.state.tables import Record, accounts, addresses, people

_ALL = select(people, accounts).join(accounts, accounts.c.person_id == people.c.id, isouter=True)
_BY_ID = _ALL.where(people.c.id == bindparam("id"))
_BY_KEY = _ALL.where(people.c.key == bindparam("key"))


def add(connection: Connection, name: str, now: float) -> str:
    person_id = secrets.token_hex(8)
    connection.execute(insert(people).values(id=person_id, name=name, key=fold(name), created=now, is_admin=False))
    return person_id


def get(connection: Connection, person_id: str) -> Record:
    return connection.execute(_BY_ID, {"id": person_id}).one()


def named(connection: Connection, name: str) -> Record | None:
    return connection.execute(_BY_KEY, {"key": fold(name)}).first()


def with_account(connection: Connection, issuer: str, subject: str) -> Record | None:
    return connection.execute(_ALL.where(accounts.c.issuer == issuer, accounts.c.subject == subject)).first()


def list_all(connection: Connection) -> Sequence[Record]:
    return connection.execute(_ALL.order_by(people.c.key)).all()


def exist(connection: Connection) -> bool:
    return connection.scalar(select(people.c.id).limit(1)) is not None


def due_for_a_check(connection: Connection, issuer: str, before: float) -> Sequence[Record]:
    due = _ALL.where(accounts.c.issuer == issuer, accounts.c.refresh_token.is_not(None), accounts.c.checked <= before)
    return connection.execute(due.order_by(accounts.c.checked)).all()


def first_holders(connection: Connection, of: Collection[str]) -> Sequence[str]:
    """The ids of the people who had these addresses first."""
    return connection.scalars(select(addresses.c.person_id).where(addresses.c.address.in_(of))).all() if of else ()


def claim_address(connection: Connection, address: str, person_id: str) -> None:
    if not first_holders(connection, [address]):
        connection.execute(insert(addresses).values(address=address, person_id=person_id))


def hand_over_addresses(connection: Connection, old: str, new: str) -> None:
    connection.execute(update(addresses).filter_by(person_id=old).values(person_id=new))


def change(connection: Connection, person_id: str, **values: Any) -> None:
    connection.execute(update(people).filter_by(id=person_id).values(values))


def remove(connection: Connection, person_id: str) -> None:
    connection.execute(delete(people).filter_by(id=person_id))


def add_account(connection: Connection, **row: Any) -> None:
    connection.execute(insert(accounts), row)


def change_account(connection: Connection, of: str, **values: Any) -> None:
    connection.execute(update(accounts).filter_by(person_id=of).values(values))


def remove_account(connection: Connection, of: str) -> None:
    connection.execute(delete(accounts).filter_by(person_id=of))
