"""People, and their accounts at the company's provider. A person is read together with their account, if any."""

import secrets
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypedDict, Unpack

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from teamrecall.language.scripts import fold
from teamrecall.state.statements import as_record, as_records
from teamrecall.state.tables import accounts, addresses, people

_ALL = select(people, accounts).join(accounts, accounts.c.person_id == people.c.id, isouter=True)
_BY_ID = _ALL.where(people.c.id == bindparam("id"))
_BY_KEY = _ALL.where(people.c.key == bindparam("key"))


class PersonRow(NamedTuple):
    """The fields from `issuer` on are of their account, and None without one."""

    id: str
    name: str
    key: str
    created: float
    is_admin: bool
    removed: float | None
    removed_by: str | None
    issuer: str | None
    subject: str | None
    person_id: str | None
    address: str | None
    groups: str | None
    refresh_token: str | None
    confirmed: float | None
    checked: float | None
    has_lapsed: bool | None
    joined_by: str | None


class PersonChange(TypedDict, total=False):
    name: str
    key: str
    is_admin: bool
    removed: float | None
    removed_by: str | None


class AccountChange(TypedDict, total=False):
    person_id: str
    address: str
    groups: str
    refresh_token: str | None
    confirmed: float
    checked: float
    has_lapsed: bool
    joined_by: str


def add(connection: Connection, name: str, now: float) -> str:
    person_id = secrets.token_hex(8)
    connection.execute(insert(people).values(id=person_id, name=name, key=fold(name), created=now, is_admin=False))
    return person_id


def get(connection: Connection, person_id: str) -> PersonRow:
    return PersonRow(**connection.execute(_BY_ID, {"id": person_id}).one()._asdict())


def named(connection: Connection, name: str) -> PersonRow | None:
    return as_record(PersonRow, connection.execute(_BY_KEY, {"key": fold(name)}))


def with_account(connection: Connection, issuer: str, subject: str) -> PersonRow | None:
    return as_record(
        PersonRow, connection.execute(_ALL.where(accounts.c.issuer == issuer, accounts.c.subject == subject))
    )


def list_all(connection: Connection) -> list[PersonRow]:
    return as_records(PersonRow, connection.execute(_ALL.order_by(people.c.key)))


def exist(connection: Connection) -> bool:
    return connection.scalar(select(people.c.id).limit(1)) is not None


def due_for_a_check(connection: Connection, issuer: str, before: float) -> list[PersonRow]:
    due = _ALL.where(accounts.c.issuer == issuer, accounts.c.refresh_token.is_not(None), accounts.c.checked <= before)
    return as_records(PersonRow, connection.execute(due.order_by(accounts.c.checked)))


def first_holders(connection: Connection, of: Collection[str]) -> Sequence[str]:
    """The ids of the people who had these addresses first."""
    return connection.scalars(select(addresses.c.person_id).where(addresses.c.address.in_(of))).all() if of else ()


def claim_address(connection: Connection, address: str, person_id: str) -> None:
    if not first_holders(connection, [address]):
        connection.execute(insert(addresses).values(address=address, person_id=person_id))


def hand_over_addresses(connection: Connection, old: str, new: str) -> None:
    connection.execute(update(addresses).filter_by(person_id=old).values(person_id=new))


def change(connection: Connection, person_id: str, **values: Unpack[PersonChange]) -> None:
    connection.execute(update(people).filter_by(id=person_id).values(**values))


def remove(connection: Connection, person_id: str) -> None:
    connection.execute(delete(people).filter_by(id=person_id))


def add_account(connection: Connection, person_id: str, issuer: str, subject: str) -> None:
    """One that the provider has yet to confirm."""
    blank = {"address": "", "groups": "[]", "confirmed": 0, "checked": 0, "has_lapsed": False}
    connection.execute(insert(accounts).values(person_id=person_id, issuer=issuer, subject=subject, **blank))


def change_account(connection: Connection, of: str, **values: Unpack[AccountChange]) -> None:
    connection.execute(update(accounts).filter_by(person_id=of).values(**values))


def remove_account(connection: Connection, of: str) -> None:
    connection.execute(delete(accounts).filter_by(person_id=of))
