"""Finds what an earlier import made of a file, also where the file has been renamed since."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from teamrecall.errors import NotFound
from teamrecall.index.view import View
from teamrecall.language.terms import terms
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import UPLOADS, Memory, Metadata, digest
from teamrecall.memory.place import Place
from teamrecall.saving.writer import Writing
from teamrecall.sources.notes import Note

_SAME_FILE = 0.5  # of the two texts, in lines that both have; git takes the same share for a rename
_COMPARED = 20_000  # characters of an upload


class ImportState(NamedTuple):
    """Kept in the memory, to tell a changed file from an unchanged one, and both from what was done to it here.

    `length` and `modified` are numbers, and the others digests.
    """

    file: str = ""
    length: str = ""
    body: str = ""
    modified: str = ""
    title: str = ""
    reach: str = ""  # the `pinned` and `applies_to` that the file stated

    @classmethod
    def of(cls, memory: Memory) -> "ImportState":
        return cls(*str(memory.other_keys.get("import_state", "")).split("-")[: len(cls._fields)])

    @classmethod
    def of_file(cls, text: str, note: Note, modified: datetime) -> "ImportState":
        return cls(
            file=digest(text)[:12],
            length=str(len(note.body)),
            body=digest(note.body)[:8],
            modified=str(max(0, int(modified.timestamp()))),
            title=digest(note.description.with_status(note.changes["title"]))[:6],
            reach=digest(repr(tuple(note.reach)))[:6],
        )

    def is_behind(self, other: "ImportState") -> bool:
        return self.file != other.file and other.modified.isdecimal() and int(self.modified) < int(other.modified)


def is_same_origin(view: View, memory: Metadata, place: Place, personal: bool) -> bool:
    """Somebody's own file is the same from whichever project they send it; a repository's, whoever sends it."""
    if personal:
        return memory.place.keys.owner == place.keys.owner or view.caller.is_(memory.place.owner)
    return memory.place.keys.project == place.keys.project


def imported_from(view: View, source: str, place: Place, personal: bool, *, only_team: bool = False) -> Metadata | None:
    found = (each for each in view.labelled("source", source) if is_same_origin(view, each, place, personal))
    return next((each for each in found if not (only_team and each.place.private)), None)


def earlier_upload(writing: Writing, source: str, body: str, place: Place) -> Memory | None:
    """An upload has no folder to tell it by. So it updates one of its name that has most of the same words."""
    if not (source.startswith(f"{UPLOADS}/") and writing.caller.can("read")):
        return None
    namesakes = [
        writing.open(memory)
        for its_source, memory in writing.view.sources_under(UPLOADS)
        if PurePosixPath(its_source).name == PurePosixPath(source).name
        if (memory.place.keys.project, memory.place.private) == (place.keys.project, place.private)
        if writing.caller.may_change(memory.place)
    ]

    def likeness(memory: Memory) -> float:
        ours, theirs = (set(pairwise(terms(text[:_COMPARED]))) for text in (body, memory.body))
        return 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1)

    best = max(namesakes, key=likeness, default=None)
    return best if best and likeness(best) >= _SAME_FILE else None


@dataclass
class Renames:
    """The memories whose files are gone. A new file that is much like one of them is that file."""

    view: View
    loader: MemoryLoader
    gone: list[str]
    place: Place
    personal: bool
    only_team: bool

    @cached_property
    def _candidates(self) -> list[tuple[Memory, set[str]]]:
        found = []
        for source in self.gone:
            if indexed := imported_from(self.view, source, self.place, self.personal, only_team=self.only_team):
                try:
                    memory = self.loader.load(indexed, self.view.caller)
                except NotFound:
                    continue
                length = ImportState.of(memory).length
                found.append((memory, _lines(memory.body[: int(length) if length.isdecimal() else None])))
        return found

    def claim(self, body: str, state: ImportState) -> Memory | None:
        lines = _lines(body)

        def likeness(candidate: tuple[Memory, set[str]]) -> float:
            memory, its_lines = candidate
            if ImportState.of(memory).file == state.file:
                return 2
            # Headings are left out, because the notes of one template share them.
            return 2 * _size(lines & its_lines) / max(_size(lines) + _size(its_lines), 1)

        best = max(self._candidates, key=likeness, default=None)
        if not best or likeness(best) < _SAME_FILE:
            return None
        self._candidates.remove(best)
        return best[0]


def _lines(body: str) -> set[str]:
    return {line.strip() for line in body.split("\n") if not line.startswith("#")}


def _size(lines: set[str]) -> int:
    return sum(map(len, lines))
