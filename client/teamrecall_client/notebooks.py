"""`teamrecall notebook`: on the files where they are at hand, and otherwise through the server."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from teamrecall_client.api import Client
from teamrecall_client.commands import Result, given, read_bytes
from teamrecall_client.errors import ClientError
from teamrecall_notebook import notebook as files
from teamrecall_notebook.branch import transact
from teamrecall_notebook.notebook import Notebook, NotebookError
from teamrecall_notebook.operations import OPERATIONS


@contextmanager
def _as_client_error() -> Iterator[None]:
    try:
        yield
    except NotebookError as error:
        raise ClientError(str(error)) from error


def read_text(name: str | None) -> str:
    with _as_client_error():
        return files.decode(read_bytes(name), name or "the input")


def _store(options: Namespace, name: str = "") -> Path | None:
    """The nearest folder that holds _notebooks/NAME, or else the server's store if that does."""
    if options.dir:
        return Path(options.dir)
    nearby = [each for above in [Path.cwd(), *Path.cwd().parents] for each in (above, above / "memories")]
    named = [Path(folder)] if (folder := os.environ.get("TEAMRECALL_MEMORIES_DIR")) else []
    return next((store for store in nearby + named if (store / files.FOLDER / name).is_dir()), None)


def _items(text: str) -> list[dict[str, Any]]:
    """JSON, or one item a line: its key, and after a tab its topic."""
    if not text.lstrip().startswith(("[", "{")):
        return [dict(zip(("key", "topic"), line.strip().split("\t"))) for line in text.splitlines() if line.strip()]
    try:
        parsed = json.loads(text)
        return [
            {"key": item} if isinstance(item, str) else dict(item)
            for item in (parsed["items"] if isinstance(parsed, dict) else parsed)
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise ClientError(
            f'the items cannot be read ({error}); give JSON like [{{"key": "…", "topic": "…"}}]'
        ) from None


def _fields(options: Namespace) -> dict[str, Any]:
    fields = {name: getattr(options, name) for name in ("id", "worker", "text", "subject") if hasattr(options, name)}
    fields.update(given(options, "result", "due", "key"))
    if options.action in ("log", "outbox"):
        fields["log" if options.action == "log" else "body"] = read_text(options.file)
    elif options.action == "sift":
        fields["items"] = _items(read_text(options.file))
    elif options.action == "seen":
        fields["keys"] = options.keys or [item.get("key") for item in _items(read_text(None))]
    return fields


def _for_people(action: str, reply: Any) -> str:
    if action == "claim":
        held = f"No task: {reply['held_by']} holds the next one." if reply["held_by"] else "No task is left."
        return "{id}: {title}".format(**reply["task"]) if reply["task"] else held
    if action == "check":
        fine = "OK: last run {last_run}, {done} of {tasks} tasks, {queued} queued.".format(**reply)
        return "\n".join(reply["problems"]) or fine
    if action == "sift":
        return "\n".join(item["key"] for item in reply["items"])
    return str(reply.get("text") or reply["id"]) if reply else "Recorded."


def operate(options: Namespace) -> Result:
    operation, fields = OPERATIONS[options.action], _fields(options)
    if not options.server and (store := _store(options, options.name)):
        with _as_client_error():
            notebook = Notebook.open(store, options.name)
            change = options.action if operation.writes else ""
            reply = transact(notebook, lambda: operation.run(notebook, **fields), change)
    else:
        route = operation.route.format(id=quote(fields.pop("id", ""), safe=""))
        reply = Client().call(operation.method, f"/notebooks/{quote(options.name, safe='')}/{route}", **fields)
    return reply or {}, _for_people(options.action, reply)


def init(options: Namespace) -> Result:
    named = options.dir or os.environ.get("TEAMRECALL_MEMORIES_DIR")
    store = named or _store(options) or ("memories" if Path("memories").is_dir() else ".")
    with _as_client_error():
        folder = files.create(Path(store), options.name)
    return {"path": str(folder)}, f"Wrote {folder}. Start with its rule.md."


def deliver(options: Namespace) -> Result:
    from teamrecall_notebook import delivery

    if not (store := _store(options, options.name)):
        raise ClientError("delivering needs the notebook's files; run it in the store or a clone, or give --dir")
    sent, failed = list[str](), dict[str, str]()
    with _as_client_error():
        send = delivery.sender_from(os.environ)
        for name in [options.name] if options.name else files.names_in(store):
            outcome = delivery.deliver(Notebook.open(store, name), send)
            sent += outcome[0]
            failed.update(outcome[1])
    lines = [
        *(f"{name} {'was sent, but' if name in sent else 'stays queued:'} {why}" for name, why in failed.items()),
        f"Sent {len(sent)} message(s).",
    ]
    return {"sent": sent, "failed": failed, "ok": not failed}, "\n".join(lines)
