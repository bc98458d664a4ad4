"""What a recall and a save leave in the log."""

import json
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from teamrecall.memory.model import Card
from teamrecall.metrics.ledger import Account, Entries
from teamrecall.state import LATENCY_BOUNDS


@dataclass(frozen=True)
class Recalled:
    id: str
    at: datetime
    account: Account
    work_unit: str
    caller: str
    session: str
    origin: str
    style: str
    query: str | None  # None where the team keeps no query text
    topic: list[str]  # digests of its terms, to notice that it is asked again
    hits: list[Card]
    chars: int
    milliseconds: float

    def __call__(self, connection: Connection, entries: Entries) -> None:
        at, silent = self.at.timestamp(), not self.hits
        is_gap = self.origin == "agent" and silent and self.query is not None
        connection.exec_driver_sql(
            "INSERT INTO recalls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (
                *(self.id, at, *self.account, self.work_unit, self.caller, self.session, self.origin, self.style),
                *(self.query, " ".join(self.topic), json.dumps([hit.id for hit in self.hits]), is_gap),
            ),
        )
        if self.origin == "person":
            return
        kind = "hooks" if self.origin == "hook" else "deliberate"
        bound = next((bound for bound in LATENCY_BOUNDS if self.milliseconds <= bound), LATENCY_BOUNDS[-1])
        counts = {"recalls": 1, kind: 1, f"{kind}_silent": silent, f"within_{bound}_ms": 1}
        if self.style and self.hits:
            counts[f"{self.style}_shown"] = 1
        entries.add(at, self.account, **counts)
        for number, hit in enumerate(self.hits):
            share = self.chars // len(self.hits) + (number < self.chars % len(self.hits))
            entries.add(at, Account.of(hit.place), delivered=1, chars=share, full_chars=hit.size)
        if self.hits:
            connection.exec_driver_sql(
                "INSERT INTO deliveries VALUES (?, 1, ?)"
                " ON CONFLICT DO UPDATE SET count = count + 1, last = excluded.last",
                [(hit.id, at) for hit in self.hits],
            )


@dataclass(frozen=True)
class Saved:
    at: datetime
    action: str
    card: Card
    session: str
    disagrees_with: dict[str, tuple[str, str]]  # by the id of another owner's memory: our sentence and theirs

    def __call__(self, connection: Connection, entries: Entries) -> None:
        at, account = self.at.timestamp(), Account.of(self.card.place)
        entries.add(at, account, **{self.action: 1}, disagreements=bool(self.disagrees_with))
        if self.action == "created":
            row = (self.card.id, at, account.project, account.private_to, self.session)
            connection.exec_driver_sql("INSERT OR IGNORE INTO saves VALUES (?, ?, ?, ?, ?, NULL)", row)
        for theirs, sentences in self.disagrees_with.items():
            pair = (self.card.id, theirs, at, json.dumps(sentences, ensure_ascii=False))
            connection.exec_driver_sql("INSERT OR REPLACE INTO disagreements VALUES (?, ?, ?, ?)", pair)
