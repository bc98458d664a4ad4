"""The everyday commands. Each returns what `--json` prints, and the same for people."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from base64 import b64encode
from pathlib import Path

from teamrecall_client import drift, home, login_file, queue
from teamrecall_client.api import Client
from teamrecall_client.context import MOMENTS
from teamrecall_client.errors import ClientError
from teamrecall_client.hooks.open_files import open_files
from teamrecall_client.place import Workspace
from teamrecall_shared.text import on_plain_lines
from teamrecall_shared.tools import passages_first, related_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Result = tuple[object, str]
_DESCRIBING = (
    "title",
    "tags",
    "type",
    "supersedes",
    "expires",
    "questions",
    "paths",
    "pinned",
    "applies_to",
    "everywhere",
)
AXES = ("project", "role", "owner", "work_unit", "phase")


def connected() -> Client:
    """A client, once the saves that waited have gone ahead."""
    client = Client()
    queue.send(Client(timeout=10))
    return client


def here() -> dict[str, str | None]:
    return Workspace(Path.cwd()).axes()


def given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None))}


def filing(options: Namespace) -> dict[str, Any]:
    """The axes for a save. The owner goes as `caller`, which a token overrules."""
    axes = here()
    return {**axes, "owner": None, "caller": axes["owner"], **given(options, *AXES)}


def read_bytes(name: str | None) -> bytes:
    """A file, or standard input."""
    if not name or name == "-":
        if sys.stdin.isatty():
            raise ClientError("there is no text; pipe it in, or name a file")
        return sys.stdin.buffer.read()
    if not os.path.exists(name):  # noqa: PTH110 (Path raises on a name as long as a sentence)
        raise ClientError(f"there is no file {name[:60]!r}; name a file, or pipe the text in")
    return Path(name).read_bytes()


def _text_fields(content: bytes) -> dict[str, str | None]:
    """UTF-8 goes as text, which every server takes. Anything else goes as bytes, for the server to decode."""
    text = content.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise ClientError("the text is empty; there is nothing to save")
    if "\ufffd" in text or "\0" in text:
        return {"body": None, "content": b64encode(content).decode()}
    return {"body": text}


def recall(options: Namespace) -> Result:
    workspace = Workspace(Path.cwd())
    near = workspace.axes()
    narrowing = given(options, *AXES, "limit", "depth", "since", "until", "include_outdated", "paths")
    reply = connected().recall(" ".join(options.query), near=near, caller=near["owner"], **narrowing)
    drift.check_hits(reply, workspace, near["project"])
    return reply, reply["text"] or f"No memory fits. {reply['notice'] or ''}".strip()


def save(options: Namespace) -> Result:
    fields: dict[str, Any] = {
        **_text_fields(read_bytes(options.file)),
        **filing(options),
        **given(options, *_DESCRIBING, "append_to", "mode", "visibility", "dry_run"),
    }
    fields.update(drift.written_against(Workspace(Path.cwd()), Path.cwd(), fields["body"] or "", options.paths or []))
    saved = queue.save_or_add(fields)
    if saved["action"] == "queued":
        return saved, f"queued, to be sent later: {saved['reason']}"
    why = [] if saved["action"] == "created" and not options.dry_run else [saved["reason"]]
    lines = [f"{saved['action']} {saved['id']} {saved['path']}", *why, *saved.get("warnings", ())]
    if saved["redacted"]:
        lines.append(f"Replaced secrets: {', '.join(saved['redacted'])}")
    lines += related_lines(saved)
    if saved.get("advice"):
        lines.append(f"If yours makes one untrue: teamrecall settle {saved['id']} ID corrects --statement WORDS")
    return saved, "\n".join(lines)


def update(options: Namespace) -> Result:
    emptied: dict[str, list[str]] = {name: [] for name in _DESCRIBING if getattr(options, name) == []}
    changes = {**given(options, *_DESCRIBING, "verified"), **emptied}
    if options.unpin:
        changes["pinned"] = False
    if options.file:
        changes.update(_text_fields(read_bytes(options.file)))
        tied = drift.written_against(Workspace(Path.cwd()), Path.cwd(), changes["body"] or "", options.paths or [])
        changes.update(tied)
    elif options.paths:
        changes["paths"] = drift.from_root(Workspace(Path.cwd()), Path.cwd(), options.paths) or None
    memory = connected().update(options.id, caller=here()["owner"], **changes)
    return memory, "\n".join([f"Updated {memory['id']}.", *memory["warnings"]])


def settle(options: Namespace) -> Result:
    fields = given(options, "statement")
    settled = connected().settle(options.id, options.other_id, options.verdict, caller=here()["owner"], **fields)
    undoing = f"To take it back: teamrecall undo {settled['settlement_id']}"
    return settled, " ".join(filter(None, ["Settled.", settled.get("notice"), undoing]))


def undo(options: Namespace) -> Result:
    connected().undo(options.settlement_id, caller=here()["owner"])
    return {}, "Undone."


def show(options: Namespace) -> Result:
    memory = connected().read(options.id, recall_id=options.recall_id, caller=here()["owner"])
    facts = f"{memory['path']} · {memory['owner']} · {memory['age_days']} days old"
    head = [f"# {memory['title']}", facts, *(f"> {warning}" for warning in memory["warnings"])]
    return memory, "\n".join(
        [*head, *passages_first(memory.get("relevant_passages")), "", on_plain_lines(memory["body"])]
    )


def feedback(options: Namespace) -> Result:
    report = given(options, "reason", "replaced_by")
    workspace = Workspace(Path.cwd())
    report["paths"] = open_files(workspace, options.recall_id) if options.verdict == "used" else None
    connected().feedback(options.recall_id, options.id, options.verdict, caller=workspace.axes()["owner"], **report)
    return {}, "Recorded."


def brief(options: Namespace) -> Result:
    axes = {**here(), **given(options, "project", "work_unit")}
    reply = connected().brief(axes["project"], axes["work_unit"], caller=axes["owner"])
    return reply, reply["text"] or "Nothing is recorded for this yet."


def changes(options: Namespace) -> Result:
    workspace = Workspace(Path.cwd())
    axes = workspace.axes()
    at_home = {"project": axes["project"]} if workspace.is_repository and not options.all_projects else {}
    filters = {**at_home, **given(options, *AXES, "until", "limit")}
    reply = connected().changes(options.since, caller=axes["owner"], **filters)
    return reply, reply["text"] or "Nothing has changed."


def flush(_: Namespace) -> Result:
    sent, left = queue.send(Client(), at_once=True), len(queue.waiting())
    return {"sent": sent, "queued": left, "ok": not left}, f"Sent {sent} save(s); {left} still queued."


def config(options: Namespace) -> Result:
    changes = given(options, "url", "role", "owner", "style")
    if options.off is not None:
        if unknown := set(options.off) - set(MOMENTS):
            raise ClientError(f"--off: {', '.join(sorted(unknown))} is none of {', '.join(MOMENTS)}")
        changes["off"] = ",".join(options.off)
    if options.token:
        import getpass

        token = getpass.getpass("Token: ") if sys.stdin.isatty() else sys.stdin.readline()
        changes = {"url": home.server()[0], **changes, "token": token.strip()}
        login_file.forget(str(changes["url"]).rstrip("/"))
    elif "url" in changes and changes["url"].rstrip("/") != home.config().get("url", "").rstrip("/"):
        changes["token"] = None  # it was for the other server
    if changes.keys() & {"url", "role"}:
        home.plugin_file().unlink(missing_ok=True)  # a plugin that is still installed writes it again
    if changes:
        home.update_config(**changes)
    shown = {name: "(set)" if name == "token" else value for name, value in home.config().items()}
    return shown, "\n".join(f"{name:14}{value}" for name, value in shown.items()) or "Nothing is set."
