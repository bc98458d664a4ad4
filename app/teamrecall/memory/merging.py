"""Joins two versions of a memory that were changed at once. Git cannot, whenever both sides appended."""

from pathlib import PurePosixPath
from typing import Any

from teamrecall.errors import Invalid
from teamrecall.language.decoding import decode
from teamrecall.memory import header
from teamrecall.memory.format import names_in, rewrite
from teamrecall.memory.header import flatten
from teamrecall.memory.model import APPEND_TIMES, EARLIER_WORDING, MAY_CHANGE, digest
from teamrecall.memory.sections import sections, with_section
from teamrecall.memory.settlements import SETTLEMENTS, VERDICTS, records_in
from teamrecall.memory.store import CONFLICT_MARK
from teamrecall.memory.three_way import merge_lists

_FOLLOW_THE_TEXT = ("summary", "title", "created", "commit")  # an append writes these
_LISTS_OF_NAMES = ("tags", "supersedes")
_LISTS = (*_LISTS_OF_NAMES, "questions", "paths", APPEND_TIMES, EARLIER_WORDING, MAY_CHANGE, SETTLEMENTS)


def join(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """One file with both sides' changes, or None where they conflict."""
    try:
        decoded = [decode(content) for content in (base, ours, theirs)]
    except Invalid:
        return None
    if any(each.is_doubtful for each in decoded):
        return None
    documents = [header.split(each.text) for each in decoded]
    old, mine, other = (document.body.strip("\n").rstrip() for document in documents)
    body = _join_bodies(old, mine, other)
    values = [
        {header.key_of(key): value for key, value in header.read(document).values.items()} for document in documents
    ]
    changes = _join_keys(values[0], values[1], values[2], both_appended=old not in (mine, other))
    return None if body is None or changes is None else rewrite(ours, changes, body)


def conflict_path(path: str, content: bytes) -> str:
    """Where the other side of a conflict is kept."""
    name = PurePosixPath(path)
    return str(name.with_stem(f"{name.stem}{CONFLICT_MARK}{digest(content)[:7]}"))


def _join_bodies(base: str, ours: str, theirs: str) -> str | None:
    if ours == theirs or base in (ours, theirs):
        return theirs if ours == base else ours
    ours_added, theirs_added = (_addition(base, side) for side in (ours, theirs))
    if ours_added is not None and theirs_added is not None:
        (our_text, *our_sections), (their_text, *their_sections) = sections(ours_added), sections(theirs_added)
        body = "\n\n".join(filter(None, dict.fromkeys([base, our_text.text, their_text.text])))
        added = our_sections + [section for section in their_sections if section not in our_sections]
        for section in sorted(added, key=lambda section: str(section.day)):
            body = with_section(body, section)
        return body
    if ours_added is not None or theirs_added is not None:  # one side edited, and the other only appended
        return f"{theirs}\n\n{ours_added}" if theirs_added is None else f"{ours}\n\n{theirs_added}"
    return None


def _addition(base: str, side: str) -> str | None:
    return side[len(base) :].strip("\n") if base and side.startswith(f"{base}\n") else None


def _join_keys(
    base: dict[str, Any], ours: dict[str, Any], theirs: dict[str, Any], both_appended: bool
) -> dict[str, Any] | None:
    """What to change in ours."""
    changes = {}
    theirs_is_later = str(theirs.get("updated", "")) > str(ours.get("updated", ""))
    for key in ours.keys() | theirs.keys():
        old, mine, other = base.get(key), ours.get(key), theirs.get(key)
        if other in (old, mine):
            continue
        if mine == old:
            changes[key] = other
        elif key == VERDICTS:
            changes[key] = _join_records(*map(records_in, (old, mine, other)))
        elif key in _LISTS:
            items_in = names_in if key in _LISTS_OF_NAMES else flatten
            changes[key] = merge_lists(items_in(old), items_in(other), items_in(mine))  # so that ours come first
        elif key in ("updated", "verified"):
            changes[key] = max(str(mine or ""), str(other or ""))
        elif key in _FOLLOW_THE_TEXT and both_appended:
            changes[key] = other if theirs_is_later else mine
        else:
            return None
    return changes


def _join_records(*versions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The base's, ours and theirs. A verdict that either side has undone stays undone."""
    base, ours, theirs = ({str(record.get("id")): record for record in each} for each in versions)
    return [record for name, record in (theirs | ours).items() if name not in base or (name in ours and name in theirs)]
