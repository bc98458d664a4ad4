"""Renames a project or an owner, in the files and in everything that refers to it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from teamrecall.access.people import rename_person
from teamrecall.access.rights import rename_project
from teamrecall.errors import Invalid, NotFound
from teamrecall.index.index import Index
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import OPERATOR
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import SHARED, Place, tidy
from teamrecall.metrics.ledger import sum_days_anew
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.saving.writer import MemoryWriter
from teamrecall.state import aliases, dismissals, flags, people, receipts, tokens
from teamrecall.state.statements import rename_everywhere

_COLUMNS = {"project": ["project"], "owner": ["private_to", "caller"]}  # of state.db, that hold each axis


@dataclass
class Mover:
    writer: MemoryWriter
    index: Index
    state: Database
    clock: Clock

    def move(self, axis: str, old: str, new: str, dry_run: bool, *, replaces_account: bool = False) -> Iterator[str]:
        """Yields what it does. After an interruption, the same command finishes the job."""
        new = tidy(axis, new)
        if not new or fold(old) == fold(new):
            raise Invalid(f"the new {axis} must differ from the old by more than case or width")
        if axis == "owner" and SHARED in (fold(old), fold(new)):
            raise Invalid(f"`{SHARED}` means that nobody owns a memory; change single memories' owners with PATCH")
        with self.index.view(OPERATOR) as view:
            everything = view.everything()
        memories = [memory for memory in everything if _is_to_move(memory, axis, fold(old), fold(new))]
        with self.state.read() as connection:
            is_a_person = axis == "owner" and people.named(connection, old)
        trashed = [
            (entry, self.writer.loader.parse(entry.path, entry.content)) for entry in self.writer.trash.entries()
        ]
        trashed = [(entry, memory) for entry, memory in trashed if _is_to_move(memory, axis, fold(old), fold(new))]
        if not (memories or is_a_person or trashed):
            raise NotFound(f"no memory has the {axis} {old!r}; check its spelling in /memories")
        if any(getattr(memory.place.keys, axis) == fold(new) for memory in everything):
            yield f"{new} exists already: whoever may see either name's memories will see both's."
        if not dry_run:
            with self.state.write() as connection:
                _add_alias(connection, axis, fold(old), new)
                _rename_in_tokens(connection, axis, fold(old), new)
                for column in _COLUMNS[axis]:
                    rename_everywhere(connection, column, fold(old), fold(new))
                if axis == "owner":
                    receipts.rename_owner(connection, fold(old), fold(new))
                    dismissals.rename_caller(connection, fold(old), fold(new))
                    rename_person(connection, old, new, replaces_account=replaces_account)
                else:
                    rename_project(connection, fold(old), new)
                sum_days_anew(connection, self.clock)
        for memory in memories:
            yield f"{memory.path} -> {self._move_one(memory, axis, new, f'Move {old} to {new}', dry_run)}"
        for entry, deleted in trashed:
            with self.writer.writing(OPERATOR, dry_run=dry_run, embed=False) as writing:
                writing.move_deleted(entry, _renamed(deleted.place, axis, new))
        if dry_run:
            yield f"{len(memories)} memories would move."
        else:
            yield f"{len(memories)} memories moved; {old} stays an alias of {new}."

    def _move_one(self, memory: Metadata, axis: str, new: str, message: str, dry_run: bool) -> str:
        place = _renamed(memory.place, axis, new)
        with self.writer.writing(OPERATOR, dry_run=dry_run, embed=False) as writing:
            moved = writing.move(writing.open(memory), place, message=message)
        if not dry_run:
            with self.state.write() as connection:
                flags.carry_over(connection, memory, moved)
        return moved.path


def _renamed(place: Place, axis: str, new: str) -> Place:
    return replace(place, project=new) if axis == "project" else replace(place, owner=new)


def _is_to_move(memory: Metadata, axis: str, old: str, new: str) -> bool:
    """An interrupted move may have left a file with the new name in the old folder."""
    stated, by_folder = (getattr(place.keys, axis) for place in (memory.place, Place.of_path(memory.path)))
    return bool(stated == old or (stated == new and by_folder == old))


def _add_alias(connection: Connection, axis: str, old: str, new: str) -> None:
    """Names that led to the old one now lead to the new, and the new name stops being a former one."""
    for (its_axis, former), current in aliases.load(connection).items():
        if its_axis == axis and fold(current) == old:
            aliases.put(connection, axis, former, new)
    aliases.put(connection, axis, old, new)
    aliases.remove(connection, axis, fold(new))


def _rename_in_tokens(connection: Connection, axis: str, old: str, new: str) -> None:
    for token in tokens.list_all(connection):
        if axis == "owner" and fold(token.issued_by or "") == old:
            tokens.change(connection, token.id, issued_by=new)
        if axis == "owner" and fold(token.owner) == old:
            tokens.change(connection, token.id, owner=new)
        elif axis == "project" and token.projects:
            renamed = [new if fold(name) == old else name for name in json.loads(token.projects)]
            tokens.change(connection, token.id, projects=json.dumps(renamed))
