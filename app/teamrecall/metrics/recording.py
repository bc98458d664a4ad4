"""What a recall and a save leave in state.db."""

import json

from sqlalchemy import Connection

from teamrecall.language.glossary import topic_of
from teamrecall.memory.model import digest
from teamrecall.memory.place import axis_key
from teamrecall.metrics.events import Recalled, Saved
from teamrecall.metrics.ledger import Account, Entries
from teamrecall.state import deliveries, disagreements, recalls, saves
from teamrecall.state.tables import LATENCY_BOUNDS
from teamrecall_shared.redaction import redact

_KEPT_OF_A_QUERY = 1000  # characters
_TOPIC_TERMS = 24
_AFTER_A_REMINDER = 300  # seconds within which a save counts as its result


def session_key(session: str | None) -> str:
    return digest(session) if session else ""


def topic_digests(query: str) -> list[str]:
    """Of its terms, to notice that the same is asked again."""
    return [digest(term)[:6] for term in topic_of(query[:_KEPT_OF_A_QUERY])[:_TOPIC_TERMS]]


def _key(axis: str, value: str | None) -> str:
    return axis_key(axis, redact(value or "")[0])


def _account_of(recall: Recalled) -> Account:
    caller = recall.caller
    projects = [caller.aliases.current("project", project) for project in recall.projects]
    projects += [hit.place.project for hit in recall.hits]
    if caller.projects and len(caller.projects) == 1:
        projects += caller.projects
    return Account(
        project=_key("project", next((name for name in projects if name and caller.may_see(name, None)), "")),
        private_to=_key("owner", caller.name) if recall.is_private else "",
        phase=_key("phase", recall.phase),
    )


def record_recall(connection: Connection, entries: Entries, recall: Recalled, keep_query: bool) -> None:
    account = _account_of(recall)
    query = redact(recall.query)[0][:_KEPT_OF_A_QUERY]
    row = recalls.Recall(
        id=recall.id,
        at=recall.at.timestamp(),
        **account._asdict(),
        work_unit=_key("work_unit", recall.work_unit),
        caller=_key("owner", recall.caller.name),
        session=session_key(recall.session),
        origin=recall.origin,
        style=recall.style or "",
        moment=recall.moment,
        query=query if keep_query else None,
        topic=" ".join(topic_digests(query)),
        hits=json.dumps([hit.id for hit in recall.hits]),
        offered=json.dumps(recall.offered) if recall.offered else None,
        paths=json.dumps([redact(path)[0] for path in recall.paths]) if recall.paths and keep_query else None,
        is_gap=recall.origin == "agent" and not recall.was_answered and keep_query,
    )
    recalls.add(connection, row)
    for newer, older in recall.warned:
        disagreements.note_warning(connection, newer, older, recall.at.timestamp())
    if recall.origin == "hook" and recall.moment != "reminder":
        _count_voices(entries, recall, account)
    if recall.moment:
        is_shown = _has_written_hits(recall) or recall.moment == "reminder"
        entries.add(recall.at.timestamp(), account, **{f"{recall.moment}_shown": is_shown})
    elif recall.origin != "person":
        _count_recall(connection, entries, recall, account)


def _has_written_hits(recall: Recalled) -> bool:
    """Commits' lessons stay out of the rates of reuse."""
    return any(hit.kind != "commit" for hit in recall.hits)


def _count_voices(entries: Entries, recall: Recalled, account: Account) -> None:
    counts = {
        "quote_told": len(recall.hits) - len(recall.offered),
        "offer_told": len(recall.offered),
        "chars": recall.chars,
    }
    moment = recall.moment or "prompt"
    entries.add(recall.at.timestamp(), account, **{f"{moment}_{name}": count for name, count in counts.items()})


def _count_recall(connection: Connection, entries: Entries, recall: Recalled, account: Account) -> None:
    at = recall.at.timestamp()
    kind = "hooks" if recall.origin == "hook" else "deliberate"
    bound = next((bound for bound in LATENCY_BOUNDS if recall.milliseconds <= bound), LATENCY_BOUNDS[-1])
    counts = {"recalls": 1, kind: 1, f"{kind}_silent": not recall.hits, f"within_{bound}_ms": 1}
    if recall.style and _has_written_hits(recall):
        counts[f"{recall.style}_shown"] = 1
    entries.add(at, account, **counts)
    names_only = recall.style in ("hint", "instruct")  # these styles deliver in no other way
    delivered = [hit for hit in recall.hits if names_only or hit.id not in recall.offered]
    for number, hit in enumerate(delivered):
        share, remainder = divmod(recall.chars, len(delivered))
        chars = share + 1 if number < remainder else share
        if hit.kind != "commit":
            entries.add(at, Account.of(hit.place), delivered=1, chars=chars, full_chars=hit.size)
            deliveries.add(connection, hit.id, at)


def record_save(connection: Connection, entries: Entries, save: Saved) -> None:
    at = save.at.timestamp()
    account = Account.of(save.memory.place)
    entries.add(at, account, **{save.action: 1}, disagreements=bool(save.disagrees_with))
    if reminder := recalls.open_reminder(connection, save.memory.place.keys.owner, at - _AFTER_A_REMINDER):
        entries.add(reminder.at, Account(reminder.project, reminder.private_to, reminder.phase), reminder_reused=1)
        recalls.set_verdict(connection, reminder.id, json.dumps(account))
    if save.action == "created":
        saves.add(
            connection,
            save.memory.id,
            at=at,
            project=account.project,
            private_to=account.private_to,
            session=session_key(save.session),
        )
    for theirs, sentences in save.disagrees_with.items():
        disagreements.put(connection, save.memory.id, theirs, at, sentences)
