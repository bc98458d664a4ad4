"""Reminds an agent to save, after real work without a save. It reads Claude Code's transcript."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from teamrecall_client import context
from teamrecall_client.errors import ClientError
from teamrecall_client.hooks.turn import Turn

_TRANSCRIPT_TAIL = 8_000_000  # bytes
_REAL_WORK_EDITS, _REAL_WORK_TOOLS = 3, 12
_EDITS = (b"Edit", b"Write", b"MultiEdit", b"NotebookEdit")
_TOOL = re.compile(rb'"name": ?"([\w-]+)", ?"input": ?\{(?:"command": ?"((?:[^"\\]|\\.){0,2000}))?')
_SAVE_TOOL, _SAVE_COMMAND = re.compile(rb"teamrecall.*__save$"), re.compile(rb"(?:teamrecall|run\.py\\?\"?) save")


def _is_headless() -> bool:
    """There the agent's last message is the result, and its answer to a reminder would take that place."""
    entry_point = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "")
    return entry_point.startswith("sdk") or "action" in entry_point or bool(os.environ.get("CI"))


def at_stop(turn: Turn) -> str:
    if turn.event.get("stop_hook_active") or _is_headless() or turn.is_switched_off:
        return ""
    reminded = turn.conversation.folder / "reminded-at"  # how long the transcript was then
    with Path(turn.event.get("transcript_path") or os.devnull).expanduser().open("rb") as transcript:
        size = os.fstat(transcript.fileno()).st_size
        before = int(reminded.read_text()) if reminded.exists() else 0
        transcript.seek(max(before if before <= size else 0, size - _TRANSCRIPT_TAIL))
        tools = _TOOL.findall(transcript.read())
    unsaved: list[bytes] = []
    for name, command in tools:
        unsaved.append(name)
        if _SAVE_TOOL.search(name) or _SAVE_COMMAND.search(command):
            unsaved.clear()
    if sum(name in _EDITS for name in unsaved) < _REAL_WORK_EDITS and len(unsaved) < _REAL_WORK_TOOLS:
        return ""
    reminded.write_text(str(size))
    with suppress(ClientError):  # a save would be queued
        turn.tell_server()
    return context.WORTH_SAVING
