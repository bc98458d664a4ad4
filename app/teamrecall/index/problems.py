"""What is wrong with the files: each alone, and in how they refer to one another."""

import json
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from teamrecall.index.index import Index
from teamrecall.index.schema import card_from
from teamrecall.memory.caller import Caller
from teamrecall.memory.place import Place
from teamrecall.memory.store import CONFLICT_MARK


class Finding(NamedTuple):
    path: str
    line: int
    message: str


def unreadable(index: Index, caller: Caller | None = None) -> list[Finding]:
    """Files that could not be read as they were meant. Without a caller: all, for the operator."""
    with index.database.read() as connection:
        rows = connection.exec_driver_sql(
            "SELECT path, problems, card FROM files LEFT JOIN memories USING (path) WHERE problems IS NOT NULL"
        ).all()
    return [
        Finding(path, *problem)
        for path, problems, card in rows
        if not caller or caller.sees(card_from("", path, card).place if card else Place.of_path(path))
        for problem in json.loads(problems)
    ]


def copies(index: Index) -> list[tuple[str, str]]:
    """Each file that repeats an id, with the file that keeps it."""
    with index.database.read() as connection:
        rows = connection.exec_driver_sql(
            "SELECT copy.path, first.path FROM memories AS copy JOIN memories AS first ON first.id = copy.written_id"
            " WHERE copy.id != copy.written_id"
        )
        return [(copy, first) for copy, first in rows if CONFLICT_MARK not in copy]


def all_problems(index: Index) -> list[Finding]:
    found = unreadable(index)
    with index.database.read() as connection:
        links = connection.exec_driver_sql(
            "SELECT newer.path, value, older.path FROM labels JOIN memories AS newer ON newer.key = labels.memory"
            " LEFT JOIN memories AS older ON older.id = value WHERE kind = 'supersedes'"
        ).all()
    for path, first in copies(index):
        found.append(Finding(path, 1, f"duplicate id, shared with {first}; `doctor --fix` gives this copy its own"))
    graph: dict[str, set[str]] = {}
    for path, older_id, older in links:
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
