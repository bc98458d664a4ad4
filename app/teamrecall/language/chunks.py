"""Packs a text's paragraphs into chunks of a size that one vector can stand for."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from teamrecall.language.scripts import weight
from teamrecall.language.sentences import Piece, blocks, fenced, sentence_ends

CHUNK_WEIGHT = 600  # about 600 Latin or 200 Japanese characters
_LONGEST_SENTENCE = 900  # a little over is better than a cut sentence or command


class Chunk(NamedTuple):
    text: str
    heading: str  # the nearest one above, or empty


def chunks(text: str) -> Iterator[Chunk]:
    held: list[str] = []
    size = 0
    heading = opened_under = ""
    has_content = False
    for block in blocks(text):
        for part in _parts(block):
            starts_topic = block.kind == "heading" and size > CHUNK_WEIGHT // 3
            if (has_content or size > CHUNK_WEIGHT) and (starts_topic or size + weight(part) > CHUNK_WEIGHT):
                yield Chunk("\n\n".join(held), opened_under)
                held, size, has_content = [], 0, False
            if block.kind == "heading":
                heading = part.lstrip("#").strip()
            if not held:
                opened_under = heading
            held.append(part)
            size += weight(part)
            has_content |= block.kind != "heading"
    if held:
        yield Chunk("\n\n".join(held), opened_under)


def _parts(block: Piece) -> Iterator[str]:
    """The block, cut between sentences or lines of code where it is too long."""
    text, is_code = block.text, block.kind == "code"
    if weight(text) <= (_LONGEST_SENTENCE if is_code else CHUNK_WEIGHT):
        yield fenced(text) if is_code else text
        return
    ends = [line.end() for line in re.finditer(r"(?<!\\)\n", text)] + [len(text)] if is_code else sentence_ends(text)
    start = last = 0
    cuts = []
    for end in ends:
        if last > start and weight(text[start:end]) > CHUNK_WEIGHT:
            cuts.append(text[start:last])
            start = last
        last = end
    for cut in [*cuts, text[start:]]:
        for part in _by_force(cut):
            if part.strip():
                yield fenced(part.strip("\n")) if is_code else part.strip()


def _by_force(text: str) -> Iterator[str]:
    """Cuts an endless sentence at a space or comma; failing that, with an overlap that keeps every phrase whole."""
    start = 0
    while weight(text[start : start + _LONGEST_SENTENCE + 1]) > _LONGEST_SENTENCE:
        window = text[start : start + CHUNK_WEIGHT]
        window = window[: CHUNK_WEIGHT * len(window) // weight(window)]
        gap = max(window.rfind(mark) for mark in " \n、")
        if gap > len(window) // 2:
            yield window[: gap + 1]
            start += gap + 1
        else:
            yield window
            start += len(window) * 4 // 5
    yield text[start:]
