"""What is written down about a recall."""

from datetime import datetime
from typing import NamedTuple

from teamrecall.access.aliases import Aliases
from teamrecall.language.redaction import redact
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Card, digest
from teamrecall.memory.place import axis_key
from teamrecall.metrics.events import Recalled
from teamrecall.metrics.ledger import Account
from teamrecall.metrics.log import Event
from teamrecall.recall.glossary import topic_of
from teamrecall.recall.shapes import RecallReply, RecallRequest

_KEPT_OF_A_QUERY = 1000  # characters


class Answered(NamedTuple):
    request: RecallRequest
    caller: Caller
    reply: RecallReply
    hits: list[Card]
    at: datetime
    milliseconds: float


def as_event(answered: Answered, aliases: Aliases, keep_query: bool) -> Event:
    """The work is put off until the event is written, off the request's path."""
    return lambda connection, entries: _recalled(answered, aliases, keep_query)(connection, entries)


def _key(axis: str, value: str | None) -> str:
    return axis_key(axis, redact(value or "")[0])


def _recalled(answered: Answered, aliases: Aliases, keep_query: bool) -> Recalled:
    request, caller, reply, hits, at, milliseconds = answered
    near = request.near or request
    shared = [hit.place.project for hit in hits if not hit.place.private]
    named = [aliases.current("project", project) for project in (request.project, near.project)]
    only_project = caller.projects if caller.projects and len(caller.projects) == 1 else ()
    projects = [*named, *shared, *(hit.place.project for hit in hits), *only_project]
    query = redact(request.query)[0][:_KEPT_OF_A_QUERY]
    return Recalled(
        id=reply.recall_id,
        at=at,
        account=Account(
            project=_key("project", next((name for name in projects if name and caller.may_see(name, None)), "")),
            private_to=_key("owner", caller.name) if hits and not shared else "",
            phase=_key("phase", near.phase or request.phase),
        ),
        work_unit=_key("work_unit", request.near.work_unit if request.near else None),
        caller=_key("owner", caller.name),
        session=digest(request.session) if request.session else "",
        origin=request.origin,
        style=request.style or "",
        query=query if keep_query else None,
        topic=[digest(term)[:6] for term in topic_of(query)[:24]] if request.session else [],
        hits=hits,
        chars=len(reply.text),
        milliseconds=milliseconds,
    )
