"""Tells, without git or the network, that there is nothing to say about a tool call.

The conversation's folder holds the server's watch list for a minute: a line of JSON, and then a path on each line.
There is one for each repository, worktree or part of a monorepo that the agent touches.
"""

from __future__ import annotations

import json
import os
import time

from teamrecall_client import locations
from teamrecall_client.hooks import compaction, tool_events
from teamrecall_client.locations import text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from teamrecall_client.hooks.tool_events import Event

WATCH_LIST, SHOWN, TOUCHED = "watch-list", "shown", "touched"
_FRESH_SECONDS = 60


def list_name(anchor: str) -> str:
    return f"{WATCH_LIST}-{locations.file_name(anchor)}"


def as_watch_list(root: str, listed: dict[str, Any]) -> str:
    head = {"root": root, "at": time.time(), "rules": listed.get("rules", {})}
    return "\n".join([json.dumps(head), *listed.get("paths", ()), *listed.get("folders", ()), ""])


def is_watched(event: Event, file: str, anchor: str) -> bool | None:
    """None where there is no fresh list."""
    session = str(event.get("session_id"))
    listing = text_of(locations.conversation_folder(session), list_name(anchor))
    head = json.loads(listing.partition("\n")[0] or "{}")
    if not head or not 0 <= time.time() - head["at"] < _FRESH_SECONDS:
        return None
    folder, name = os.path.split(file)
    file, root = os.path.join(os.path.realpath(folder), name), os.path.join(head["root"], "")
    path = file[len(root) :].replace(os.sep, "/")
    if not path.isascii():
        from unicodedata import normalize

        path = normalize("NFC", path)
    context = locations.context_folder(session, str(event.get("agent_id") or ""))
    if not file.startswith(root) or os.path.exists(os.path.join(context, locations.file_name(f"file {file}"))):
        return False
    if f"\n{path}\n" in listing or ("/" in path and f"\n{path[: path.rindex('/') + 1]}\n" in listing):
        return True
    shown, small = text_of(context, SHOWN).splitlines(), path.lower()
    clues = (texts for rule, its in head["rules"].items() if rule not in shown for texts in its)
    return any(all(text in path or text in small for text in texts) for texts in clues)


def may_be_opted_in(folder: str) -> bool:
    """It errs toward yes. The `.git` of a worktree or a submodule is a file, and only git knows its repository."""
    config = text_of(locations.home_folder(), "config.json").lstrip("\ufeff").strip()
    listed = [os.path.realpath(os.path.expanduser(each)) for each in json.loads(config or "{}").get("repositories", [])]
    folder, below = os.path.realpath(folder), ""
    while folder != below:
        if folder in listed or any(
            os.path.isfile(os.path.join(folder, n)) for n in (locations.REPOSITORY_FILE, ".git")
        ):
            return True
        folder, below = os.path.dirname(folder), folder
    return False


def anchor_of(event: Event, file: str) -> str:
    """A folder that opted in without git or a settings file goes by the agent's own."""
    return locations.anchor_of(os.path.dirname(file)) or os.path.realpath(event.get("cwd") or ".")


def files_to_ask_about(event: Event, files: list[str]) -> list[str]:
    found = []
    for file in files:
        watched = is_watched(event, file, anchor := anchor_of(event, file))
        found += [file] if (may_be_opted_in(anchor) if watched is None else watched) else []
    return found


def note_touched(event: Event, files: list[str]) -> None:
    """They stay on this machine, until the agent says that it used a memory."""
    folder = locations.conversation_folder(str(event.get("session_id")))
    if files and os.path.isdir(folder):
        with open(os.path.join(folder, TOUCHED), "a", encoding="utf-8", errors="replace") as touched:
            touched.write("".join(f"{file}\n" for file in files))


def note_whereabouts(event: Event) -> None:
    """Claude Code tells hooks, but not MCP servers, that the agent has entered a worktree."""
    started_in, folder = os.environ.get("CLAUDE_PROJECT_DIR"), event.get("cwd")
    if not started_in or not folder:
        return
    file = locations.whereabouts_file(started_in)
    if (text_of(file) or started_in) != folder and may_be_opted_in(started_in):
        from pathlib import Path

        from teamrecall_client.home import write_privately

        write_privately(Path(file), folder)


def has_nothing_to_say(event: Event) -> bool:
    if os.environ.get(locations.LEARNING):
        return True
    note_whereabouts(event)
    if event["hook_event_name"] in compaction.EVENTS:
        compaction.note(event)
        return compaction.is_in_doubt(event) or not locations.is_learning_enabled()
    if event["hook_event_name"] == "SessionEnd":
        return not locations.is_learning_enabled()
    if event["hook_event_name"] not in tool_events.TOOL_EVENTS or compaction.has_happened(event):
        return False
    files = tool_events.files_of(event)
    if files_to_ask_about(event, files) or (tool_events.failure_of(event) and may_be_opted_in(event.get("cwd") or ".")):
        return False
    note_touched(event, files)
    return True
