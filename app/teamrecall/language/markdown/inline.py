"""Reads the markup within one paragraph, heading or table cell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from urllib.parse import unquote

from markdown_it.token import Token

from teamrecall.language.markdown.parser import parse_inline
from teamrecall.language.scripts import WIDE

_PIECE = 4000  # characters that markdown-it gets at once; its cost grows faster than its input
_MOST_MARKS = 400  # in a piece; with more it is no prose, and is read as plain text
_LONGEST_URL = 120  # that is worth its room in a quotation

_MARK = re.compile(r"[\[\]*_`<&\\~]")
_TAG = re.compile(r"(?<![^\s(（、。])#([^\W\d_][\w/-]{0,59})(?![\w/-]|[(:=])")
_NOT_A_TAG = re.compile(r"(?=.*\d)[0-9a-f]{3,8}|([a-f])\1{2,5}|include|define|ifn?def|endif|pragma|L\d+", re.IGNORECASE)
_NOTE_FILE = re.compile(r"(?![a-z]+:|//)([^#?]+\.(?:md|markdown|mdx|mdc))(?:[#?].*)?", re.IGNORECASE)
_MAY_BE_WRAPPED = re.compile(r"[\w,、，`*_'\"\])」）(—–-]")
_STARTS_OWN_LINE = re.compile(
    r"\*\*[^*\n]{1,60}(?:[:：]\*\*|\*\*[:：])|[^\W\d][\w ./'-]{0,24}(?::[ \t]|：)"
    r"|[・●■※]|\d{1,2}[.)）] |[$>] |at [\w.$]+\(|\[?\d{4}-\d\d"
)
_WIDE_OR_ITS_MARKS = re.compile(f"[{WIDE}、。「」（）]")


@dataclass
class Inline:
    text: str = ""  # Markdown to quote: as typed, less images and the targets of relative links
    plain: str = ""  # without markup, but for code spans
    links: list[str] = field(default_factory=list)  # to other notes: names, and relative paths
    tags: list[str] = field(default_factory=list)
    linked: int = 0  # characters of `plain` that are links' labels


def read_inline(source: str, references: dict[str, object]) -> Inline:
    found = Inline()
    texts, plains = list[str](), list[str]()
    for piece in _pieces(unwrap(source)):
        if 0 < len(_MARK.findall(piece)) <= _MOST_MARKS:
            tokens = parse_inline(piece, references)
        else:
            tokens = [Token("text", "", 0, content=piece)]
        for text, plain in _walk(tokens, found):
            texts.append(text)
            plains.append(plain)
    found.text, found.plain = "".join(texts).strip(), "".join(plains).strip()
    return found


def unwrap(source: str) -> str:
    """Joins the lines of a wrapped sentence. A line break stays after a full stop, and before a label or a log line."""
    lines = [line for line in source.split("\n") if line.strip()]
    parts = [line.strip() for line in lines[:1]]
    for before, typed in pairwise(lines):
        line, last = typed.strip(), before.rstrip()[-1]
        is_ended = before.endswith(("  ", ".**", ":**", "。**")) or not _MAY_BE_WRAPPED.match(last)
        if is_ended or _STARTS_OWN_LINE.match(line):
            parts.append("\n")
        elif not (_WIDE_OR_ITS_MARKS.match(last) and _WIDE_OR_ITS_MARKS.match(line)):
            parts.append(" ")
        parts.append(line)
    return "".join(parts)


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _PIECE:
        gap = max(text.rfind(mark, start + _PIECE // 2, start + _PIECE) for mark in ("\n", ". ", "。"))
        end = gap + 1 if gap > 0 else start + _PIECE
        yield text[start:end]
        start = end
    yield text[start:]


def _walk(tokens: list[Token], found: Inline) -> Iterator[tuple[str, str]]:
    """Each token as Markdown and as plain text. Notes its links and tags on the way."""
    after_link = None  # within a link: what will close it
    for number, token in enumerate(tokens):
        kind = token.type
        if kind in ("text", "text_special"):
            if after_link is not None:
                found.linked += len(token.content)
            elif "#" in token.content:
                found.tags += [tag for tag in _TAG.findall(token.content) if not _NOT_A_TAG.fullmatch(tag)]
            yield token.markup or token.content, token.content
        elif kind == "code_inline":
            padding = " " if "`" in token.content else ""
            code = f"{token.markup}{padding}{token.content}{padding}{token.markup}"
            yield code, code
        elif kind in ("softbreak", "hardbreak"):
            yield "\n", "\n"
        elif kind == "wiki_link":
            found.links.append(token.info)
            found.linked += len(token.content)
            yield token.markup, token.content
        elif kind == "link_open":
            target = str(token.attrs["href"])
            if note := _NOTE_FILE.fullmatch(target):
                found.links.append(unquote(note[1]))
            is_worth_it = "://" in target and len(target) <= _LONGEST_URL and token.markup != "autolink"
            has_label = tokens[number + 1].type not in ("image", "link_close")
            after_link = f"]({target})" if is_worth_it and has_label else ""
            yield "[" if after_link else "", ""
        elif kind == "link_close":
            yield after_link or "", ""
            after_link = None
        elif kind != "image":
            yield token.markup, ""


def is_too_dense(source: str) -> bool:
    """For a reader that cannot take a paragraph in pieces."""
    return len(source) > 10 * _PIECE or len(_MARK.findall(source)) > _MOST_MARKS
