"""What became of each save that had an idempotency key."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, select, update

from teamrecall.state.statements import upsert
from teamrecall.state.tables import Record, receipts


def find(connection: Connection, owner: str, key: str) -> Record | None:
    return connection.execute(select(receipts).filter_by(owner=owner, key=key)).first()


def put(connection: Connection, owner: str, key: str, **values: Any) -> None:
    upsert(connection, receipts, {"owner": owner, "key": key}, values)


def remove_before(connection: Connection, moment: float) -> None:
    connection.execute(delete(receipts).where(receipts.c.at < moment))


def rename_owner(connection: Connection, old: str, new: str) -> None:
    taken = connection.scalars(select(receipts.c["key"]).filter_by(owner=new)).all()
    for key in set(connection.scalars(select(receipts.c["key"]).filter_by(owner=old))).difference(taken):
        connection.execute(update(receipts).filter_by(owner=old, key=key).values(owner=new))


def mentioning(connection: Connection, memory_id: str) -> Sequence[Record]:
    return connection.execute(select(receipts).where(receipts.c.reply.contains(memory_id, autoescape=True))).all()
