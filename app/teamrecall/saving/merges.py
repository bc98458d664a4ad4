"""The verdict `repeats`: one memory takes in another's text, and gives back exactly that when it is undone."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import reduce
from typing import NamedTuple

from teamrecall.fields import moment
from teamrecall.language.disagreement import differences
from teamrecall.language.markdown.about import headline, summary_of
from teamrecall.language.markdown.blocks import statements
from teamrecall.memory.header import flatten
from teamrecall.memory.model import EARLIER_WORDING, Memory, digest
from teamrecall.memory.sections import Section, comparable, sections, with_section
from teamrecall.memory.settlements import SETTLEMENTS, Dates, Merge, Reworded, words_of
from teamrecall.runtime.clock import Clock
from teamrecall.saving.guards import Keys

Moment = datetime | None
_MARK_LENGTH = 8
_MOST_LINES_ADDED = 20
_COMPARED = 6000  # characters of the newer text


class Edit(NamedTuple):
    keys: Keys
    body: str


def _mark(text: str) -> str:
    return digest(text)[:_MARK_LENGTH]


def _heading_mark(section: Section) -> str:
    return _mark(f"{section.day} {section.author} {section.title}")


def _section_mark(section: Section) -> str:
    return _mark(f"{_heading_mark(section)} {comparable(section.text)}")


def _earlier(one: Moment, other: Moment) -> Moment:
    return min(one, other) if one and other else one or other


def _longer_lived(one: Moment, other: Moment) -> Moment:
    return max(one, other) if one and other else None


_DATES = {"created": _earlier, "expires": _longer_lived}


def merged(kept: Memory, other: Memory, clock: Clock) -> tuple[Edit, Merge]:
    """The latest statement is the last section, whichever memory made it."""
    own, copied = _dated(kept, kept.title, clock), _dated(other, _title_with_summary(other), clock)
    dated = sorted(copied + own if other.created <= kept.created else own + copied, key=lambda each: str(each.day))
    has_opening = bool(sections(kept.body)[0].text)
    keeps_opening = has_opening and dated[0] is own[0]
    added_tags = [tag for tag in other.tags if tag not in kept.tags]
    record = Merge(
        sections=list(map(_section_mark, copied)),
        opening=_heading_mark(own[0]) if has_opening and not keeps_opening else "",
        tags=list(map(_mark, other.tags)),
        added_tags=list(map(_mark, added_tags)),
        created=Dates(own=kept.created, other=other.created),
        expires=Dates(own=kept.expires, other=other.expires),
    )
    keys: Keys = {name: join(getattr(kept, name), getattr(other, name)) for name, join in _DATES.items()}
    keys["tags"] = kept.tags + added_tags
    if dated[-1] is copied[-1] and (wording := _newer_wording(kept, other, dated[-1])):
        for name, text in wording.items():
            setattr(record, name, Reworded(before=_mark(getattr(kept, name)), after=_mark(text)))
        earlier = flatten(kept.other_keys.get(EARLIER_WORDING))
        keys |= wording | {EARLIER_WORDING: earlier + [getattr(kept, name) for name in wording]}
    return Edit(keys, _joined(dated[0].text, dated[1:]) if keeps_opening else _joined("", dated)), record


def _newer_wording(kept: Memory, other: Memory, latest: Section) -> dict[str, str]:
    """Lists show a title and a summary, which must not say what recall gives as replaced."""
    is_quoted = any(kept.title == headline(section.text) for section in sections(kept.body))
    gives_way = is_quoted or differences([kept.title], [*statements(latest.text[:_COMPARED]), other.title])
    wording = {"title": other.title if gives_way else kept.title, "summary": other.summary}
    return {name: text for name, text in wording.items() if text and text != getattr(kept, name)}


def unmerged(kept: Memory, record: Merge, others: Sequence[Merge], later: Sequence[Merge]) -> Edit:
    """What somebody has changed since is theirs, and stays.

    `others` are the memory's other merges, and `later` those of them that came after this one. They are changed in
    place, to what they would have recorded without it.
    """
    opening, *dated = _without_copies(sections(kept.body), record.sections)
    if not opening.text and dated and _heading_mark(dated[0]) == record.opening:
        opening = dated.pop(0)
    elif record.opening and others:
        others[-1].opening = record.opening
    keys: Keys = {"tags": _tags_without(kept.tags, record, later)}
    for name, join in _DATES.items():
        dates = [getattr(each, name) for each in (record, *later)]
        keys[name] = _date_without(getattr(kept, name), dates, join)
    remaining = [each for each in (opening, *dated) if each.text] or [opening]
    return Edit(keys | _wording_without(kept, record, later, remaining), _joined(opening.text, dated))


def _without_copies(parts: list[Section], marks: list[str]) -> list[Section]:
    """Lines that somebody has typed at the end of a copy join the section before it. Some text always stays."""
    copies, (opening, *dated) = Counter(marks), parts
    kept = [opening]
    for section in dated:
        lines = section.text.split("\n")
        ends = range(len(lines), max(len(lines) - _MOST_LINES_ADDED, 0), -1) if copies.total() else range(0)
        beginnings = ((end, _section_mark(section._replace(text="\n".join(lines[:end])))) for end in ends)
        end, mark = next((each for each in beginnings if copies[each[1]]), (0, ""))
        if not mark:
            kept.append(section)
            continue
        copies[mark] -= 1
        if added := "\n".join(lines[end:]).strip("\n"):
            kept[-1] = kept[-1]._replace(text=f"{kept[-1].text}\n\n{added}".lstrip("\n"))
    return kept if any(section.text for section in kept) else parts


def _tags_without(tags: list[str], record: Merge, later: Sequence[Merge]) -> list[str]:
    taken_back = set(record.added_tags)
    for merge in later:
        merge.added_tags += sorted(taken_back.intersection(merge.tags))
        taken_back.difference_update(merge.tags)
    return [tag for tag in tags if _mark(tag) not in taken_back]


def _date_without(current: Moment, dates: list[Dates], join: Callable[[Moment, Moment], Moment]) -> Moment:
    """Goes through the later merges again, without the first. It ends where somebody set the date by hand."""
    undone, *later = dates
    was, would_be = join(undone.own, undone.other), undone.own
    for each in later:
        if each.own != was:
            return current
        each.own = would_be
        was, would_be = join(was, each.other), join(would_be, each.other)
    return would_be if current == was else current


def _wording_without(kept: Memory, record: Merge, later: Sequence[Merge], remaining: list[Section]) -> Keys:
    earlier = flatten(kept.other_keys.get(EARLIER_WORDING))

    def take(mark: str) -> str | None:
        found = next((text for text in earlier if _mark(text) == mark), None)
        if found:
            earlier.remove(found)
        return found

    keys: Keys = {}
    for name, derived in (("title", headline(remaining[0].text)), ("summary", summary_of(remaining[-1].text))):
        if not (change := getattr(record, name)):
            continue
        following = (getattr(merge, name) for merge in later)
        if heir := next((each for each in following if each and each.before == change.after), None):
            take(change.after)
            heir.before = change.before
        elif _mark(getattr(kept, name)) == change.after:
            keys[name] = take(change.before) or derived
    return keys | {EARLIER_WORDING: earlier}


def from_line(line: str, kept: Memory, other: Memory, clock: Clock) -> Merge:
    """A merge in the earlier spelling did not record what it copied, so that is taken from the other's file."""
    _, _, created, tags, expires, _ = words_of(line)
    theirs = {comparable(section.text): section for section in _dated(other, _title_with_summary(other), clock)}
    dated = sections(kept.body)[1:]
    copies = []
    for text, original in theirs.items():
        alike = [each for each in dated if comparable(each.text) == text]
        copies += [original] if original in alike else alike[:1]
    own = next((each for each in dated if each not in copies and each.author == kept.place.owner), None)
    later_tags = kept.tags[int(tags) :] if tags.isdecimal() else []
    return Merge(
        sections=list(map(_section_mark, copies)),
        opening=_heading_mark(own) if own else "",
        added_tags=[_mark(tag) for tag in later_tags if tag in other.tags],
        created=Dates(own=moment(clock, SETTLEMENTS, created), other=kept.created),
        expires=Dates(own=moment(clock, SETTLEMENTS, expires) or kept.expires, other=kept.expires),
    )


def _title_with_summary(memory: Memory) -> str:
    """For the heading of its opening: with a summary that says more than its text."""
    is_derived = memory.summary in (summary_of(each.text) for each in sections(memory.body))
    is_said = is_derived or memory.summary in (memory.title, "") or memory.summary in memory.body
    return memory.title if is_said else f"{memory.title}: {memory.summary}"


def _dated(memory: Memory, title: str, clock: Clock) -> list[Section]:
    opening, *appended = sections(memory.body)
    dated = Section(opening.text, clock.day(memory.created), memory.place.owner, title)
    return [dated, *appended] if opening.text or not appended else appended


def _joined(opening: str, dated: Sequence[Section]) -> str:
    return reduce(with_section, dated, opening).lstrip("\n")
