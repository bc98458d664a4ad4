"""Small operations on text."""

from __future__ import annotations

import re
from datetime import datetime, timezone

_LINE_END = re.compile(r"\r+\n?")
_OTHER_BREAK = re.compile("[\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_TERMINAL_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def iso(moment: datetime) -> str:
    return moment.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def with_plain_line_ends(text: str) -> str:
    """With \\n for every line end, and without the marks that some editors put at either end of a file."""
    text = _LINE_END.sub(lambda end: "\n" if end[0].endswith("\n") else "\n" * len(end[0]), text)
    return text.lstrip("\ufeff").rstrip("\x1a")


def on_plain_lines(text: str) -> str:
    """With a space for whatever only some readers take for a line break."""
    return _OTHER_BREAK.sub(" ", text)


def truncate(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def printable(text: str) -> str:
    """Without what would control a terminal."""
    return _TERMINAL_CONTROLS.sub("�", text)
