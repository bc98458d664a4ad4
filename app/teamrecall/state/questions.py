"""The team's own test questions, each with the memory that should answer it."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from teamrecall.state.statements import as_records
from teamrecall.state.tables import questions


class Question(NamedTuple):
    query: str
    memory_id: str
    filters: str
    project: str
    private_to: str
    asked: float
    in_top3: bool
    id: int = 0  # the database gives it


def put(connection: Connection, question: Question) -> None:
    """Replaces an equal question."""
    same = {name: getattr(question, name) for name in ("query", "memory_id", "filters", "project", "private_to")}
    connection.execute(delete(questions).filter_by(**same))
    connection.execute(insert(questions).values(**same, asked=question.asked, in_top3=question.in_top3))


def list_all(connection: Connection) -> list[Question]:
    """Those that are missed come first."""
    return as_records(
        Question, connection.execute(select(questions).order_by(questions.c.in_top3, questions.c.id.desc()))
    )


def record(connection: Connection, question_id: int, asked: float, in_top3: bool) -> None:
    connection.execute(update(questions).filter_by(id=question_id).values(asked=asked, in_top3=in_top3))


def remove(connection: Connection, question_id: int) -> None:
    connection.execute(delete(questions).filter_by(id=question_id))
