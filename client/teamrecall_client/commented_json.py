"""JSON as people keep their settings in it: with comments, and in a layout of their own that an edit must keep."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_INDENT = "  "
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: Any  # a member's name, or an element's position
    start: int
    value_start: int
    end: int


def _blanked(text: str) -> str:
    """With spaces for its comments, so that everything else stays where it is."""
    return _STRING_OR_COMMENT.sub(lambda found: " " * len(found[0]) if found[1] else found[0], text)


def parse(text: str) -> Any:
    return json.loads(_blanked(text))


def edited(text: str, wanted: Any) -> str:
    """Changes as little as it takes for the text to hold `wanted`. It gives up where a step changes nothing."""
    while parse(text) != wanted:
        blanked = _blanked(text)
        before, text = text, _one_step(text, blanked, len(blanked) - len(blanked.lstrip()), wanted)
        if text == before:
            break
    return text


def _items(blanked: str, opening: int) -> tuple[list[_Item], int]:
    """Of the object or array that opens there, and where it closes."""

    def after(position: int) -> int:
        return position + len(_BETWEEN.match(blanked, position)[0])  # type: ignore[index]

    items: list[_Item] = []
    start = after(opening + 1)
    while blanked[start] not in "]}":
        key, key_end = _DECODER.raw_decode(blanked, start) if blanked[opening] == "{" else (len(items), start)
        end = _DECODER.raw_decode(blanked, after(key_end))[1]
        items.append(_Item(key, start, after(key_end), end))
        start = after(end)
    return items, start


def _one_step(text: str, blanked: str, start: int, wanted: Any) -> str:
    held, end = _DECODER.raw_decode(blanked, start)
    if type(held) is not type(wanted) or not isinstance(held, (dict, list)):
        return text[:start] + json.dumps(wanted, ensure_ascii=False) + text[end:]
    items, closing = _items(blanked, start)
    for item in reversed(items) if isinstance(held, dict) else items:  # of two members of one name, the last counts
        if isinstance(held, dict):
            is_gone = item.key not in wanted
        else:
            is_gone = item.key >= len(wanted) or (held[item.key] != wanted[item.key] and wanted[item.key] in held)
        if is_gone:
            return _without(text, blanked, items, item)
        if held[item.key] != wanted[item.key]:
            return _one_step(text, blanked, item.value_start, wanted[item.key])
    if isinstance(held, list):
        return _with(text, start, items, closing, "", wanted[len(held)])
    name = next(name for name in wanted if name not in held)
    return _with(text, start, items, closing, f"{json.dumps(name, ensure_ascii=False)}: ", wanted[name])


def _without(text: str, blanked: str, items: list[_Item], item: _Item) -> str:
    comma = blanked.index(",", item.end) if item is not items[-1] else blanked.rfind(",", items[0].start, item.start)
    start = len(text[: item.start].rstrip())
    start = item.start if blanked[start - 1] == " " else start  # the line end after a comment stays
    for cut, end in sorted([(start, item.end), *[(comma, comma + 1)] * (comma >= 0)], reverse=True):
        text = text[:cut] + text[end:]
    return text


def _with(text: str, opening: int, items: list[_Item], closing: int, name: str, value: Any) -> str:
    line_end = "\r\n" if "\r\n" in text else "\n"
    line = text[text.rfind("\n", 0, opening) + 1 : opening]
    outer = line_end + line[: len(line) - len(line.lstrip())]
    written = f"\n{name}{json.dumps(value, ensure_ascii=False, indent=_INDENT)}".replace("\n", outer + _INDENT)
    last = items[-1].end if items else opening + 1
    return text[:last] + "," * bool(items) + text[last:closing].rstrip() + written + outer + text[closing:]
