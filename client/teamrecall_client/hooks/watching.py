"""Tells, without git or the network, that nothing is known about the file that a tool touches.

The conversation's folder holds the server's watch list for a minute: a line of JSON, and then a path on each line.
"""

from __future__ import annotations

import json
import os
import time

from teamrecall_client import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Event = dict[str, Any]

WATCH_LIST, SHOWN = "watch-list", "shown"
TOOL_EVENTS = ("PreToolUse", "PostToolUse", "AfterTool")
_FRESH_SECONDS = 60
_FILE_TOOLS = (
    *("Read", "Edit", "Write", "MultiEdit", "NotebookEdit"),  # Claude Code
    *("read_file", "replace", "write_file"),  # Gemini CLI
    *("view", "edit", "create"),  # Copilot CLI
)


def file_of(event: Event) -> str | None:
    if event["hook_event_name"] not in TOOL_EVENTS or event.get("tool_name") not in _FILE_TOOLS:
        return None
    given = event["tool_input"]
    name = given.get("file_path") or given.get("notebook_path") or given.get("path")
    return os.path.join(event.get("cwd") or ".", name) if name else None


def _text(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), encoding="utf-8") as file:
            return file.read()
    except FileNotFoundError:
        return ""


def as_watch_list(event: Event, root: str, listed: dict[str, Any]) -> str:
    head = {"cwd": event.get("cwd"), "root": root, "at": time.time(), "rules": listed.get("rules", {})}
    return "\n".join([json.dumps(head), *listed.get("paths", ()), ""])


def is_watched(event: Event, file: str) -> bool | None:
    """None where there is no fresh list."""
    session = str(event.get("session_id"))
    listing = _text(locations.conversation_folder(session), WATCH_LIST)
    head = json.loads(listing.partition("\n")[0] or "{}")
    if not head or head["cwd"] != event.get("cwd") or not 0 <= time.time() - head["at"] < _FRESH_SECONDS:
        return None
    folder, name = os.path.split(file)
    file, root = os.path.join(os.path.realpath(folder), name), os.path.join(head["root"], "")
    path = file[len(root) :].replace(os.sep, "/")
    context = locations.context_folder(session, str(event.get("agent_id") or ""))
    if not file.startswith(root) or os.path.exists(os.path.join(context, locations.file_name(f"file {path}"))):
        return False
    shown = _text(context, SHOWN).splitlines()
    clues = (texts for rule, its in head["rules"].items() if rule not in shown for texts in its)
    return f"\n{path}\n" in listing or any(all(text in path for text in texts) for texts in clues)


def _may_be_opted_in(folder: str) -> bool:
    """It errs toward yes. A worktree's `.git` is a file, and only git knows its repository."""
    config = _text(locations.home_folder(), "config.json").lstrip("\ufeff").strip()
    listed = [os.path.realpath(os.path.expanduser(each)) for each in json.loads(config or "{}").get("repositories", [])]
    folder, below = os.path.realpath(folder), ""
    while folder != below:
        if folder in listed or any(
            os.path.isfile(os.path.join(folder, n)) for n in (locations.REPOSITORY_FILE, ".git")
        ):
            return True
        folder, below = os.path.dirname(folder), folder
    return False


def has_nothing_to_say(event: Event) -> bool:
    if not (file := file_of(event)):
        return event["hook_event_name"] in TOOL_EVENTS and not failure_of(event)
    watched = is_watched(event, file)
    return not (_may_be_opted_in(event.get("cwd") or ".") if watched is None else watched)


def failure_of(event: Event) -> str:
    """A failed command's output. Only Claude Code has an event for that; the others say it in the tool's result."""
    if event.get("tool_name") not in ("Bash", "PowerShell", "bash", "run_shell_command") or event.get("is_interrupt"):
        return ""
    if event["hook_event_name"] == "PostToolUseFailure":
        return str(event.get("error") or "")
    result = event.get("tool_response") or event.get("tool_result")
    text = str(result.get("llmContent") or result.get("text_result_for_llm") or "") if isinstance(result, dict) else ""
    status = text.lower().rpartition("exit code")[2].lstrip(": ")[:1] if "exit code" in text.lower() else ""
    return text if status.isdecimal() and status != "0" else ""
