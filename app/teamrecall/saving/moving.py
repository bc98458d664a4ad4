"""Renames a project or an owner, in the files and in everything that refers to it."""

import json
from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import Connection

from teamrecall.access.aliases import add_alias
from teamrecall.clock import Clock
from teamrecall.database import Database
from teamrecall.errors import Invalid, NotFound
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.memory.place import SHARED, tidy
from teamrecall.metrics.ledger import sum_days_anew
from teamrecall.saving.files import Files

_COUNTED_IN = ("recalls", "uses", "saves", "questions", "ledger")


def move(files: Files, state: Database, axis: str, old: str, new: str, dry_run: bool) -> Iterator[str]:
    """Yields what it does. After an interruption, the same command finishes the job."""
    index, store, new = files.index, files.index.store, tidy(axis, new)
    if not new or fold(old) == fold(new):
        raise Invalid(f"the new {axis} must differ from the old by more than case or width")
    if axis == "owner" and SHARED in (fold(old), fold(new)):
        raise Invalid(f"`{SHARED}` means that nobody owns a memory; change single memories' owners with PATCH instead")
    everything = index.every_card()
    cards = [card for card in everything if fold(getattr(card.place, axis)) == fold(old)]
    with state.read() as connection:
        holders = [fold(owner) for owner in connection.exec_driver_sql("SELECT owner FROM tokens").scalars()]
    if not cards and not (axis == "owner" and fold(old) in holders):
        raise NotFound(f"no memory has the {axis} {old!r}; check its spelling in /memories")
    if any(fold(getattr(card.place, axis)) == fold(new) for card in everything):
        yield f"{new} exists already: whoever may see what is either name's will see what is both's."
    if not dry_run:
        with state.write() as connection:
            add_alias(connection, axis, old, new)
            _rename_in_state(connection, store.clock, axis, fold(old), new)
    for card in cards:
        place = replace(card.place, project=new) if axis == "project" else replace(card.place, owner=new)
        with store.locked(), index.view(Caller(card.place.owner)) as view:
            path = store.free_path(place, card.slug, card.id, keep_name=True)
            if not dry_run:
                memory, content = files.open(view, card)
                moved = files.move(
                    card.path, path, files.edit(memory, content, place.axes()), None, f"Move {old} to {new}"
                )
                with state.write() as connection:
                    flag = (moved.version, card.id, card.version)
                    connection.exec_driver_sql("UPDATE flags SET version = ? WHERE memory_id = ? AND version = ?", flag)
        yield f"{card.path} -> {path}"
    yield f"{len(cards)} memories {'would move' if dry_run else f'moved; {old} stays an alias of {new}'}."


def _rename_in_state(connection: Connection, clock: Clock, axis: str, old: str, new: str) -> None:
    columns = [(table, "project" if axis == "project" else "private_to") for table in _COUNTED_IN]
    for table, column in columns + [("recalls", "caller"), ("uses", "caller")] * (axis == "owner"):
        connection.exec_driver_sql(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (fold(new), old))
    sum_days_anew(connection, clock)
    for token_id, owner, projects in connection.exec_driver_sql("SELECT id, owner, projects FROM tokens").all():
        if axis == "owner" and fold(owner) == old:
            connection.exec_driver_sql("UPDATE tokens SET owner = ? WHERE id = ?", (new, token_id))
        elif axis == "project" and projects:
            renamed = json.dumps([new if fold(name) == old else name for name in json.loads(projects)])
            connection.exec_driver_sql("UPDATE tokens SET projects = ? WHERE id = ?", (renamed, token_id))
