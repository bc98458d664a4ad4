"""What a search needs of every memory and chunk, as arrays. It follows index.db, whichever process writes it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any

import numpy as np
from sqlalchemy import Connection

from teamrecall.index.engine.arrays import Arrays, Ints, Mask, numbers_in, with_room
from teamrecall.index.engine.nearest import Nearest
from teamrecall.index.engine.postings import Postings
from teamrecall.index.sqlite import queries, vectors
from teamrecall.index.sqlite.schema import COMMIT_TYPE, SEPARATOR, get_meta
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.memory.place import AXES, Place

_MOST_CHANGES = 5000  # past this, loading everything anew is quicker
_ROWS_AT_ONCE = 20_000
_TIMES = ("created", "updated", "expires")
_MEMORY_COLUMNS = {"place": "p", "type": "i4", "japanese": "?"} | dict.fromkeys(_TIMES, "i8")


@dataclass(frozen=True)
class Scope:
    """Which memories a search or a listing is about."""

    axes: dict[str, set[str]] = field(default_factory=dict)  # an axis matches any of its keys
    private: bool | None = None
    tags: tuple[str, ...] = ()
    type: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    touched: tuple[datetime, datetime] | None = None  # created or updated within
    unexpired_at: datetime | None = None
    keys: tuple[int, ...] | None = None  # only these memories
    commits: bool | None = None  # only commits' lessons, or none of them

    @classmethod
    def at(cls, place: Place, now: datetime) -> "Scope":
        axes = {axis: {key} for axis, key in zip(AXES, place.keys, strict=True)}
        return cls(axes, private=place.private, unexpired_at=now, commits=False)


def _numbered(numbers: dict[Any, int], values: Sequence[Any]) -> list[int]:
    """Each value's number, counted from 1 in order of first appearance."""
    for value in dict.fromkeys(values):
        numbers.setdefault(value, len(numbers) + 1)
    return list(map(numbers.__getitem__, values))


