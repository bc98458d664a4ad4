"""Compares each memory's opening with the whole store, once for each change, and remembers the close pairs."""

import json
import time
from typing import NamedTuple

from teamrecall.index.index import Index
from teamrecall.index.sqlite import queries, rows
from teamrecall.index.sqlite.schema import get_meta, set_meta
from teamrecall.language.disagreement import Difference, differences, is_plain
from teamrecall.language.models.loading import Models
from teamrecall.language.terms import tickets
from teamrecall.memory.caller import reading_as
from teamrecall.memory.model import Metadata

_COMPARED_UP_TO = "compared up to"  # a number in the change log
_AT_ONCE, _AT_LEAST = 200, 10  # memories
_ALIKE, _NEAR_DUPLICATE = 0.85, 0.92  # cosines


class LookAlike(NamedTuple):
    ours: str
    theirs: str
    versions: str  # of both, when they were compared
    sentences: str | None  # as JSON, where they disagree


def has_begun(index: Index) -> bool:
    with index.database.read() as connection:
        return bool(get_meta(connection, _COMPARED_UP_TO))


def waiting(index: Index) -> int:
    """How many memories are still to be compared."""
    with index.database.read() as connection:
        return queries.count_changes_after(connection, int(get_meta(connection, _COMPARED_UP_TO) or 0))


def compare_some(index: Index, models: Models, seconds: float) -> int:
    """Returns how many memories are still to be compared."""
    deadline = time.monotonic() + seconds
    with index.database.read() as connection:
        done = int(get_meta(connection, _COMPARED_UP_TO) or 0)
        changes = queries.changes_after(connection, done, _AT_ONCE)
        memories = queries.memories_by(connection, "key", (key for _, key in changes))
    if not changes:
        return 0
    found = []
    for count, (number, key) in enumerate(changes):
        if count >= _AT_LEAST and time.monotonic() > deadline:
            break
        if key in memories and memories[key].kind != "commit" and (pair := _look_alike(index, models, memories[key])):
            found.append(pair)
        done = number
    with index.database.write() as connection:
        for pair in found:
            rows.put_look_alike(connection, pair)
        set_meta(connection, _COMPARED_UP_TO, str(done))
        return queries.count_changes_after(connection, done)


def _look_alike(index: Index, models: Models, memory: Metadata) -> LookAlike | None:
    with index.view(reading_as(memory.place.private_to)) as view:
        nearest = view.nearest_other(memory, models.calibrated, _ALIKE)
    if not nearest:
        return None
    twin, cosine, ours, theirs = nearest
    if memory.place.private != twin.place.private or tickets(ours.text) != tickets(theirs.text):
        return None
    found = differences(ours.statements, theirs.statements)
    differing = [each for each in found if is_plain(each) or is_plain(Difference(each.theirs, each.ours, each.kind))]
    if not differing and (found or cosine < _NEAR_DUPLICATE):
        return None
    sentences = json.dumps(differing[0][:2]) if differing else None
    return LookAlike(memory.id, twin.id, f"{memory.version} {twin.version}", sentences)


def all_found(index: Index) -> list[LookAlike]:
    """Ids only. A `View` decides which of them a caller may see."""
    with index.database.read() as connection:
        return [LookAlike(*row) for row in queries.look_alikes(connection)]


def found_for(index: Index, memory_id: str) -> list[LookAlike]:
    """The same, for one memory."""
    with index.database.read() as connection:
        return [LookAlike(*row) for row in queries.look_alikes_of(connection, memory_id)]
