"""`teamrecall drafts`: a person's drafts with their evidence, to share, edit or discard."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from teamrecall_client.commands import Result, connected, here
from teamrecall_client.errors import ClientError, Refused
from teamrecall_client.learning import outbox
from teamrecall_shared.text import on_plain_lines, printable

Json = dict[str, Any]
_SPEAKERS = {"person": "You said", "agent": "Your agent said", "error": "A command printed"}
_UNKNOWN_ROUTE = 404


def _call(method: str, route: str, **fields: Any) -> Any:
    return connected().call(method, f"/drafts{route}", caller=here()["owner"], **fields)


def _shown(draft: Json) -> str:
    lines = [
        *on_plain_lines(draft["body"]).splitlines(),
        *(f"{_SPEAKERS.get(draft['said_by'], 'Evidence')}: “{each}”" for each in draft["evidence"]),
    ]
    if draft["is_rule"]:
        lines.append("You had to say this in two conversations, so sharing pins it as a rule (or pass --no-rule).")
    if change := draft["changes"]:
        effect = "Sharing corrects (or pass --no-correction)" if change["is_likely"] else "With --corrects, it corrects"
        lines.append(f"{effect}: “{change['statement']}” (id: {change['id']})")
    return "\n  ".join([f"{draft['title']} (id: {draft['id']}, {draft['project']}, {draft['created'][:10]})", *lines])


def _inbox() -> Json:
    outbox.send()
    try:
        return dict(_call("GET", ""))
    except Refused as refusal:
        if refusal.status == _UNKNOWN_ROUTE:
            raise ClientError("this server is too old for drafts; upgrade it") from None
        raise


def listing(options: Namespace) -> Result:
    inbox = _inbox()
    if not inbox["items"]:
        return inbox, "No drafts wait."
    more = [f"{count} more follow these."] if (count := inbox["total"] - len(inbox["items"])) else []
    if sys.stdin.isatty() and sys.stdout.isatty() and not options.json:
        for draft in inbox["items"]:
            if not _decide(draft):
                break
        return inbox, "\n".join(more)
    how = "teamrecall drafts share ID…, discard ID…, or edit ID"
    return inbox, "\n\n".join([*map(_shown, inbox["items"]), *more, how])


def _decide(draft: Json) -> bool:
    """False to stop."""
    is_offered = draft["changes"] and not draft["changes"]["is_likely"]
    has_effects = draft["is_rule"] or (draft["changes"] and not is_offered)
    keys = ["[s]hare", *["[c] share and correct"] * bool(is_offered), *["share [p]lainly"] * bool(has_effects)]
    print(f"\n{printable(_shown(draft))}")
    try:
        key = input(f"{', '.join(keys)}, [e]dit, [d]iscard, [q]uit, or Enter for later: ").strip().lower()
    except (EOFError, KeyboardInterrupt):
        return False
    ways: dict[str, Json] = {
        "s": {},
        "c": {"corrects": bool(draft["changes"])},
        "p": {"corrects": False, "pinned": False},
    }
    if key == "e":
        return _decide({**draft, "body": _edit(draft["id"], _in_an_editor(draft["body"]))})
    if key in ways:
        shown = {"other_id": draft["changes"]["id"]} if draft["changes"] else {"corrects": False}
        print(printable(_share(draft["id"], **{**ways[key], **shown})[1]))
    elif key == "d":
        print(_discard(draft["id"]))
    return key != "q"


def _in_an_editor(text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if sys.platform == "win32" else "vi")
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "draft.md")).write_text(f"{text}\n", "utf-8")
        is_saved = subprocess.run([*shlex.split(editor), file], check=False).returncode == 0
        return (file.read_text("utf-8-sig").strip() if is_saved else "") or text


def _edit(draft_id: str, body: str) -> str:
    try:
        return str(connected().update(draft_id, body=body, caller=here()["owner"])["body"])
    except ClientError as error:
        raise ClientError(f"{error}\nThe draft is unchanged. This is what you wrote:\n\n{body}") from error


def _share(draft_id: str, **fields: Any) -> Result:
    shared = _call("POST", f"/{quote(draft_id, safe='')}/share", **fields)
    lines = [f"Shared {shared['id']}{', pinned as a rule' if shared['pinned'] else ''}.", *shared["warnings"]]
    if shared["corrected"]:
        lines.append(
            f"It overrules {shared['corrected']}; `teamrecall undo {shared['settlement_id']}` takes that back."
        )
    return shared, "\n".join(lines)


def _discard(draft_id: str) -> str:
    _call("DELETE", f"/{quote(draft_id, safe='')}")
    return f"Discarded {draft_id}; it is in the trash."


def _for_each(ids: list[str], decide: Callable[[str], Result]) -> Result:
    """One that is refused does not hide what became of the others."""
    items, lines, refused = [], [], {}
    for draft_id in ids:
        try:
            item, line = decide(draft_id)
            items.append(item)
        except Refused as refusal:
            if len(ids) == 1:
                raise
            line = refused[draft_id] = f"Not {draft_id}: {refusal}"
        lines.append(line)
    return {"items": items, "refused": refused, "ok": not refused}, "\n".join(lines)


def share(options: Namespace) -> Result:
    return _for_each(options.ids, partial(_share, pinned=options.pinned, corrects=options.corrects))


def discard(options: Namespace) -> Result:
    return _for_each(options.ids, lambda draft_id: ({"id": draft_id}, _discard(draft_id)))


def edit(options: Namespace) -> Result:
    if not (draft := next((each for each in _inbox()["items"] if each["id"] == options.id), None)):
        raise ClientError(f"`teamrecall drafts` lists no draft with the id {options.id!r}")
    text = (
        _in_an_editor(draft["body"]) if sys.stdin.isatty() else sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    )
    draft["body"] = _edit(draft["id"], text)
    return draft, f"Edited {draft['id']}; it is still a draft."


def take_back(options: Namespace) -> Result:
    taken = _call("POST", "/take-back", since=options.since)
    kept = [f"{memory_id} stays shared: {why}" for memory_id, why in taken["kept"].items()]
    return taken, "\n".join([f"{len(taken['ids'])} that were shared automatically are drafts again.", *kept])
