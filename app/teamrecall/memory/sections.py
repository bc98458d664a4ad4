"""A body is an opening text, followed by the dated sections that appends have added."""

import re
import unicodedata
from datetime import date
from typing import NamedTuple

from teamrecall.language.markdown.parser import fenced, fenced_parts
from teamrecall.language.scripts import WIDE
from teamrecall.memory.header import split

# With `^` in place of the look-behind, it would be tried at every character.
_DATED = re.compile(r"## (?<![^\n]## )(\d{4}-\d\d-\d\d) · (.+?)(?: · (.+))?$", re.MULTILINE)
_LIKE_DATED = re.compile(r"^ {0,3}+##[^\S\n]++\d{4}-\d\d-\d\d[^\S\n]*+·.+", re.MULTILINE)
_SPACE_BESIDE_WIDE = re.compile(f"(?<=[{WIDE}、。]) | (?=[{WIDE}、。])")
_OTHER_WIDTH = re.compile("[\u3000\uff00-\uffef]+")  # all of NFKC would take 10⁶ for 106


class Section(NamedTuple):
    text: str
    day: date | None = None  # the opening text has none
    author: str = ""
    title: str = ""


def sections(body: str) -> list[Section]:
    found = []
    current, start = Section(""), 0
    for heading in _DATED.finditer(body):
        try:
            day = date.fromisoformat(heading[1])
        except ValueError:
            continue
        found.append(current._replace(text=body[start : heading.start()].strip("\n")))
        current, start = Section("", day, heading[2], heading[3] or ""), heading.end()
    return [*found, current._replace(text=body[start:].strip("\n"))]


def heading_of(section: Section) -> str:
    """Empty for the opening text."""
    return "## " + " · ".join(filter(None, [str(section.day), section.author, section.title])) if section.day else ""


def with_section(body: str, section: Section, before_last: int = 0) -> str:
    """At the end, or before the last so many dated sections."""
    at = [found.start() for found in _DATED.finditer(body)][-before_last] if before_last else len(body)
    return f"{body[:at].rstrip()}\n\n{heading_of(section)}\n\n{section.text}\n\n{body[at:]}".rstrip()


def as_one_section(text: str, already_in: str = "") -> str:
    """Disarms what would pass for the file's own structure, and loses none of it.

    A leading frontmatter block becomes code, and headings like ours are lowered, so that a saved text cannot put
    words in a teammate's mouth.
    """
    document = split(text)
    if document.header:
        text = f"{document.body.strip()}\n\n{fenced(document.header.rstrip())}".lstrip()
    genuine = {heading[0] for heading in _DATED.finditer(already_in)}
    return _LIKE_DATED.sub(lambda line: line[0] if line[0] in genuine else line[0].replace("#", "##", 1), text)


def comparable(text: str) -> str:
    """The text without differences of width and spacing. Inside code, indentation is meaning and stays."""
    text = _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), unicodedata.normalize("NFC", text))
    parts = [
        f"{fence.info.strip()} {part.strip(chr(10)).rstrip()}" if fence else " ".join(part.split())
        for fence, part in fenced_parts(text)
    ]
    return _SPACE_BESIDE_WIDE.sub("", " ".join(filter(None, parts)))
