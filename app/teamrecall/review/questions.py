"""The team's own questions: a query and the memory that a person wanted, asked again every day."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from teamrecall.index.index import Index
from teamrecall.index.view import View
from teamrecall.memory.aliases import Aliases
from teamrecall.memory.caller import OPERATOR, Caller, reading_as
from teamrecall.memory.model import Metadata
from teamrecall.metrics.ledger import Account
from teamrecall.recall.freshness import standings
from teamrecall.recall.service import Recaller
from teamrecall.recall.shapes import RecallRequest
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.state import aliases, questions
from teamrecall_shared.redaction import redact

_DAY = 86400


class Question(NamedTuple):
    id: int
    query: str
    wanted: Metadata
    in_top3: bool


@dataclass
class Questions:
    state: Database
    index: Index
    recaller: Recaller
    clock: Clock

    def mark(self, request: RecallRequest, memory_id: str, caller: Caller) -> None:
        caller.require("write")
        request = RecallRequest(query=redact(request.query)[0], project=redact(request.project or "")[0] or None)
        with self.index.view(caller) as view:
            wanted = view.get(memory_id)
            in_top3 = self._is_found(view, request, wanted)
        account = Account.of(wanted.place)
        question = questions.Question(
            query=request.query,
            memory_id=wanted.id,
            filters=json.dumps({"project": request.project}),
            project=account.project,
            private_to=account.private_to,
            asked=self.clock.now().timestamp(),
            in_top3=in_top3,
        )
        with self.state.write() as connection:
            questions.put(connection, question)

    def listed(self, caller: Caller) -> list[Question]:
        """Those that are missed come first."""
        with self.state.read() as connection, self.index.view(caller) as view:
            rows = [row for row in questions.list_all(connection) if caller.may_see(row.project, row.private_to)]
            wanted = view.with_ids(row.memory_id for row in rows)
        return [
            Question(row.id, row.query, wanted[row.memory_id], row.in_top3) for row in rows if row.memory_id in wanted
        ]

    def forget(self, question_id: int, caller: Caller) -> None:
        caller.require("write")
        if question_id in [question.id for question in self.listed(caller)]:
            with self.state.write() as connection:
                questions.remove(connection, question_id)

    def ask_again(self) -> None:
        """Those not asked for a day. One whose memory was deleted has no answer any more, and is dropped."""
        now = self.clock.now().timestamp()
        with self.state.read() as connection:
            due = [row for row in questions.list_all(connection) if row.asked <= now - _DAY]
            former_names = Aliases(aliases.load(connection))
        for row in due:
            request = RecallRequest(query=row.query, **json.loads(row.filters))
            with self.index.view(OPERATOR) as view:
                found = view.with_ids([row.memory_id]).get(row.memory_id)
            with self.index.view(reading_as(found.place.private_to if found else None, former_names)) as view:
                wanted = view.with_ids([row.memory_id]).get(row.memory_id)
                in_top3 = bool(wanted and self._is_found(view, request, wanted))
            with self.state.write() as connection:
                if wanted:
                    questions.record(connection, row.id, now, in_top3)
                else:
                    questions.remove(connection, row.id)

    def _is_found(self, view: View, request: RecallRequest, wanted: Metadata) -> bool:
        """What has superseded the wanted memory counts as well."""
        answer = standings(view, [wanted])[wanted.id].successor or wanted
        return answer.id in [hit.id for hit in self.recaller.recall(request, view.caller, logged=False).hits]
