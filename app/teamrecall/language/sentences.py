"""Cuts Markdown into sentences, code and headings. Every piece is a verbatim part of the text."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from teamrecall.language.scripts import weight

Kind = Literal["prose", "code", "heading"]

_FENCE = re.compile(r"\s*(?:(`{3,})[^`]*|(~{3,}).*)")
_HEADING = re.compile(r"#{1,6}[ \t]+\S")
_BULLET = re.compile(r"\s*(?:[-*+>]\s+|\d{1,3}[.)]\s+|・)")
_WRAPPED = re.compile(r"\s*[a-z(]")
_END = re.compile(r"`[^`\n]+`|「[^「」\n]{0,80}」|(?P<end>[。！？]+[」』）]*|[.!?]+[\"')”]*(?=\s+[^a-z\s./-]))")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|cf|Mr|Mrs|Ms|Dr|St|No|approx|[A-Z])|\s)\.$")


class Piece(NamedTuple):
    kind: Kind
    text: str


def blocks(text: str) -> Iterator[Piece]:
    """Paragraphs, headings, and the insides of code fences."""
    lines: list[str] = []
    fence = ""
    for line in text.split("\n"):
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                yield from _block("code", lines)
                fence = ""
            else:
                lines.append(line)
        elif opening := _FENCE.fullmatch(line):
            yield from _block("prose", lines)
            fence = opening[1] or opening[2]
        elif _HEADING.match(line):
            yield from _block("prose", lines)
            yield Piece("heading", line.strip())
        elif line.strip():
            lines.append(line)
        else:
            yield from _block("prose", lines)
    yield from _block("code" if fence else "prose", lines)


def _block(kind: Kind, lines: list[str]) -> Iterator[Piece]:
    text = "\n".join(lines).strip("\n").rstrip()
    lines.clear()
    if text:
        yield Piece(kind, text)


def sentence_ends(paragraph: str) -> list[int]:
    """The offset after each sentence. A line break ends one, unless the line was merely wrapped."""
    ends = {
        found.end()
        for found in _END.finditer(paragraph)
        if found["end"] and not _ABBREVIATION.search(paragraph[max(0, found.end() - 9) : found.end()])
    }
    offset = 0
    for line in paragraph.split("\n"):
        offset += len(line) + 1
        wrapped = line.endswith(("\\", "、", ",")) or (len(line) > 50 and _WRAPPED.match(paragraph, offset))
        if not wrapped:
            ends.add(offset - 1)
    return sorted(ends | {len(paragraph)})


def pieces(text: str) -> Iterator[Piece]:
    """Sentences without their bullets, whole code blocks, and headings without their marks."""
    for block in blocks(text):
        if block.kind == "heading":
            yield Piece("heading", block.text.lstrip("#").strip())
        elif block.kind == "code":
            yield block
        else:
            start = 0
            for end in sentence_ends(block.text):
                bullet = _BULLET.match(block.text, start, end)
                sentence = block.text[bullet.end() if bullet else start : end].strip()
                start = end
                if any(character.isalnum() for character in sentence):
                    yield Piece("prose", sentence)


def sentences(text: str) -> list[str]:
    return [piece.text for piece in pieces(text) if piece.kind == "prose"]


def fenced(code: str) -> str:
    """The code in a fence that nothing inside it can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}\n{code}\n{fence}"


def shorten(text: str, most: int) -> str:
    """One line of at most this weight, ending in an ellipsis where it was cut."""
    line = " ".join(text[: most * 4].split())
    if weight(line) <= most:
        return line
    line = line[: most - 1]
    while weight(line) >= most:
        line = line[:-1]
    whole_words = line.rpartition(" ")[0]
    return (whole_words if len(whole_words) > len(line) * 0.7 else line) + "…"
