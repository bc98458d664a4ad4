"""What opening a memory, or giving feedback on it, counts for."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, delete

from teamrecall import state
from teamrecall.database import Database
from teamrecall.errors import NotFound
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Card
from teamrecall.memory.place import SHARED
from teamrecall.metrics.ledger import Account, Entries

_EARLIER_RECALLS = 10  # of a session, that are looked at for the same question


def direction(reader: str, reader_work_unit: str, card: Card, leads: frozenset[str]) -> str:
    author, work_unit = card.place.keys[2:4]
    if not reader or author == SHARED:
        return "unknown"
    if reader == author:
        return "own"
    if (reader in leads) != (author in leads):
        return "vertical"
    if not (reader_work_unit and work_unit):
        return "unknown"
    return "horizontal" if reader_work_unit == work_unit else "diagonal"


@dataclass(frozen=True)
class Used:
    at: datetime
    kind: str  # opened, or a verdict
    card: Card
    caller: Caller
    recall_id: str
    session: str
    leads: frozenset[str]
    mean_the_same: Callable[[str, str], bool]

    def __call__(self, connection: Connection, entries: Entries) -> None:
        at, card, account = self.at.timestamp(), self.card, Account.of(self.card.place)
        recall = connection.exec_driver_sql("SELECT * FROM recalls WHERE id = ?", (self.recall_id,)).first()
        is_own = recall and self.caller.is_(recall.caller)
        if recall and self.caller.token_id and not (is_own or self.caller.may_see(recall.project, recall.private_to)):
            recall = None
        if self.recall_id and not recall and self.kind != "opened":
            raise NotFound("no recall has this `recall_id`; give the one from the recall's reply")
        if self.kind == "outdated":
            connection.exec_driver_sql("INSERT OR REPLACE INTO flags VALUES (?, ?, ?)", (card.id, card.version, at))
        if recall and recall.origin == "person":
            return
        query = "SELECT memory_id, kind, is_reuse FROM uses WHERE recall_id = ?"
        earlier = connection.exec_driver_sql(query, (recall.id,)).all() if recall else []
        if any((use.memory_id, use.kind) == (card.id, self.kind) for use in earlier):
            return
        reused = {use.memory_id for use in earlier if use.is_reuse}
        is_reuse = self.kind in ("opened", "used") and card.id not in reused
        reader = fold(self.caller.name or "") or (recall.caller if recall else "")
        connection.exec_driver_sql(
            "INSERT INTO uses VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (at, *account[:2], card.id, self.kind, recall.id if recall else "", reader, is_reuse),
        )
        entries.add(at, account, opened=self.kind == "opened", used=self.kind == "used")
        if not is_reuse:
            return
        entries.add(
            at, account, reuses=1, **{direction(reader, recall.work_unit if recall else "", card, self.leads): 1}
        )
        connection.exec_driver_sql(
            "UPDATE saves SET first_reuse = ?"
            " WHERE memory_id = ? AND first_reuse IS NULL AND (session = '' OR session != ?)",
            (at, card.id, recall.session if recall else self.session),
        )
        if recall and not reused:
            self._learn_what_was_wanted(connection, entries, recall)

    def _learn_what_was_wanted(self, connection: Connection, entries: Entries, recall: Row[Any]) -> None:
        hits = json.loads(recall.hits)
        if recall.style and hits:
            entries.add(
                recall.at, Account(recall.project, recall.private_to, recall.phase), **{f"{recall.style}_reused": 1}
            )
        self._judge(connection, entries, recall, self.card.id in hits[:3])
        if not recall.session:
            return
        before = connection.exec_driver_sql(
            "SELECT * FROM recalls WHERE session = ?1 AND caller = ?2 AND at <= ?3 AND origin != 'person'"
            " AND rowid < (SELECT rowid FROM recalls WHERE id = ?4) ORDER BY at DESC LIMIT ?5",
            (recall.session, recall.caller, recall.at, recall.id, _EARLIER_RECALLS),
        )
        for other in before.all():
            if other.verdict is None and self.card.id not in json.loads(other.hits) and self._alike(recall, other):
                self._judge(connection, entries, other, False)

    def _alike(self, one: Row[Any], other: Row[Any]) -> bool:
        ours, theirs = set((one.topic or "").split()), set((other.topic or "").split())
        if ours & theirs and 2 * len(ours & theirs) >= min(len(ours), len(theirs)):
            return True
        return bool(one.query and other.query and self.mean_the_same(one.query, other.query))

    def _judge(self, connection: Connection, entries: Entries, recall: Row[Any], in_top3: bool) -> None:
        """A recall's own first reuse overrules a miss that was inferred from a later recall."""
        if recall.verdict:
            entries.add(recall.at, Account(*json.loads(recall.verdict)), wanted_known=-1)
        account = Account.of(self.card.place)
        entries.add(recall.at, account, wanted_known=1, wanted_in_top3=in_top3)
        connection.exec_driver_sql("UPDATE recalls SET verdict = ? WHERE id = ?", (json.dumps(account), recall.id))


def flagged(database: Database, cards: Iterable[Card]) -> set[str]:
    """The ids of those that were reported as outdated, and have not changed since."""
    versions = {card.id: card.version for card in cards}
    query = "SELECT memory_id, version FROM flags WHERE memory_id IN (SELECT value FROM json_each(?))"
    rows = database.fetch(query, json.dumps(list(versions)))
    return {memory_id for memory_id, version in rows if versions[memory_id] == version}


def unflag(database: Database, memory_id: str) -> None:
    with database.write() as connection:
        connection.execute(delete(state.flags).where(state.flags.c.memory_id == memory_id))
