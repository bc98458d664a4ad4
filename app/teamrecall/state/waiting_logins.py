"""Machines that wait for their person to approve a login."""

from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from teamrecall.state.tables import Record, waiting_logins


def add(connection: Connection, **row: Any) -> None:
    connection.execute(insert(waiting_logins), row)


def find(connection: Connection, now: float, **matching: str) -> Record | None:
    return connection.execute(
        select(waiting_logins).filter_by(**matching).where(waiting_logins.c.expires > now)
    ).first()


def count(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(waiting_logins)) or 0


def remove(connection: Connection, user_code: str) -> None:
    connection.execute(delete(waiting_logins).filter_by(user_code=user_code))


def remove_expired(connection: Connection, now: float) -> None:
    connection.execute(delete(waiting_logins).where(waiting_logins.c.expires <= now))
