"""The dashboard's two languages. English texts are the keys of the Japanese ones."""

import re
import tomllib
from functools import cache
from pathlib import Path

from fastapi import Request

_LONGEST_MATCHED = 600  # characters of a message


@cache
def japanese(name: str = "ja") -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def language_of(request: Request) -> str:
    """Browsers list languages in order of preference."""
    wanted = (entry.strip()[:2].lower() for entry in request.headers.get("accept-language", "").split(","))
    return next((language for language in wanted if language in ("en", "ja")), "en")


def translate(language: str, text: str, /, **values: object) -> str:
    text = japanese().get(text, text) if language == "ja" else text
    return text.format(**values) if values else text


@cache
def _message_patterns() -> list[tuple[re.Pattern[str], str]]:
    return [
        (re.compile("(.*?)".join(map(re.escape, english.split("{}")))), translated)
        for english, translated in japanese("ja-messages").items()
    ]


def translate_message(language: str, message: str) -> str:
    """For what the services say: errors, and problems with files or notebooks. Names in it stay as they are."""
    if language != "ja" or len(message) > _LONGEST_MATCHED:
        return message
    for pattern, translated in _message_patterns():
        if found := pattern.fullmatch(message):
            return translated.format(*(translate_message(language, part) for part in found.groups()))
    field, colon, said = message.partition(": ")
    if colon and " " not in field:
        return f"{translate_message(language, field)}: {translate_message(language, said)}"
    first, semicolon, rest = message.partition("; ")
    if semicolon and (translated := translate_message(language, first)) != first:
        return f"{translated}。{translate_message(language, rest)}"
    return message
