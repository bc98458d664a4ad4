"""Pairs of memories that a save was told disagree, and, without sentences, those that a reader was warned of."""

import json
from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select, update

from teamrecall.state.statements import upsert
from teamrecall.state.tables import Record, disagreements


def put(connection: Connection, ours: str, theirs: str, at: float, sentences: tuple[str, str]) -> None:
    values = {"at": at, "sentences": json.dumps(sentences, ensure_ascii=False)}
    upsert(connection, disagreements, {"ours": ours, "theirs": theirs}, values)


def note_warning(connection: Connection, newer: str, older: str, at: float) -> None:
    if not connection.execute(update(disagreements).filter_by(ours=newer, theirs=older).values(at=at)).rowcount:
        connection.execute(insert(disagreements), {"ours": newer, "theirs": older, "at": at, "sentences": ""})


def latest(connection: Connection, most: int) -> Sequence[Record]:
    return connection.execute(select(disagreements).order_by(disagreements.c.at.desc()).limit(most)).all()


def of_memory(connection: Connection, memory_id: str) -> Sequence[Record]:
    is_either = (disagreements.c.ours == memory_id) | (disagreements.c.theirs == memory_id)
    return connection.execute(select(disagreements).where(is_either)).all()


def remove_of(connection: Connection, memory_id: str) -> None:
    connection.execute(
        delete(disagreements).where((disagreements.c.ours == memory_id) | (disagreements.c.theirs == memory_id))
    )
