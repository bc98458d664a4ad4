"""Merges two edits of one memory: its sections by what they are, wherever they stand, and each one's lines."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from itertools import chain
from typing import NamedTuple

from teamrecall.memory.sections import Section, heading_of, sections

_SAME_SECTION = 0.5  # of their lines, for two under different headings


class Clash(NamedTuple):
    mine: str
    theirs: str


Parts = list[str | Clash]  # to be joined with line ends
_Name = int | tuple[Section, int]  # a section of the base by its number; a new one by itself, and which copy it is


class _Edit(NamedTuple):
    start: int  # lines of the base
    end: int
    is_mine: bool
    lines: list[str]


def _edits(base: list[str], side: list[str], is_mine: bool) -> list[_Edit]:
    edits = []
    for kind, start, end, first, last in SequenceMatcher(None, base, side).get_opcodes():
        is_line_for_line = kind == "replace" and end - start == last - first
        if is_line_for_line:  # each alone, so that a clash is no wider than need be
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


def merge_lines(base: str, mine: str, theirs: str) -> Parts:
    """Only changes to the same lines clash."""
    if mine == theirs or base in (mine, theirs):
        return [theirs if mine == base else mine]
    old = base.split("\n")
    parts: Parts = []
    done = 0
    for group in _overlapping(_edits(old, mine.split("\n"), True) + _edits(old, theirs.split("\n"), False)):
        start, end = group[0].start, max(edit.end for edit in group)
        sides = [[edit for edit in group if edit.is_mine is is_mine] for is_mine in (True, False)]
        results = [_applied(old, edits, start, end) for edits in sides if edits]
        parts += old[done:start]
        parts += results[0] if results[0] == results[-1] else [Clash("\n".join(results[0]), "\n".join(results[1]))]
        done = end
    return [*parts, *old[done:]]


def _likeness(one: Section, other: Section) -> float:
    ours, theirs = (set(filter(None, each.text.split("\n"))) for each in (one, other))
    return 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1)


def _named(base: Sequence[Section], side: Sequence[Section]) -> dict[_Name, Section]:
    """One side's sections in their order. A day's appends by one author share a heading, and a merge gives an opening
    one, so the text counts too. The surest matches are made first."""
    # Two sections match if they have the same key, and pass the test.
    steps: list[tuple[Callable[[Section], Hashable], Callable[[Section, Section], bool]]] = [
        (lambda each: each, lambda *_: True),
        (lambda each: each.text, lambda *_: True),
        (heading_of, lambda old, new: _likeness(old, new) > 0),
        (lambda _: None, lambda old, new: _likeness(old, new) >= _SAME_SECTION),
        (heading_of, lambda *_: True),
    ]
    numbers: dict[int, int] = {}  # the base's, by the side's
    for key, test in steps:
        free: dict[Hashable, deque[int]] = defaultdict(deque)
        for at, new in enumerate(side):
            if at not in numbers:
                free[key(new)].append(at)
        for number in sorted(set(range(len(base))) - set(numbers.values())):
            alike = free[key(base[number])]
            if (match := next((at for at in alike if test(base[number], side[at])), None)) is not None:
                numbers[match] = number
                alike.remove(match)
    named: dict[_Name, Section] = {}
    copies: Counter[Section] = Counter()
    for at, new in enumerate(side):
        named[numbers.get(at, (new, copies[new]))] = new
        copies[new] += 1
    return named


def _in_order(mine: Sequence[_Name], theirs: Sequence[_Name]) -> list[_Name]:
    """In their order, unless I changed it. What only the other side has follows what it followed there."""
    kept = [name for name in mine if isinstance(name, int)]
    order, other = (theirs, mine) if kept == sorted(kept) else (mine, theirs)
    runs = {name: [name] for name in order}  # each with what follows it
    run = opening = list[_Name]()
    for name in other:
        if name in runs:
            run = runs[name]
        else:
            run.append(name)
    return [*opening, *chain.from_iterable(runs.values())]


def _written(section: Section | None) -> str:
    return "\n\n".join(filter(None, [heading_of(section), section.text])) if section else ""


def _merged_section(base: Section | None, mine: Section | None, theirs: Section | None) -> Parts:
    if not (base and mine and theirs):
        kept = mine or theirs
        if not base:
            return [_written(kept)]
        return [] if kept == base else [Clash(_written(mine), _written(theirs))]
    heading = heading_of(theirs if heading_of(mine) == heading_of(base) else mine)
    return [*([heading, ""] if heading else []), *merge_lines(base.text, mine.text, theirs.text)]


def merge_bodies(base: str, mine: str, theirs: str) -> Parts:
    if mine == theirs or base in (mine, theirs):
        return [theirs if mine == base else mine]
    old, ours, other = ([each for each in sections(body) if each.text or each.day] for body in (base, mine, theirs))
    my_sections, their_sections = _named(old, ours), _named(old, other)
    merged = [
        _merged_section(old[name] if isinstance(name, int) else None, my_sections.get(name), their_sections.get(name))
        for name in _in_order(list(my_sections), list(their_sections))
    ]
    # Text without a heading belongs to the section above it, so it has to come first.
    merged.sort(key=lambda parts: bool(parts) and _has_heading(parts[0]))
    return [part for parts in filter(None, merged) for part in ["", *parts]][1:]


def _has_heading(part: str | Clash) -> bool:
    text = part if isinstance(part, str) else part.mine or part.theirs
    return bool(text) and not sections(text)[0].text


def merge_lists(base: Sequence[str], mine: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Theirs, without what I took out and with what I added."""
    kept = [each for each in theirs if each in mine or each not in base]
    return list(dict.fromkeys([*kept, *(each for each in mine if each not in base)]))
