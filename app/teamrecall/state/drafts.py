"""Each proposal from a conversation, and what became of it. Of its words, only digests are kept."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Connection, func, insert, select, update

from teamrecall.state.tables import Record, drafts

Outcome = Literal["waiting", "shared", "automatic", "discarded", "expired", "known"]
_LATEST = 3000  # of one person's, that are compared


class Proposed(NamedTuple):
    memory_id: str
    at: float
    project: str
    private_to: str
    outcome: Outcome
    conversation: str
    is_by_person: bool
    quote: str
    specifics: str
    terms: str


def add(connection: Connection, proposed: Proposed) -> None:
    connection.execute(insert(drafts), proposed._asdict())


def of_owner(connection: Connection, owner: str) -> list[Proposed]:
    statement = select(drafts).filter_by(private_to=owner).order_by(drafts.c.at.desc()).limit(_LATEST)
    return [Proposed(*row) for row in connection.execute(statement)]


def set_outcome(connection: Connection, memory_id: str, outcome: Outcome) -> None:
    connection.execute(update(drafts).filter_by(memory_id=memory_id).values(outcome=outcome))


def forget_wording(connection: Connection, memory_id: str) -> None:
    connection.execute(update(drafts).filter_by(memory_id=memory_id).values(quote="", specifics="", terms=""))


def counts(connection: Connection, since: float, before: float) -> Sequence[Record]:
    """Rows of project, outcome and how many."""
    group = (drafts.c.project, drafts.c.outcome)
    statement = select(*group, func.count()).where(drafts.c.at >= since, drafts.c.at < before)
    return connection.execute(statement.group_by(*group)).all()
