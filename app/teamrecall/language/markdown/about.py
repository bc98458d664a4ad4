"""What a note says about itself: its title, its first real prose, and labelled facts such as a date or status."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from teamrecall.language.markdown.blocks import Block, blocks, is_bold_label
from teamrecall.language.scripts import WIDE, fold, weight
from teamrecall.language.sentences import sentences, shorten

TITLE_WEIGHT, SUMMARY_WEIGHT = 120, 240
_OPENING = 24_000  # characters that are read for this
_TOP_BLOCKS = 24  # a note's own facts stand near its top
_SHORTEST_SUMMARY = 20  # "Option 3." says nothing yet

CREATED = (
    *("created", "date", "created at", "date created", "created time", "created on", "creation date", "decision date"),
    *("日付", "作成日", "作成日時", "決定日", "日時", "起票日"),
)
UPDATED = (
    *("updated", "modified", "last modified", "updated at", "lastmod", "date modified", "date updated", "last updated"),
    *("last edited time", "last edited", "更新日", "更新日時", "最終更新", "最終更新日", "最終更新日時"),
)
STATUS = ("status", "ステータス", "状態")
_OTHER_FACTS = re.compile(
    r"authors?|owners?|deciders?|decision makers|consulted|informed|reviewers?|tags?|category|source|type|version"
    r"|priority|branch|model|issues?|pr|related|scope|severity|session|impact|confidence|supersede[sd](?: by)?"
    r"|technical story|created by|participants|attendees|completed|作成者|担当者?|著者|タグ|関連.*|種別|参加者|対象"
)
_FACT = re.compile(r"\W{0,4}?([^\W\d_][\w ]{0,24}?) ?[:：][ \u3000]*(.*)")
_SECTION_NUMBER = re.compile(r"^[\W\d]+")
_DECISION = re.compile(r"(?:the |final )?decisions?(?: outcome| made)?|決定(?:事項|内容)?|結論|採用案")
_GENERIC_HEADING = re.compile(
    r"overview|summary|introduction|intro|background|context(?: and problem statement)?|steps?|notes?|problem|status"
    r"|description|usage|purpose|goals?|todo|agenda|(?:table of )?contents|decision|symptoms?|details|readme|index"
    r"|概要|はじめに|背景|目的|手順|メモ|目次|課題|コンテキスト|ステータス|議題|内容"
)
_ONE_VALUE = re.compile(r"[!-~]{1,80}(?<![.!?])")
_SUMMARY_LABEL = re.compile(r"(?i)^(?:statement|summary|tl;dr|description|概要|要約) ?[:：] ?")
_HAS_WORDS = re.compile(r"[^\W_]")  # a ruled line or a merge's `=======` has none
_MDX_IMPORT = re.compile(r"import .+ from ['\"]")
_NOTION_ID = re.compile(r" [0-9a-f]{32}$")
_TYPED_AS_A_TITLE = re.compile(f"[ {WIDE}]")


class Fact(NamedTuple):
    name: str  # folded
    value: str  # plain text
    block: Block


def opening_blocks(text: str) -> tuple[Block, ...]:
    return blocks(text[:_OPENING])


@lru_cache(4096)
def heading_key(heading: str) -> str:
    """Without its number, emoji and colon."""
    return _SECTION_NUMBER.sub("", fold(heading)).rstrip(": ")


def is_generic_heading(heading: str) -> bool:
    return bool(_GENERIC_HEADING.fullmatch(heading_key(heading)))


def facts(opening: Sequence[Block]) -> list[Fact]:
    """`Name: value` lines, a table's rows or columns, and what stands under a Status or Date heading."""
    found: list[Fact] = []
    for block in opening[:_TOP_BLOCKS]:
        under = heading_key(block.headings[-1]) if block.headings else ""
        if block.kind == "row":
            found += _in_row(block, is_first=not any(fact.block.kind == "row" for fact in found))
        elif block.is_prose or block.kind == "heading":
            for line in block.plain.split("\n"):
                labelled = _FACT.fullmatch(line[:300])
                if labelled and _is_fact_name(fold(labelled[1])):
                    found.append(Fact(fold(labelled[1]), labelled[2], block))
                elif block.is_prose and under in STATUS + CREATED:
                    found.append(Fact(under, line[:300], block))
    return found


def _is_fact_name(name: str) -> bool:
    return name in CREATED + UPDATED + STATUS or bool(_OTHER_FACTS.fullmatch(name))


