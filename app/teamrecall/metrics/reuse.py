"""What opening a memory, or giving feedback on it, counts for."""

import json
from collections.abc import Sequence

from sqlalchemy import Connection

from teamrecall.errors import NotFound
from teamrecall.language.models.loading import Models
from teamrecall.language.scripts import fold
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import SHARED
from teamrecall.metrics.events import Used
from teamrecall.metrics.ledger import Account, Entries
from teamrecall.metrics.recording import session_key
from teamrecall.state import dismissals, flags, recalls, saves, uses
from teamrecall.state.recalls import Recall
from teamrecall.state.tables import OUTCOMES

_REUSES = ("opened", "used")
_EARLIER_RECALLS = 10  # of a session, that are looked at for the same question
_SAME_QUESTION = 0.8  # cosine


def direction(reader: str, reader_work_unit: str, memory: Metadata, leads: set[str]) -> str:
    author, work_unit = memory.place.keys.owner, memory.place.keys.work_unit
    if not reader or author == SHARED:
        return "unknown"
    if reader == author:
        return "own"
    if (reader in leads) != (author in leads):
        return "vertical"
    if not (reader_work_unit and work_unit):
        return "unknown"
    return "horizontal" if reader_work_unit == work_unit else "diagonal"


def earlier_misses(connection: Connection, use: Used, models: Models) -> list[str]:
    """The session's earlier recalls that asked the same and lacked this memory. It may run the embedder."""
    recall = recall_of(connection, use)
    if not recall or not recall.session or recall.moment or use.kind not in _REUSES:
        return []
    return [
        other.id
        for other in recalls.earlier_in_session(connection, recall, _EARLIER_RECALLS)
        if other.verdict is None and use.memory.id not in json.loads(other.hits) and _alike(recall, other, models)
    ]


def _alike(one: Recall, other: Recall, models: Models) -> bool:
    ours, theirs = set((one.topic or "").split()), set((other.topic or "").split())
    if ours & theirs and 2 * len(ours & theirs) >= min(len(ours), len(theirs)):
        return True
    if not (one.query and other.query and models.embedder):
        return False
    vectors = models.embedder.passages([one.query, other.query])
    return bool(models.calibrated(vectors[:1] @ vectors[1])[0] >= _SAME_QUESTION)


def recall_of(connection: Connection, use: Used) -> Recall | None:
    """None also where the caller may not see it."""
    recall = recalls.find(connection, use.recall_id) if use.recall_id else None
    if not recall or not use.caller.is_authenticated or use.caller.is_(recall.caller):
        return recall
    return recall if use.caller.may_see(recall.project, recall.private_to) else None


def offered_in(recall: Recall) -> dict[str, list[str]]:
    """By the id of each memory that it offered, the marks of the passages that it was offered for."""
    offered: dict[str, list[str]] = json.loads(recall.offered or "{}")
    return offered


def record_use(
    connection: Connection, entries: Entries, use: Used, misses: Sequence[str], leads: Sequence[str]
) -> None:
    """`misses` comes from `earlier_misses`."""
    at, memory, account = use.at.timestamp(), use.memory, Account.of(use.memory.place)
    recall = recall_of(connection, use)
    if use.recall_id and not recall and use.kind != "opened":
        raise NotFound("no recall has this `recall_id`; give the one from the recall's reply")
    if use.kind == "outdated":
        flags.put(connection, memory, at, flags.Report(use.reason, use.replaced_by))
    reader = fold(use.caller.name or "") or (recall.caller if recall else "")
    if use.kind == "irrelevant" and recall and recall.topic:
        dismissals.put(connection, memory.id, reader, recall.topic, at)
    elif use.kind == "used":
        dismissals.remove(connection, memory.id, reader)
        if recall and recall.is_gap and not memory.place.private:  # a weak hit was the answer after all
            recalls.close_gaps(connection, [recall.id])
    if recall and recall.origin == "person":
        return
    earlier = uses.of_recall(connection, recall.id) if recall else []
    if any((other.memory_id, other.kind) == (memory.id, use.kind) for other in earlier):
        return
    reused = {other.memory_id for other in earlier if other.is_reuse}
    is_written = memory.kind != "commit"  # the figures of reuse are about what people wrote down
    is_reuse = is_written and use.kind in _REUSES and memory.id not in reused
    row = uses.Use(
        at=at,
        project=account.project,
        private_to=account.private_to,
        memory_id=memory.id,
        kind=use.kind,
        recall_id=recall.id if recall else "",
        caller=reader,
        is_reuse=is_reuse,
    )
    uses.add(connection, row)
    if is_written:
        entries.add(at, account, opened=use.kind == "opened", used=use.kind == "used")
    if recall and recall.origin == "hook" and use.kind in OUTCOMES and memory.id in json.loads(recall.hits):
        voice = "offer" if memory.id in offered_in(recall) else "quote"
        counter = f"{recall.moment or 'prompt'}_{voice}_{use.kind}"
        entries.add(recall.at, Account(recall.project, recall.private_to, recall.phase), **{counter: 1})
    if not is_reuse:
        return
    current_leads = {fold(use.caller.aliases.current("owner", lead) or "") for lead in leads}
    sharing = direction(reader, recall.work_unit if recall else "", memory, current_leads)
    entries.add(at, account, reuses=1, **{sharing: 1})
    saves.note_reuse(connection, memory.id, at, recall.session if recall else session_key(use.session))
    if recall and not reused:
        _record_wanted(connection, entries, recall, memory, misses)


def _record_wanted(
    connection: Connection, entries: Entries, recall: Recall, wanted: Metadata, misses: Sequence[str]
) -> None:
    """A recall's first reuse tells which memory it wanted."""
    hits = json.loads(recall.hits)
    if (way := recall.style or recall.moment) and hits:
        entries.add(recall.at, Account(recall.project, recall.private_to, recall.phase), **{f"{way}_reused": 1})
    if recall.moment:  # nothing was asked, so it says nothing of the ranking
        return
    _judge(connection, entries, recall, wanted, in_top3=wanted.id in hits[:3])
    for other in recalls.with_ids(connection, misses):
        if other.verdict is None:
            _judge(connection, entries, other, wanted, in_top3=False)


def _judge(connection: Connection, entries: Entries, recall: Recall, wanted: Metadata, in_top3: bool) -> None:
    """A recall's own first reuse overrules a miss that was inferred from a later recall."""
    if recall.verdict:
        entries.add(recall.at, Account(*json.loads(recall.verdict)), wanted_known=-1)
    account = Account.of(wanted.place)
    entries.add(recall.at, account, wanted_known=1, wanted_in_top3=in_top3)
    recalls.set_verdict(connection, recall.id, json.dumps(account))
