"""Every recall: who asked, what they asked, and which memories came back."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, and_, insert, select, update

from teamrecall.state.statements import as_record, as_records
from teamrecall.state.tables import Record, recalls

_ADD = insert(recalls)


class Recall(NamedTuple):
    id: str
    at: float
    project: str
    private_to: str
    phase: str
    work_unit: str
    caller: str
    session: str
    origin: str
    style: str
    moment: str
    query: str | None
    topic: str | None
    hits: str
    offered: str | None
    paths: str | None
    is_gap: bool
    verdict: str | None = None
    dismissal: str | None = None


def add(connection: Connection, recall: Recall) -> None:
    connection.execute(_ADD, recall._asdict())


def find(connection: Connection, recall_id: str) -> Recall | None:
    return as_record(Recall, connection.execute(select(recalls).filter_by(id=recall_id)))


def with_ids(connection: Connection, ids: Iterable[str]) -> list[Recall]:
    return as_records(Recall, connection.execute(select(recalls).where(recalls.c.id.in_(ids))))


def earlier_in_session(connection: Connection, recall: Recall, most: int) -> list[Recall]:
    """The same caller's, without tries on the dashboard. The latest come first."""
    statement = (
        select(recalls)
        .filter_by(session=recall.session, caller=recall.caller, moment="")
        .where(recalls.c.at <= recall.at, recalls.c.id != recall.id, recalls.c.origin != "person")
        .order_by(recalls.c.at.desc())
        .limit(most)
    )
    return as_records(Recall, connection.execute(statement))


def open_reminder(connection: Connection, caller: str, since: float) -> Recall | None:
    """One that no save has followed yet."""
    statement = select(recalls).filter_by(is_gap=False, moment="reminder", caller=caller, verdict=None)
    return as_record(Recall, connection.execute(statement.where(recalls.c.at >= since).order_by(recalls.c.at.desc())))


def set_verdict(connection: Connection, recall_id: str, verdict: str) -> None:
    connection.execute(update(recalls).filter_by(id=recall_id).values(verdict=verdict))


def latest_gaps(connection: Connection, most: int) -> list[Recall]:
    return as_records(
        Recall, connection.execute(select(recalls).filter_by(is_gap=True).order_by(recalls.c.at.desc()).limit(most))
    )


def close_gaps(connection: Connection, ids: Iterable[str], dismissal: str | None = None) -> int:
    """Returns how many were open."""
    statement = update(recalls).where(recalls.c.id.in_(ids)).filter_by(is_gap=True)
    return connection.execute(statement.values(is_gap=False, dismissal=dismissal)).rowcount


def reopen_gaps(connection: Connection, dismissal: str) -> int:
    statement = update(recalls).filter_by(dismissal=dismissal).where(recalls.c.topic.is_not(None))
    return connection.execute(
        statement.where(recalls.c.query.is_not(None)).values(is_gap=True, dismissal=None)
    ).rowcount


def realms_of_agents(connection: Connection, most: int) -> Sequence[Record]:
    """The project and private_to of some requests that came from an agent or its hook."""
    statement = select(recalls.c.project, recalls.c.private_to).where(recalls.c.origin != "person").limit(most)
    return connection.execute(select(statement.subquery()).distinct()).all()


def erase_queries(connection: Connection) -> None:
    has_query = and_(recalls.c.topic.is_not(None), recalls.c.query.is_not(None))
    connection.execute(update(recalls).where(has_query).values(query=None, paths=None, is_gap=False))


def erase_text_before(connection: Connection, moment: float) -> None:
    """Both the query and the digests of its terms."""
    is_due = and_(recalls.c.topic.is_not(None), recalls.c.at < moment)
    connection.execute(update(recalls).where(is_due).values(query=None, paths=None, topic=None, is_gap=False))


def with_text(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(recalls.c.id, recalls.c.query).where(recalls.c.topic.is_not(None))).all()


def erase_text_of(connection: Connection, ids: Iterable[str]) -> None:
    for recall_id in ids:
        connection.execute(
            update(recalls).filter_by(id=recall_id).values(query=None, paths=None, topic=None, is_gap=False)
        )
