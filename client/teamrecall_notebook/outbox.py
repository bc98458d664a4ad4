"""What a run leaves behind: its log, and messages for somebody else to send."""

from __future__ import annotations

import os
from typing import Any

from teamrecall_notebook.notebook import Notebook, NotebookError, short_id
from teamrecall_shared.text import iso

STAMP = "%Y%m%dT%H%M%S.%fZ"


def _new_id(notebook: Notebook) -> str:
    return f"{notebook.now().strftime(STAMP)}-{os.urandom(3).hex()}"


def log_run(notebook: Notebook, log: str) -> dict[str, object]:
    """An empty log is kept, so that `check` can say that the run did nothing."""
    run_id = _new_id(notebook)
    notebook.write_work(f"runs/{run_id}.md", notebook.clean(log))
    return {"id": run_id}


def put_message(notebook: Notebook, subject: str, body: str, key: str | None = None) -> dict[str, object]:
    """A repeated key returns the first message's id. A message has no recipient: that is the deliverer's to say."""
    for name, text in (("subject", subject), ("body", body)):
        if not text.strip():
            raise NotebookError(f"{name}: is empty; a message with nothing in it is not sent")
    message_id = f"key-{short_id(key)}" if key else _new_id(notebook)
    if not notebook.read(f"work/outbox/{message_id}.json"):
        message = {"subject": " ".join(notebook.clean(subject).split()), "body": notebook.clean(body)}
        notebook.write_work_json(f"outbox/{message_id}.json", {**message, "created": iso(notebook.now()), "sent": None})
    return {"id": message_id}


def messages(notebook: Notebook) -> dict[str, dict[str, Any]]:
    """By id, the oldest first. A file that cannot be read counts as a message that failed."""
    found = {}
    for name in notebook.work_files("outbox/*.json"):
        try:
            message = notebook.read_json(f"work/{name}")
        except NotebookError as error:
            message = {"error": str(error)}
        found[name[len("outbox/") : -len(".json")]] = message
    return dict(sorted(found.items(), key=lambda pair: str(pair[1].get("created"))))


def record_attempt(notebook: Notebook, message_id: str, is_sent: bool, error: str | None) -> None:
    name = f"outbox/{message_id}.json"
    outcome = {"sent": iso(notebook.now()) if is_sent else None, "error": error}
    notebook.write_work_json(name, {**notebook.read_json(f"work/{name}"), **outcome})
