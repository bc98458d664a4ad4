"""All that a job can do to a notebook, under the names that the routes, the MCP tool and the command share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from teamrecall_notebook import brief, followups, health, outbox, seen, tasks


class Operation(NamedTuple):
    run: Callable[..., Any]  # takes the notebook, and the request's fields
    method: str
    route: str
    writes: bool = True


OPERATIONS = {
    "brief": Operation(brief.brief, "GET", "brief", writes=False),
    "claim": Operation(tasks.claim, "POST", "tasks/claim"),
    "done": Operation(tasks.done, "POST", "tasks/{id}/done"),
    "sift": Operation(seen.sift, "POST", "sift", writes=False),
    "seen": Operation(seen.mark_seen, "POST", "seen"),
    "followup": Operation(followups.add_followup, "POST", "followups"),
    "close": Operation(followups.close_followup, "DELETE", "followups/{id}"),
    "log": Operation(outbox.log_run, "POST", "runs"),
    "outbox": Operation(outbox.put_message, "POST", "outbox"),
    "check": Operation(health.check, "GET", "check", writes=False),
}
