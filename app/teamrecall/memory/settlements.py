"""Verdicts, as the first memory's frontmatter keeps them: each with exactly what it changed, so that it can be undone.

Text is recorded only as digests. So a record shows nothing of another memory, and holds nothing that must be erased.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from pydantic import AwareDatetime, BaseModel, ValidationError

VERDICTS = "verdicts"
SETTLEMENTS = "settlements"  # their earlier spelling, which is still read: a line of words for each
_NOTHING = "-"
_WORDS_OF_A_LINE = 6


class Dates(BaseModel):
    """One of a memory's dates before a merge, and the other memory's."""

    own: AwareDatetime | None = None
    other: AwareDatetime | None = None


class Reworded(BaseModel):
    before: str
    after: str


class Merge(BaseModel):
    sections: list[str] = []  # that were copied in
    opening: str = ""  # the heading that the memory's own opening text was given
    tags: list[str] = []  # the other's
    added_tags: list[str] = []
    created: Dates = Dates()
    expires: Dates = Dates()
    title: Reworded | None = None
    summary: Reworded | None = None


class Settlement(BaseModel):
    id: str
    verdict: str
    other_id: str
    at: AwareDatetime | None = None  # the earlier spelling has none
    linked: bool = False  # whether it was this verdict that put the other into `supersedes`
    other_text: str = ""  # the `text_version` of the memory that it replaces, as it was judged
    statements: list[str] = []  # the marks of those that it corrects
    merge: Merge | None = None

    @property
    def retires(self) -> bool:
        return self.verdict in ("replaces", "repeats")

    def record(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def line(self) -> str:
        """In the earlier spelling, without what undoing needs."""
        return " ".join([self.id, self.verdict, _NOTHING, _NOTHING, _NOTHING, self.other_id])


def words_of(line: str) -> list[str]:
    """The id and verdict; `created`, the number of tags and `expires` before a merge; and the other's id."""
    words = line.split(" ", _WORDS_OF_A_LINE - 1)
    return ["" if word == _NOTHING else word for word in words] if len(words) == _WORDS_OF_A_LINE else []


def records_in(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def read_settlements(lines: Iterable[str], records: Iterable[dict[str, Any]]) -> list[Settlement]:
    """The oldest first. One that somebody has garbled is passed over."""
    found = [
        Settlement(id=words[0], verdict=words[1], other_id=words[-1], linked=words[1] != "both_hold")
        for words in filter(None, map(words_of, lines))
    ]
    for record in records:
        with suppress(ValidationError):
            found.append(Settlement.model_validate(record))
    return found


def records_with(records: Sequence[dict[str, Any]], settlements: Iterable[Settlement]) -> list[dict[str, Any]]:
    """Each takes the place of the record with its id, or else comes last."""
    changed = {each.id: each.record() for each in settlements}
    kept = [changed.pop(str(record.get("id")), record) for record in records]
    return [*kept, *changed.values()]
