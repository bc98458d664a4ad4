"""What became of each save that had an idempotency key."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from teamrecall.state.statements import as_record, as_records, upsert
from teamrecall.state.tables import receipts


class Receipt(NamedTuple):
    owner: str
    key: str
    at: float
    body: str
    reply: str
    is_written: bool


def find(connection: Connection, owner: str, key: str) -> Receipt | None:
    return as_record(Receipt, connection.execute(select(receipts).filter_by(owner=owner, key=key)))


def put(connection: Connection, receipt: Receipt) -> None:
    upsert(connection, receipts, {"owner": receipt.owner, "key": receipt.key}, receipt._asdict())


def remove_before(connection: Connection, moment: float) -> None:
    connection.execute(delete(receipts).where(receipts.c.at < moment))


def rename_owner(connection: Connection, old: str, new: str) -> None:
    taken = connection.scalars(select(receipts.c["key"]).filter_by(owner=new)).all()
    for key in set(connection.scalars(select(receipts.c["key"]).filter_by(owner=old))).difference(taken):
        connection.execute(update(receipts).filter_by(owner=old, key=key).values(owner=new))


def mentioning(connection: Connection, memory_id: str) -> list[Receipt]:
    return as_records(
        Receipt, connection.execute(select(receipts).where(receipts.c.reply.contains(memory_id, autoescape=True)))
    )
