"""The team's own questions: a query and the memory that a person wanted, asked again every day."""

import json
from typing import NamedTuple

from sqlalchemy import delete, insert, select, update

from teamrecall.index.view import View
from teamrecall.language.redaction import redact
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Card
from teamrecall.metrics.ledger import Account
from teamrecall.recall.freshness import standings
from teamrecall.recall.service import Recaller
from teamrecall.recall.shapes import RecallRequest
from teamrecall.state import questions

_DAY = 86400


class Question(NamedTuple):
    id: int
    query: str
    wanted: Card
    in_top3: bool


def _is_found(recaller: Recaller, view: View, request: RecallRequest, wanted: Card) -> bool:
    """What has superseded the wanted memory counts as well."""
    answer = standings(view, [wanted])[wanted.id].successor or wanted
    return answer.id in [hit.id for hit in recaller.recall(request, view.caller, logged=False).hits]


def mark(recaller: Recaller, request: RecallRequest, memory_id: str, caller: Caller) -> None:
    caller.require("write")
    request = RecallRequest(query=redact(request.query)[0], project=redact(request.project or "")[0] or None)
    with recaller.index.view(caller) as view:
        wanted = view.card(memory_id)
        in_top3 = _is_found(recaller, view, request, wanted)
    project, private_to, _ = Account.of(wanted.place)
    same = {
        "query": request.query,
        "filters": json.dumps({"project": request.project}),
        "project": project,
        "private_to": private_to,
    }
    with recaller.events.state.write() as connection:
        connection.execute(delete(questions).filter_by(**same))
        connection.execute(
            insert(questions).values(
                **same, memory_id=wanted.id, asked=recaller.clock.now().timestamp(), in_top3=in_top3
            )
        )


def listed(recaller: Recaller, caller: Caller) -> list[Question]:
    """Those that are missed come first."""
    with recaller.events.state.read() as connection, recaller.index.view(caller) as view:
        rows = connection.execute(select(questions).order_by(questions.c.in_top3, questions.c.id.desc())).all()
        cards = view.with_ids(row.memory_id for row in rows)
    return [Question(row.id, row.query, cards[row.memory_id], row.in_top3) for row in rows if row.memory_id in cards]


def forget(recaller: Recaller, question_id: int, caller: Caller) -> None:
    caller.require("write")
    if question_id in [question.id for question in listed(recaller, caller)]:
        with recaller.events.state.write() as connection:
            connection.execute(delete(questions).filter_by(id=question_id))


def ask_again(recaller: Recaller) -> None:
    """Those not asked for a day. One whose memory was deleted has no answer any more, and is dropped."""
    state, now = recaller.events.state, recaller.clock.now().timestamp()
    with state.read() as connection:
        due = connection.execute(select(questions).where(questions.c.asked <= now - _DAY)).all()
    for row in due:
        with recaller.index.view(Caller(row.private_to or None)) as view:
            wanted = view.with_ids([row.memory_id]).get(row.memory_id)
            request = RecallRequest(query=row.query, **json.loads(row.filters))
            outcome = wanted and {"asked": now, "in_top3": _is_found(recaller, view, request, wanted)}
        with state.write() as connection:
            connection.execute(
                (update(questions).values(outcome) if outcome else delete(questions)).filter_by(id=row.id)
            )
