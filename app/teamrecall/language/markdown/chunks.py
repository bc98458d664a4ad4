"""Packs a note's blocks into chunks of a size that one vector can stand for."""

import re
from collections.abc import Iterable, Iterator

from teamrecall.language.markdown.blocks import Block
from teamrecall.language.markdown.inline import read_inline
from teamrecall.language.scripts import weight
from teamrecall.language.sentences import sentence_spans

CHUNK_WEIGHT = 600  # about 600 Latin or 200 Japanese characters
_LONGEST_WHOLE = 900  # a little over is better than a cut sentence or command
_CODE_LINE = re.compile(r"(?:[^\n]*+(?<=\\)\n)*+[^\n]*+\n?")  # with the lines that a backslash continues


def chunks(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """A heading starts a new chunk unless the one before is still short. A label stays with what it introduces."""
    held: list[Block] = []
    size = 0
    for block in (part for whole in blocks for part in _parts(whole)):
        starts_topic = block.kind == "heading" and size > CHUNK_WEIGHT // 3
        if starts_topic or size + weight(block.plain) > CHUNK_WEIGHT:
            cut = _start_of_introduction(held)
            if cut or size > CHUNK_WEIGHT:
                cut = cut or len(held)
                yield held[:cut]
                held = held[cut:]
                size = sum(weight(each.plain) for each in held)
        held.append(block)
        size += weight(block.plain)
    if held:
        yield held


def text_of(chunk: list[Block]) -> str:
    """What is embedded. A chunk that begins within a list or table repeats its lead-in and header."""
    lines: list[str] = []
    header = ""
    for number, block in enumerate(chunk):
        if number == 0:
            lines += [line.strip().replace("**", "") for line in block.lead_in]
        if block.table_header and block.table_header not in (header, block.text):
            lines.append(block.table_header.strip("| ").replace("**", ""))
        header = block.table_header
        lines.append(block.marker.lstrip() + block.plain if block.kind == "item" else block.plain)
    return "\n".join(lines)


def _start_of_introduction(held: list[Block]) -> int:
    """Where the headings and short labels at the end begin. They belong to the next block."""
    at = len(held)
    while at and (held[at - 1].kind == "heading" or _is_label(held[at - 1])):
        at -= 1
    return at


def _is_label(block: Block) -> bool:
    return block.is_prose and block.plain.endswith((":", "：")) and weight(block.plain) < CHUNK_WEIGHT // 3


def _parts(block: Block) -> Iterator[Block]:
    """The block, cut between sentences or lines of code where it is too long."""
    if weight(block.plain) <= (CHUNK_WEIGHT if block.is_prose else _LONGEST_WHOLE):
        yield block
        return
    is_code = block.kind in ("code", "diagram")
    spans = (line.span() for line in _CODE_LINE.finditer(block.text)) if is_code else sentence_spans(block.text)
    for group in _groups(block.text, spans):
        for text in _by_force(group):
            if is_code and text.strip():
                yield block._replace(text=text.strip("\n"), plain=text.strip("\n"))
            elif text.strip():
                yield block._replace(text=text.strip(), plain=read_inline(text.strip(), {}).plain)


def _groups(text: str, spans: Iterable[tuple[int, int]]) -> Iterator[str]:
    first = size = 0
    for start, end in spans:
        added = weight(text[start:end])
        if size and size + added > CHUNK_WEIGHT:
            yield text[first:start]
            first, size = start, 0
        size += added
    yield text[first:]


def _by_force(text: str) -> Iterator[str]:
    """Cuts an endless sentence at a space or comma; failing that, with an overlap that keeps every phrase whole."""
    start = 0
    while weight(text[start : start + _LONGEST_WHOLE + 1]) > _LONGEST_WHOLE:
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