def _in_row(row: Block, is_first: bool) -> Iterator[Fact]:
    """A table of properties has its names in the first column, or above a single row."""
    header = [cell.strip(" *_:：") for cell in row.table_header.strip("|").split(" | ")]
    cells = [cell.strip(" :：") for cell in row.plain.split(" | ")]
    if len(cells) == 2 and _is_fact_name(fold(cells[0])):
        yield Fact(fold(cells[0]), cells[1], row)
        if is_first and len(header) == 2 and _is_fact_name(fold(header[0])):
            yield Fact(fold(header[0]), header[1], row)
    elif is_first and len(row.headings) <= 1 and all(_is_fact_name(fold(name)) for name in header):
        yield from (Fact(fold(name), cell, row) for name, cell in zip(header, cells, strict=False))


def own_heading(opening: Sequence[Block]) -> str:
    """The heading that comes before any real prose."""
    for block in opening:
        if block.kind == "heading" and _HAS_WORDS.search(block.plain):
            return block.plain
        if _prose_of(block):
            break
    return ""


def headline(text: str) -> str:
    """The title that a text gets when nobody gave one: its first heading or sentence."""
    opening = opening_blocks(text)
    worded = (block.plain for block in opening if _HAS_WORDS.search(block.plain))
    first = own_heading(opening) or _first_sentence(opening) or next(worded, opening[0].plain if opening else "")
    return shorten(first, TITLE_WEIGHT).rstrip("。.:：")


def file_title(path: str) -> str:
    return _NOTION_ID.sub("", unicodedata.normalize("NFC", PurePosixPath(path).stem))


def title_of(text: str, name: str) -> str:
    """Its own heading; else a file name that was typed as a title; else its first sentence."""
    heading = own_heading(opening_blocks(text))
    if heading and not is_generic_heading(heading):
        return headline(text)
    if name and (heading or _TYPED_AS_A_TITLE.search(name)):
        return name
    return headline(text) or name


def decision_blocks(opening: Sequence[Block]) -> list[Block]:
    return [block for block in opening if any(_DECISION.fullmatch(heading_key(each)) for each in block.headings)]


def summary_of(text: str) -> str:
    """The summary that a text gets when nobody gave one: what it decided, or else its first real sentence."""
    opening = opening_blocks(text)
    return shorten(
        _first_sentence(decision_blocks(opening), whole=True) or _first_sentence(opening, whole=True), SUMMARY_WEIGHT
    )


def _first_sentence(among: Sequence[Block], *, whole: bool = False) -> str:
    """With `whole`, a mere label or the start of a list takes along what follows."""
    for is_choosy in (True, False):
        said = (sentence for block in among for sentence in _prose_of(block, is_choosy))
        if not (first := next(said, "")):
            continue
        if whole and first.endswith((":", "：")):
            led = (
                block for block in among if block.lead_in and block.lead_in[-1].replace("*", "").endswith(first[-12:])
            )
            return f"{first} {'; '.join(block.plain[:SUMMARY_WEIGHT] for block in led)}".strip()
        if whole and weight(first) < _SHORTEST_SUMMARY and re.match(r"(?i)option|案|選択肢", first):
            return f"{first} {next(said, '')}".strip()
        return _SUMMARY_LABEL.sub("", first) or first
    return ""


def _prose_of(block: Block, is_choosy: bool = True) -> list[str]:
    """Its sentences. A choosy reader passes over metadata, labels, tables of contents and callouts."""
    if not block.is_prose or (block.headings and heading_key(block.headings[-1]) in STATUS + CREATED):
        return []
    lines = [line for line in block.plain[:_OPENING].split("\n") if _HAS_WORDS.search(line)]
    if is_choosy:
        is_decision = any(_DECISION.fullmatch(heading_key(heading)) for heading in block.headings)
        if block.is_aside or (is_bold_label(block.text) and not is_decision):
            return []
        lines = [line for line in lines if not _is_metadata(line[:300], len(block.headings) <= 1)]
    return sentences("\n".join(lines))


def _is_metadata(line: str, is_at_top: bool) -> bool:
    if all(word.startswith("#") for word in line.split()) or _MDX_IMPORT.match(line):
        return True
    labelled = _FACT.fullmatch(line)
    if not labelled:
        return False
    is_one_value = is_at_top and _ONE_VALUE.fullmatch(labelled[2]) and not _SUMMARY_LABEL.match(line)
    return bool(is_one_value) or _is_fact_name(fold(labelled[1]))
