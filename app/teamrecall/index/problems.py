"""What is wrong with the files: each alone, and in how they refer to one another."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from teamrecall.index.index import Index
from teamrecall.index.sqlite import queries
from teamrecall.memory.caller import OPERATOR, Caller
from teamrecall.memory.place import Place
from teamrecall.memory.store import CONFLICT_MARK

_NAMES_A_FILE = re.compile(r"(?i)^adr[- ]?\d+$|\.md\)?$|^\[\[")


class Finding(NamedTuple):
    path: str
    line: int
    message: str


def unreadable(index: Index, caller: Caller) -> list[Finding]:
    """Files that could not be read as they were meant."""
    with index.database.read() as connection:
        files = queries.files_with_problems(connection)
        indexed = queries.memories_by(connection, "path", (path for path, _ in files))
    places = {memory.path: memory.place for memory in indexed.values()}
    return [
        Finding(path, *problem)
        for path, problems in files
        if caller.sees(places.get(path) or Place.of_path(path))
        for problem in problems
    ]


def copies(index: Index) -> list[tuple[str, str]]:
    """Each file that repeats an id, with the file that keeps it."""
    with index.database.read() as connection:
        return [(copy, first) for copy, first in queries.repeated_ids(connection) if CONFLICT_MARK not in copy]


def all_problems(index: Index) -> list[Finding]:
    found = unreadable(index, OPERATOR)
    with index.database.read() as connection:
        links = queries.supersedes_links(connection)
    for path, first in copies(index):
        found.append(Finding(path, 1, f"duplicate id, shared with {first}; `doctor --fix` gives this copy its own"))
    graph: dict[str, set[str]] = {}
    for path, older_id, older in links:
        if older is None and _NAMES_A_FILE.search(older_id):
            continue  # no id, but a reference to another note
        if older is None:
            found.append(
                Finding(path, 1, f"supersedes {older_id}, which no memory has as its id; correct or remove it")
            )
        elif Place.of_path(path).private_to != Place.of_path(older).private_to:
            found.append(Finding(path, 1, f"supersedes {older_id} across the line of privacy, to no effect; remove it"))
        else:
            graph.setdefault(path, set()).add(older)
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return sorted(found)
        except CycleError as error:
            cycle = error.args[1]
            found.append(Finding(cycle[0], 1, f"`supersedes` forms a cycle: {' -> '.join(cycle)}; remove one link"))
            for path in cycle:
                graph.pop(path, None)
