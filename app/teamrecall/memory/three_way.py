"""Merges two edits of one text, line by line. Only changes to the same lines conflict."""

from difflib import SequenceMatcher
from typing import NamedTuple

from teamrecall.memory.sections import sections


class Clash(NamedTuple):
    mine: str
    theirs: str


class _Edit(NamedTuple):
    start: int  # lines of the base
    end: int
    is_mine: bool
    lines: list[str]


def _edits(base: list[str], side: list[str], is_mine: bool) -> list[_Edit]:
    steps = SequenceMatcher(None, base, side).get_opcodes()
    edits = []
    for kind, start, end, first, last in steps:
        if (
            kind == "replace" and end - start == last - first
        ):  # each line alone, so that a clash is no wider than need be
            edits += [_Edit(start + n, start + n + 1, is_mine, [side[first + n]]) for n in range(end - start)]
        elif kind != "equal":
            edits.append(_Edit(start, end, is_mine, side[first:last]))
    return edits


def _overlapping(edits: list[_Edit]) -> list[list[_Edit]]:
    groups: list[list[_Edit]] = []
    reach = 0
    for edit in sorted(edits):
        is_same_gap = bool(groups) and edit.start == edit.end == groups[-1][-1].start == groups[-1][-1].end
        if edit.start < reach or is_same_gap:
            groups[-1].append(edit)
        else:
            groups.append([edit])
        reach = max(reach, edit.end)
    return groups


def _applied(base: list[str], edits: list[_Edit], start: int, end: int) -> list[str]:
    lines = []
    for edit in edits:
        lines += base[start : edit.start] + edit.lines
        start = edit.end
    return lines + base[start:end]


def _without_appends(base: str, theirs: str) -> tuple[str, str]:
    """Their text up to the sections that were appended since, and those."""
    at = len(theirs)
    for section in reversed(sections(theirs)[len(sections(base)) :]):
        at = theirs.rindex(f"## {section.day} · {section.author}", 0, at)
    return theirs[:at].rstrip(), theirs[at:]


def merge_lines(base: str, mine: str, theirs: str) -> list[str | Clash]:
    """The parts of the result, to be joined with line ends. What they appended comes last, whatever I did."""
    if mine == theirs or base in (mine, theirs):
        return [theirs if mine == base else mine]
    theirs, appended = _without_appends(base, theirs)
    old = base.split("\n")
    parts: list[str | Clash] = []
    done = 0
    for group in _overlapping(_edits(old, mine.split("\n"), True) + _edits(old, theirs.split("\n"), False)):
        start, end = group[0].start, max(edit.end for edit in group)
        sides = [[edit for edit in group if edit.is_mine is is_mine] for is_mine in (True, False)]
        results = [_applied(old, edits, start, end) for edits in sides if edits]
        parts += old[done:start]
        parts += results[0] if results[0] == results[-1] else [Clash("\n".join(results[0]), "\n".join(results[1]))]
        done = end
    return [*parts, *old[done:], *(["", appended] if appended and appended not in mine else [])]
