"""Counts, each with its moment. `counts` is a JSON object of counter names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from teamrecall.state.tables import Record, ledger

_ROWS_AT_ONCE = 20_000


class Entry(NamedTuple):
    at: float
    project: str
    private_to: str
    phase: str
    counts: str


def add(connection: Connection, entries: Sequence[Entry]) -> None:
    connection.execute(insert(ledger), [entry._asdict() for entry in entries])


def between(connection: Connection, since: float, before: float) -> Sequence[Record]:
    return connection.execute(select(ledger).where(ledger.c.at >= since, ledger.c.at < before)).all()


def in_batches(connection: Connection) -> Iterator[Sequence[Record]]:
    return connection.execute(select(ledger)).partitions(_ROWS_AT_ONCE)
