"""Pairs of memories that a save was told disagree."""

import json
from collections.abc import Sequence

from sqlalchemy import Connection, select

from teamrecall.state.statements import upsert
from teamrecall.state.tables import Record, disagreements


def put(connection: Connection, ours: str, theirs: str, at: float, sentences: tuple[str, str]) -> None:
    values = {"at": at, "sentences": json.dumps(sentences, ensure_ascii=False)}
    upsert(connection, disagreements, {"ours": ours, "theirs": theirs}, values)


def latest(connection: Connection, most: int) -> Sequence[Record]:
    return connection.execute(select(disagreements).order_by(disagreements.c.at.desc()).limit(most)).all()
