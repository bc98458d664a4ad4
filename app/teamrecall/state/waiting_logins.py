"""Machines that wait for their person to approve a login."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from teamrecall.state.statements import as_record
from teamrecall.state.tables import waiting_logins


class WaitingLogin(NamedTuple):
    user_code: str
    digest: str
    next_secret: str
    label: str
    expires: float


def add(connection: Connection, login: WaitingLogin) -> None:
    connection.execute(insert(waiting_logins), login._asdict())


def find(connection: Connection, now: float, **matching: str) -> WaitingLogin | None:
    return as_record(
        WaitingLogin,
        connection.execute(select(waiting_logins).filter_by(**matching).where(waiting_logins.c.expires > now)),
    )


def count(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(waiting_logins)) or 0


def remove(connection: Connection, user_code: str) -> None:
    connection.execute(delete(waiting_logins).filter_by(user_code=user_code))


def remove_expired(connection: Connection, now: float) -> None:
    connection.execute(delete(waiting_logins).where(waiting_logins.c.expires <= now))
