"""Marks for what a conversation has been told. A hook keeps them, and sends them back as `shown`."""

from collections.abc import Collection, Iterable

from teamrecall.language.markdown.blocks import Block
from teamrecall.memory.model import Metadata, digest
from teamrecall_shared.text import iso

_DIGEST_LENGTH = 8
_LONGEST_ID = 150  # characters


def mark_of(block: Block) -> str:
    """A passage goes by its words, so its mark outlives edits elsewhere, and a copy in another note has the same."""
    return f"#{digest(' '.join([*block.headings[-1:], block.text]))[:_DIGEST_LENGTH]}"


def version_of(memory: Metadata) -> str:
    """The mark of a memory that was told whole."""
    return f"{memory.id[:_LONGEST_ID]}@{iso(memory.updated)}"


def naming_of(memory: Metadata) -> str:
    """The mark of a memory that the agent has heard of, by an offer or by a part of it."""
    return f"?{memory.id[:_LONGEST_ID]}"


def marks_of(memory: Metadata, told: Iterable[Block], *, is_whole: bool) -> list[str]:
    return [version_of(memory)] if is_whole else [naming_of(memory), *map(mark_of, told)]


def is_told_whole(memory: Metadata, shown: Collection[str]) -> bool:
    return memory.id in shown or version_of(memory) in shown


def ids_in(marks: Iterable[str]) -> set[str]:
    """Of the memories that these marks name."""
    return {mark.removeprefix("?").rpartition("@")[0] or mark.removeprefix("?") for mark in marks if mark[:1] != "#"}
