"""The Markdown checklists that hold progress and follow-ups: `- [x] field | field | field`."""

from __future__ import annotations

import re
from typing import NamedTuple

_ITEM = re.compile(r"[-*] \[([ xX])\] +(.*)")


class Item(NamedTuple):
    ticked: bool
    fields: list[str]
    note: str = ""

    def field(self, number: int) -> str:
        return self.fields[number] if number < len(self.fields) else ""


def read(text: str) -> tuple[list[str], list[Item]]:
    """The lines that are no item, which are kept at the top, and the items."""
    others, items = list[str](), list[Item]()
    for line in text.split("\n"):
        if found := _ITEM.fullmatch(line):
            fields = [field.strip().replace("\\|", "|") for field in re.split(r"(?<!\\)\|", found[2])]
            items.append(Item(found[1] != " ", fields))
        elif items and line.startswith("  >"):
            items[-1] = items[-1]._replace(note=f"{items[-1].note}{line[4:]}\n")
        elif line.strip():
            others.append(line)
    return others, items


def write(others: list[str], items: list[Item]) -> str:
    """No field or note can pass for an item of its own."""
    lines = [*others, ""]
    for item in items:
        fields = (" ".join(field.split()).replace("|", "\\|") for field in item.fields)
        lines += [
            f"- [{'x' if item.ticked else ' '}] {' | '.join(fields)}",
            *(f"  > {line}" for line in item.note.splitlines()),
        ]
    return "\n".join(lines) + "\n"