class Catalog:
    """Not safe between threads: Index hands it out under a lock."""

    def __init__(self) -> None:
        self._epoch = ""
        self._seen = 0
        self._reset(0)

    def _reset(self, dimensions: int) -> None:
        columns = _MEMORY_COLUMNS | {"chunks": "i4", "length": "i4"}
        self.memory = {name: np.zeros(1, kind) for name, kind in columns.items()}  # place 0: no such memory
        self.chunk_memory = np.zeros(1, np.intp)  # 0: no such chunk
        self.chunk_length = np.zeros(1, np.float32)
        self.last_chunk = 0
        self.nearest = Nearest(dimensions) if dimensions else None
        self.postings = Postings()
        self.model = ""
        self._codes: dict[str, int] = {}  # numbers for the axis values and types
        self._place_numbers: dict[str, int] = {}
        self._places = {name: np.zeros(1, np.int32) for name in (*AXES, "private", "realm")}
        self._realms: dict[tuple[str, str], int] = {}  # a project and a private owner: all that decides visibility

    @property
    def position(self) -> tuple[str, int]:
        """In the change log."""
        return self._epoch, self._seen

    def as_arrays(self) -> dict[str, Arrays]:
        facts = [self.position, self.last_chunk, self.model, [*self._codes], [*self._place_numbers], [*self._realms]]
        return {
            "catalog": {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)},
            "memory": self.memory,
            "chunk": {"memory": self.chunk_memory, "length": self.chunk_length},
            "place": self._places,
            "postings": self.postings.as_arrays(),
            "nearest": self.nearest.as_arrays() if self.nearest else {},
        }

    @classmethod
    def from_arrays(cls, groups: dict[str, Arrays]) -> "Catalog":
        catalog = cls()
        position, catalog.last_chunk, catalog.model, codes, places, realms = json.loads(
            groups["catalog"]["facts"].tobytes()
        )
        catalog._epoch, catalog._seen = position
        catalog._codes = dict(zip(codes, count(1)))
        catalog._place_numbers = dict(zip(places, count(1)))
        catalog._realms = dict(zip(map(tuple, realms), count(1)))
        catalog.memory = {name: groups["memory"][name] for name in catalog.memory}
        catalog._places = {name: groups["place"][name] for name in catalog._places}  # their order matters
        catalog.chunk_memory, catalog.chunk_length = groups["chunk"]["memory"], groups["chunk"]["length"]
        catalog.postings = Postings.from_arrays(groups["postings"])
        catalog.nearest = Nearest.from_arrays(groups["nearest"]) if catalog.model else None
        return catalog

    def refresh(self, connection: Connection) -> None:
        """Needs a read transaction, so that all its queries see one state."""
        epoch, latest = queries.position_in_log(connection)
        if epoch == self._epoch and latest == self._seen:
            return
        complete, self._epoch = epoch == self._epoch, ""  # stays empty if loading fails halfway
        if complete and 0 < latest - self._seen <= _MOST_CHANGES:
            self._load(connection, queries.changed_since(connection, self._seen))
        else:
            self._reset(vectors.dimensions(connection))
            self.model = get_meta(connection, "model")
            self._load(connection, None)
        self._epoch, self._seen = epoch, latest

    def _load(self, connection: Connection, keys: list[int] | None) -> None:
        """These memories, or all."""
        self._load_memories(connection, keys)
        chunks = self._load_chunks(connection, keys)
        if not self.nearest:
            return
        self.nearest.reserve(self.last_chunk + 1)
        if keys is None:
            for block in vectors.everything(connection):
                self.nearest.put(*block)
        else:
            fetched = {c: vectors.get(connection, c) for c in chunks.tolist() if not self.nearest.has(c)}
            if present := {chunk: vector for chunk, vector in fetched.items() if vector}:
                stacked = np.frombuffer(b"".join(present.values()), np.int8).reshape(len(present), -1)
                self.nearest.put(np.array(list(present)), stacked)
        self.nearest.settle()

    def _load_memories(self, connection: Connection, keys: list[int] | None) -> None:
        room = 1 + (max(keys) if keys else queries.last_key(connection))
        self.memory = {name: with_room(column, room) for name, column in self.memory.items()}
        if keys:
            self.memory["place"][keys] = 0
        for found in queries.memory_columns(connection, _MEMORY_COLUMNS, keys, _ROWS_AT_ONCE):
            at, places, types, *plain = zip(*found, strict=True)
            columns = [self._numbered_places(places), _numbered(self._codes, types), *plain]
            positions = np.array(at)
            for name, values in zip(_MEMORY_COLUMNS, columns, strict=True):
                self.memory[name][positions] = values

    def _load_chunks(self, connection: Connection, keys: list[int] | None) -> Ints:
        chunks, owners, lengths = numbers_in(queries.chunk_listing(connection, keys)).reshape(-1, 3).T
        known, self.last_chunk = self.last_chunk, max(self.last_chunk, int(chunks.max(initial=0)))
        self.chunk_memory = with_room(self.chunk_memory, self.last_chunk + 1)
        self.chunk_length = with_room(self.chunk_length, self.last_chunk + 1)
        if keys:
            if np.count_nonzero(chunks <= known) < self.memory["chunks"][keys].sum():  # some were deleted
                self.chunk_memory[np.isin(self.chunk_memory, keys, kind="table")] = 0
            self.memory["chunks"][keys] = self.memory["length"][keys] = 0
        self.chunk_memory[chunks], self.chunk_length[chunks] = owners, lengths
        np.add.at(self.memory["chunks"], owners, np.int32(1))
        np.add.at(self.memory["length"], owners, lengths.astype(np.int32))
        if keys and self.last_chunk > known:
            self.postings.extend(queries.terms_after(connection, known))
        return np.asarray(chunks)

    def chunks_of(self, connection: Connection, keys: Ints) -> Ints:
        """Grouped by memory, and ascending."""
        chunks = numbers_in(queries.chunk_id_listing(connection, keys.tolist()), np.int32)
        return chunks[np.lexsort((chunks, self.chunk_memory[chunks]))]

    def _numbered_places(self, places: Sequence[str]) -> list[int]:
        first = len(self._place_numbers) + 1
        new = [place.split(SEPARATOR) for place in dict.fromkeys(places) if place not in self._place_numbers]
        if new:
            *axes, private = zip(*new, strict=True)
            realms = [(project, owner if is_private else "") for project, _, owner, _, _, is_private in new]
            columns: list[Sequence[int]] = [
                *(_numbered(self._codes, axis) for axis in axes),
                list(map(bool, private)),
                _numbered(self._realms, realms),
            ]
            self._places = {name: with_room(column, first + len(new)) for name, column in self._places.items()}
            for column, values in zip(self._places.values(), columns, strict=True):
                column[first : first + len(new)] = values
        return _numbered(self._place_numbers, places)

    def select(self, connection: Connection, caller: Caller, scope: Scope) -> Mask:
        """By key, the memories in scope that the caller may see."""
        realms = np.array([False, *(caller.may_see(*realm) for realm in self._realms)])
        places = self._places["realm"] > 0 if realms[1:].all() else realms.take(self._places["realm"])
        for axis, wanted in scope.axes.items():
            places &= np.logical_or.reduce([self._places[axis] == self._codes.get(key, -1) for key in wanted])
        if scope.private is not None:
            places &= self._places["private"] == scope.private
        chosen: Mask = places.take(self.memory["place"])
        if scope.keys is not None:
            chosen &= np.isin(np.arange(len(chosen)), scope.keys)
        if scope.type:
            chosen &= self.memory["type"] == self._codes.get(scope.type, -1)
        if scope.commits is not None:
            chosen &= (self.memory["type"] == self._codes.get(COMMIT_TYPE, -1)) == scope.commits
        for column, compare, moment in (
            ("updated", np.greater_equal, scope.since),
            ("updated", np.less_equal, scope.until),
            ("expires", np.greater_equal, scope.unexpired_at),
        ):
            if moment:
                chosen &= compare(self.memory[column], int(moment.timestamp()))
        if scope.touched:
            start, end = (int(moment.timestamp()) for moment in scope.touched)
            chosen &= np.logical_or(*((self.memory[at] >= start) & (self.memory[at] < end) for at in _TIMES[:2]))
        for tag in scope.tags:
            tagged = numbers_in(queries.tagged_listing(connection, fold(tag).lstrip("#")))
            chosen &= np.bincount(tagged, minlength=len(chosen)) > 0
        return chosen

    def axis_counts(self, chosen: Mask, axis: str) -> dict[int, int]:
        """For each value of an axis among the chosen memories: one memory that has it, and how many do."""
        keys = np.flatnonzero(chosen)
        values = self._places[axis][self.memory["place"][keys]]
        _, first, counts = np.unique(values, return_index=True, return_counts=True)
        return dict(zip(keys[first].tolist(), counts.tolist(), strict=True))

    def latest_in_each(self, chosen: Mask, axis: str) -> list[int]:
        """For each value of an axis among the chosen memories, the one that was updated last."""
        keys = np.flatnonzero(chosen)
        keys = keys[np.argsort(self.memory["updated"][keys], kind="stable")[::-1]]
        _, first = np.unique(self._places[axis][self.memory["place"][keys]], return_index=True)
        return list(keys[first].tolist())
