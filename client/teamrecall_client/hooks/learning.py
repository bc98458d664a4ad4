"""What hooks do for `teamrecall learn`: note a conversation, start the work in the background, and mention drafts."""

from __future__ import annotations

import os
import time
from pathlib import Path

from teamrecall_client import home, locations
from teamrecall_client.hooks.background import in_background
from teamrecall_client.hooks.turn import Turn
from teamrecall_client.learning import backlog

_DAY = 86400


def _transcript_of(turn: Turn) -> str:
    if turn.agent == "copilot":  # most of its events name none
        folder = Path(os.environ.get("COPILOT_HOME") or "~/.copilot").expanduser()
        return str(folder / "session-state" / turn.session / "events.jsonl")
    return str(turn.event.get("transcript_path") or "")


def note(turn: Turn, *, is_due: bool) -> None:
    """One that is not due yet is read once it has been idle, in case its end is never announced."""
    if locations.is_learning_enabled() and "learn" not in turn.workspace.switched_off():
        if transcript := _transcript_of(turn):
            backlog.add(transcript, is_due=is_due)
        if is_due or turn.moment == "start":
            in_background("learn", "work", folder=turn.workspace.root / turn.workspace.settings_folder)


def at_end(turn: Turn) -> str:
    """Of a conversation, or of its context."""
    note(turn, is_due=True)
    return ""


def mention_of(drafts: int) -> list[str]:
    """At most once a day."""
    marker = Path(locations.learning_folder(), "mentioned")
    if not drafts or (marker.exists() and time.time() - marker.stat().st_mtime < _DAY):
        return []
    home.write_privately(marker, "")
    return [f"{drafts} draft(s) from your conversations wait; `teamrecall drafts` shares or discards them"]
