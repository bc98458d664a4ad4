"""Reads a model's answer, and keeps the proposals that the conversation bears out."""

from __future__ import annotations

import json
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

from teamrecall_client.errors import ClientError
from teamrecall_client.hooks.transcript_lines import Listener, read_line
from teamrecall_client.learning.excerpt import Part, lines_of
from teamrecall_client.learning.request import MOST_PROPOSALS, TYPES
from teamrecall_shared.redaction import redact
from teamrecall_shared.text import truncate

Json = dict[str, Any]
_SHORTEST_QUOTE, _LONGEST_QUOTE, _LONGEST_BODY = 12, 600, 4000  # the first in bytes, the others in characters
_LONGEST_NAME, _MOST_NAMES = 200, 5
_SPEAKERS = ("person", "agent", "error")  # the first that holds a quote said it
_MOST_TRIES = 20
_MOST_OF_A_QUOTE, _SHORTEST_ECHO = 0.6, 20  # a share, and letters
_LOOKED_BACK = 20_000_000  # bytes before the part


def proposals_in(answer: str) -> list[Any]:
    """Models like to put a fence or a sentence around their JSON."""
    for opening in list(re.finditer(r'\{\s*"', answer))[:_MOST_TRIES]:
        with suppress(ValueError, RecursionError, KeyError):
            if isinstance(found := json.JSONDecoder().raw_decode(answer, opening.start())[0]["memories"], list):
                return found
    raise ClientError('the answer was not the JSON that was asked for, {"memories": […]}')


def _plain(text: str) -> str:
    """Line breaks, emphasis and the width of characters do not count."""
    return " ".join(re.sub(r"(?m)^\| |[*`]", "", unicodedata.normalize("NFKC", text)).split())


def _text(value: object) -> str:
    text = value if isinstance(value, str) else ""
    return redact(text.encode(errors="replace").decode().replace("＠", "@").replace("\0", ""))[0].strip()


def _texts(value: object) -> list[str]:
    texts = filter(None, map(_text, value if isinstance(value, list) else []))
    return [text for text in texts if len(text.encode()) <= _LONGEST_NAME and text.isprintable()][:_MOST_NAMES]


def _tidied(proposal: Any, part: Part) -> Json | None:
    fields = proposal if isinstance(proposal, dict) else {}
    body, quote = _text(fields.get("body")), _text(fields.get("quote"))
    wanted = _plain(quote)
    holders = {entry.speaker for entry in part.entries if wanted in _plain(entry.text)}
    said_by = next((speaker for speaker in _SPEAKERS if speaker in holders), None)
    kind = fields.get("type") if fields.get("type") in TYPES else None
    is_borne_out = said_by and len(wanted.encode()) >= _SHORTEST_QUOTE and (said_by, kind) != ("error", "decision")
    if not (is_borne_out and 0 < len(body) <= _LONGEST_BODY):
        return None
    return {
        "body": body,
        "quote": quote,
        "said_by": said_by,
        "title": truncate(_text(fields.get("title")), _LONGEST_NAME) or None,
        "type": kind,
        "questions": _texts(fields.get("questions")),
        "paths": [path for path in _texts(fields.get("paths")) if not re.search(r"^[/~]|^\w:|\.\.|\\", path)],
    }


def _letters(text: str) -> str:
    """Without line numbers, markup or wrapping."""
    return re.sub(r"[\W\d_]+", "", unicodedata.normalize("NFKC", text)).lower()


def _stretches(quote: str) -> list[str]:
    """Its start, middle and end, which overlap. A text that holds one of them holds most of the quote."""
    letters = _letters(quote)
    length = min(len(letters), max(_SHORTEST_ECHO, int(_MOST_OF_A_QUOTE * len(letters))))
    spare = len(letters) - length
    return [letters[start : start + length] for start in {0, spare // 2, spare} if letters]


class _Echoes(Listener):
    """Finds the quotes that the agent merely repeated from an earlier tool result, such as a file or a web page."""

    def __init__(self, quotes: set[str]) -> None:
        self.unsaid, self.echoed = quotes, set[str]()
        self._stretches = {quote: _stretches(quote) for quote in quotes}

    def add_result(self, output: str, call_id: str, has_failed: bool) -> None:
        text = _letters(output)
        self.echoed |= {quote for quote in self.unsaid if any(each in text for each in self._stretches[quote])}

    def add_reply(self, reply: str) -> None:
        text = _plain(reply)
        self.unsaid = {quote for quote in self.unsaid if quote not in text}


def borne_out(proposals: list[Any], part: Part, transcript: Path) -> list[Json]:
    kept = [each for each in (_tidied(proposal, part) for proposal in proposals[: 4 * MOST_PROPOSALS]) if each]
    errors = _letters(" ".join(entry.text for entry in part.entries if entry.speaker == "error"))
    by_agent = {_plain(each["quote"]) for each in kept if each["said_by"] == "agent"}
    echoes = _Echoes({quote for quote in by_agent if not any(each in errors for each in _stretches(quote))})
    seen: set[str] = set()
    for line, end in lines_of(transcript, max(0, part.start - _LOOKED_BACK)):
        if end > part.end or not echoes.unsaid - echoes.echoed:
            break
        read_line(line, echoes, seen)
    kept = [each for each in kept if _plain(each["quote"]) not in echoes.echoed]
    return [{**each, "quote": truncate(each["quote"], _LONGEST_QUOTE)} for each in kept[:MOST_PROPOSALS]]
