"""What a model is asked about a conversation."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from teamrecall_client.learning.excerpt import Entry

MOST_PROPOSALS = 5
_INSTRUCTIONS = Path(__file__).with_name("request.txt").read_text("utf-8")
OPENING = _INSTRUCTIONS.partition("\n")[0]  # by which the transcripts of these requests are known
SYSTEM = "You extract lasting knowledge from a conversation. You have no tools. Answer with the JSON alone."
TYPES = ("decision", "feedback", "project", "reference")
_TEXT, _TEXTS = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
_FIELDS = {
    **dict.fromkeys(("body", "quote", "title"), _TEXT),
    "type": {"type": "string", "enum": list(TYPES)},
    **dict.fromkeys(("questions", "paths"), _TEXTS),
}


def _object(fields: dict[str, object]) -> dict[str, object]:
    """Codex takes only schemas in which every field is required."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


SCHEMA = _object({"memories": {"type": "array", "items": _object(dict(_FIELDS))}})


def request_for(entries: Sequence[Entry]) -> str:
    """An agent program would read in the file behind an `@name`, so that sign is sent at full width."""
    said = (f"{entry.speaker.upper()}: {entry.text}".replace("\n", "\n|   ") for entry in entries)
    excerpt = "\n".join(f"| {each}" for each in said).replace("@", "＠")
    return f"{_INSTRUCTIONS}\n{excerpt}\n\nThat was the excerpt. Now give the JSON.\n"


def tokens_in(text: str) -> int:
    """An estimate: four ASCII characters make a token, and any other is one."""
    ascii_characters = len(text.encode("ascii", "ignore"))
    return ascii_characters // 4 + len(text) - ascii_characters
