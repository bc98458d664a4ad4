"""The team's own test questions, each with the memory that should answer it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from teamrecall.state.tables import Record, questions


def put(connection: Connection, question: dict[str, str], **outcome: Any) -> None:
    """Replaces an equal question."""
    connection.execute(delete(questions).filter_by(**question))
    connection.execute(insert(questions).values(question | outcome))


def list_all(connection: Connection) -> Sequence[Record]:
    """Those that are missed come first."""
    return connection.execute(select(questions).order_by(questions.c.in_top3, questions.c.id.desc())).all()


def record(connection: Connection, question_id: int, asked: float, in_top3: bool) -> None:
    connection.execute(update(questions).filter_by(id=question_id).values(asked=asked, in_top3=in_top3))


def remove(connection: Connection, question_id: int) -> None:
    connection.execute(delete(questions).filter_by(id=question_id))
