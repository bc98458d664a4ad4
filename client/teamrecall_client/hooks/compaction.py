"""Notices a compaction in the agents that announce one before it, and say nothing after.

Gemini CLI announces one before every request, and mostly makes none. There, the transcript tells whether it did.
"""

from __future__ import annotations

import os
import re

from teamrecall_client import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from teamrecall_client.hooks.tool_events import Event

EVENTS = ("PreCompress", "PreCompact")
_ANNOUNCED = "compaction"  # holds the transcript's length then, or nothing where the compaction is certain
_AROUND = 200_000  # bytes of the transcript that are read, before that point and after it
_SHRUNK = 0.7  # of a request's tokens
_TOKENS = rb'"tokens": ?\{"input": ?(\d+)'


def _marker(event: Event) -> str:
    return os.path.join(locations.context_folder(str(event.get("session_id")), ""), _ANNOUNCED)


def is_in_doubt(event: Event) -> bool:
    return bool(event["hook_event_name"] == "PreCompress" and event.get("trigger") != "manual")


def note(event: Event) -> None:
    """Only for a conversation that has been told something."""
    marker, transcript = _marker(event), str(event.get("transcript_path") or "")
    if os.path.isdir(os.path.dirname(marker)) and not (is_in_doubt(event) and os.path.exists(marker)):
        with open(marker, "w") as file:
            file.write(str(os.path.getsize(transcript)) if is_in_doubt(event) and os.path.isfile(transcript) else "")


def has_happened(event: Event) -> bool:
    """It stays true until the context is forgotten."""
    marker = _marker(event)
    if event.get("agent_id") or not os.path.exists(marker):
        return False
    length, transcript = locations.text_of(marker), str(event.get("transcript_path") or "")
    if not length or not os.path.isfile(transcript):
        return True
    with open(transcript, "rb") as file:
        file.seek(start := max(0, int(length) - _AROUND))
        before, after = file.read(int(length) - start), file.read(_AROUND)
    counts = [int(count) for count in re.findall(_TOKENS, before)[-1:] + re.findall(_TOKENS, after)]
    if b"<state_snapshot>" in after or any(0 < now < _SHRUNK * then for then, now in zip(counts, counts[1:])):
        return True
    if counts[1:]:
        os.unlink(marker)
    return False
