"""The one place where memories are authorised, written and indexed.

    with writer.writing(caller) as writing:
        writing.edit(writing.open(memory_id), {"title": "New"}, message="Edit")

| Method | The caller needs |
|---|---|
| `create` | `create`, and to be allowed to file a memory in that place |
| `append`, `verify`, `settle` | `write`, and to see the memory |
| `edit`, `delete`, `restore`, `purge` | `write`, and to own the memory or have `admin` |
| any that adds to `supersedes` | `write`, and to see the memory that is superseded |
| a text that says "Supersedes …" | `write`, or else those words have no effect |
| a file with `pinned` or `applies_to` | `write`, or else those keys are set aside |
| whatever makes, changes or overrules a rule with `everywhere` | `admin`, for all projects |
| `move`, `move_deleted`, `overwrite` | to be the operator: a command on the server, or git sync |
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from teamrecall.errors import Conflict, EditedMeanwhile, Invalid
from teamrecall.index.filler import VectorFiller
from teamrecall.index.index import Index
from teamrecall.index.sync import sync
from teamrecall.index.view import View
from teamrecall.memory.caller import Caller
from teamrecall.memory.format import rewrite
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import Memory, Metadata, new_id
from teamrecall.memory.place import Place, slug
from teamrecall.memory.sections import Section, with_section
from teamrecall.memory.store import LARGEST_FILE, Change
from teamrecall.memory.trash import Trash, Trashed
from teamrecall.memory.writable_store import WritableStore
from teamrecall.reading.versions import Versions
from teamrecall.saving.file_changes import FileChanges
from teamrecall.saving.guards import Identity, Keys, require_identity, require_move, require_version, without_effects
from teamrecall.saving.residue import words_of
from teamrecall.saving.rule_changes import order_key, require_rule_rights
from teamrecall.saving.superseding import check_supersedes
from teamrecall_shared.messages import Message


class Overwrite(NamedTuple):
    path: str
    old: bytes | None  # None where there is no file
    new: bytes | None


@dataclass
class MemoryWriter:
    store: WritableStore
    loader: MemoryLoader
    index: Index
    filler: VectorFiller
    trash: Trash
    versions: Versions
    on_change: Callable[[Change], None] | None = None

    @contextmanager
    def writing(self, caller: Caller, *, dry_run: bool = False, embed: bool = True) -> Iterator["Writing"]:
        """Holds the store's lock. Embedding follows outside it, or without `embed` in the background."""
        with self.store.locked(), self.index.view(caller) as view:
            writing = Writing(self, view, dry_run)
            yield writing
        self.filler.embed_now(writing.written if embed else [])

    def exclusive(self) -> AbstractContextManager[None]:
        """The lock alone, so that nothing changes."""
        return self.store.locked()

    def forget_removed(self) -> None:
        """After an erasure: the store keeps no record of the paths that it no longer has."""
        with self.store.locked():
            self.store.forget_removed()

    def changing(self, folder: str) -> AbstractContextManager[None]:
        """For the store's other files, such as a notebook's."""
        return self.store.changing(folder)


class Writing:
    """One caller's turn at the store. A dry run checks everything and writes nothing."""

    def __init__(self, writer: MemoryWriter, view: View, dry_run: bool) -> None:
        self.view = view
        self.caller = view.caller
        self.written: list[str] = []
        self.before_write: Callable[[Memory], None] | None = None  # may raise, and so call the write off
        self._writer = writer
        self._store = writer.store
        self._files = FileChanges(writer.store, writer.index, writer.versions, writer.on_change)
        self._dry_run = dry_run

    def open(self, memory: str | Metadata) -> Memory:
        """By its id or its row of the index."""
        return self._writer.loader.load(self.view.get(memory) if isinstance(memory, str) else memory, self.caller)

    def create(self, place: Place, name: str, keys: Keys, body: str, *, message: str, base: bytes = b"") -> Memory:
        """`base` is a file whose other frontmatter is kept."""
        self.caller.require("create")
        self.caller.require_filing(place)
        identity = Identity(new_id(), place, keys.get("supersedes") or [])
        content = rewrite(base, {"id": None} | keys | {"id": identity.id} | place.axes(), body)  # the id comes first
        path = self._store.free_path(place, slug(name), identity.id)
        if not self.caller.can("write") and (keys := without_effects(self._writer.loader.parse(path, content))):
            content = rewrite(content, keys)
        return self._commit(None, identity, path, content, message, author=self.caller.name or place.owner)

    def append(self, memory: Memory, section: Section, keys: Keys, *, before_last: int = 0) -> Memory:
        """`keys` keeps the title, summary and tags true to the new text."""
        self.caller.require("write")
        self.caller.require_acting_as(section.author)
        body = with_section(memory.body, section, before_last)
        return self._change(memory, keys, body, message=f"Append to {memory.title}", author=section.author)

    def verify(self, memory: Memory, moment: datetime | None, *, if_match: str | None = None) -> Memory:
        self.caller.require("write")
        require_version(memory, if_match)
        return self._change(memory, {"verified": moment}, message=f"Verify {memory.title}")

    def supersede(self, memory: Memory, *older_ids: str) -> Memory:
        self.caller.require("write")
        if set(older_ids) <= set(memory.supersedes):
            return memory
        keys = {"supersedes": list(dict.fromkeys([*memory.supersedes, *older_ids]))}
        return self._change(memory, keys, message=f"Supersede with {memory.title}")

    def settle(self, memory: Memory, keys: Keys, *, message: str) -> Memory:
        """`keys` holds its `settlements`, and what it supersedes by them."""
        self.caller.require("write")
        return self._change(memory, keys, message=message)

    def edit(
        self,
        memory: Memory,
        keys: Keys,
        body: str | None = None,
        *,
        message: str,
        place: Place | None = None,
        if_match: str | None = None,
        base: bytes | None = None,
    ) -> Memory:
        """Another `place` moves the file. `base` replaces the frontmatter that `keys` does not set."""
        self.caller.require_change(memory.place)
        require_version(memory, if_match)
        if place and not place.is_same(memory.place):
            require_move(self.view, memory, place)
        return self._change(memory, keys, body, message=message, place=place, base=base)

    def move(self, memory: Memory, place: Place, *, message: str) -> Memory:
        """Into the place's folder, also where the frontmatter names that place already."""
        self.caller.require_operator()
        return self._change(memory, {}, message=message, place=place, refile=True)

    def move_deleted(self, trashed: Trashed, place: Place) -> None:
        """So that it is restored to that place."""
        self.caller.require_operator()
        memory = self._writer.loader.parse(trashed.path, trashed.content)
        path = self._store.free_path(place, memory.slug, memory.id)
        if self._dry_run:
            return
        deletion = str(int(trashed.deletion) + 1) if trashed.deletion.isdecimal() else ""  # the path may be the same
        self._writer.trash.put(path, rewrite(memory.content, memory.unwritten_keys | place.axes()), deletion)
        self._writer.trash.remove(trashed)

    def delete(self, memory: Memory, *, if_match: str | None = None) -> None:
        """Keeps a copy in the trash."""
        self.caller.require_change(memory.place)
        require_version(memory, if_match)
        require_rule_rights(self.view, memory, None)
        if self._dry_run:
            return
        if successor := self.view.successors([memory]).get(memory.id):
            for older_id in self.view.with_ids(memory.supersedes):  # or else they would be current again
                self.supersede(self.open(successor), older_id)
        self._writer.trash.put(memory.path, rewrite(memory.content, memory.unwritten_keys))
        self._writer.versions.keep(memory, author=None)
        self._files.remove(memory, f"Delete {memory.title}", self.caller.name)
        self._files.keep_version(memory, self.caller.name, "deleted")

    def restore(self, trashed: Trashed) -> Memory:
        memory = self._writer.loader.parse(trashed.path, trashed.content)
        self.caller.require_change(memory.place)
        require_rule_rights(self.view, None, memory)
        if self.view.with_ids([memory.id]) or self.view.hidden_among([memory.id]):
            raise Conflict(
                Message("already_in_store", "{id} is in the store already; nothing was changed", id=memory.id)
            )
        if self._store.stamp(memory.path):
            path = self._store.free_path(memory.place, slug(memory.slug), memory.id)
            memory = self._writer.loader.parse(path, memory.content)
        self._put(memory, None, f"Restore {memory.title}", self.caller.name, "restored")
        self._writer.trash.remove(trashed)
        return memory

    def rename_after_title(self, memory: Memory, unless_free_of: set[str]) -> Memory:
        """A save names a file by its first title, which may hold what has been edited out since.

        A name that somebody chose is changed only if it has one of these words.
        """
        self.caller.require_change(memory.place)
        name = slug(memory.title)
        is_apt = memory.slug in (name, f"{name}-{slug(memory.id)[:6]}")
        is_harmless = not memory.is_named_by_a_save and unless_free_of.isdisjoint(words_of(memory.slug))
        if is_apt or is_harmless or self.view.labelled("link", memory.slug):
            return memory
        if memory.written_id != memory.id:  # or else it would get another with its new path
            memory = self._change(memory, {}, message=f"Give an id to {memory.title}")
        renamed = self._writer.loader.parse(self._store.free_path(memory.place, name, memory.id), memory.content)
        self._put(renamed, memory, f"Rename {memory.title}", self.caller.name)
        return renamed

    def purge(self, memory: Memory, trashed: Sequence[Trashed] = ()) -> None:
        """Erases its earlier versions, and these copies in the trash."""
        self.caller.require_change(memory.place)
        for entry in trashed:
            self._writer.trash.remove(entry)
        self._writer.versions.purge(memory, self.caller, but_not="" if trashed else memory.version)

    def overwrite(self, files: Sequence[Overwrite]) -> list[Overwrite]:
        """Puts bytes in place as they are, for a repair or a git merge. Returns those that were edited meanwhile."""
        self.caller.require_operator()
        left_alone = []
        try:
            for file in sorted(files, key=lambda file: file.new is not None):  # removals first, to free their paths
                try:
                    self._files.swap(*file)
                except EditedMeanwhile:
                    left_alone.append(file)
        finally:
            sync(self._writer.index, [file.path for file in files])
        return left_alone

    def put_source_file(self, project: str, path: str, old: bytes | None, new: bytes, *, message: str) -> None:
        """One of those that `memory/source_files.py` describes."""
        self.caller.require_filing(Place(project))
        if new != old:
            self._files.swap(path, old, new)
            self._files.announce(Change(path, new, self.caller.name, message))

    def remove_unfinished_writes(self) -> int:
        self.caller.require_operator()
        return self._store.remove_unfinished_writes()

    def _change(
        self,
        memory: Memory,
        keys: Keys,
        body: str | None = None,
        *,
        message: str,
        author: str | None = None,
        place: Place | None = None,
        base: bytes | None = None,
        refile: bool = False,
    ) -> Memory:
        identity = Identity(memory.id, place or memory.place, keys.get("supersedes", memory.supersedes) or [])
        if base is not None:
            keys = keys | {"id": memory.id, "supersedes": identity.supersedes} | identity.place.axes()
            content = rewrite(base, keys, body)
        else:
            moved_to = identity.place.axes() if identity.place != memory.place else {}
            content = rewrite(memory.content, memory.unwritten_keys | keys | moved_to, body)
        path = memory.path
        if not identity.place.is_same(memory.place) or refile:
            name = memory.slug
            if memory.place.private and not identity.place.private:  # its name may be an earlier, private title
                name = slug(self._writer.loader.parse(path, content).title)
            path = self._store.free_path(identity.place, name, memory.id)
        return self._commit(memory, identity, path, content, message, author or self.caller.name)

    def _commit(
        self, before: Memory | None, identity: Identity, path: str, content: bytes, message: str, author: str | None
    ) -> Memory:
        if len(content) > LARGEST_FILE:
            raise Invalid(
                Message(
                    "memory_too_large",
                    "the memory would be over {limit} MB; save with mode=create",
                    limit=LARGEST_FILE // 1000000,
                )
            )
        added = [older for older in identity.supersedes if not before or older not in before.supersedes]
        superseded = check_supersedes(self.view, added, identity.place, identity.id) if added else []
        after = self._writer.loader.parse(path, content)
        require_identity(after, identity)
        require_rule_rights(self.view, before, after)
        if order := order_key(self.view, before, after):
            after = self._writer.loader.parse(path, rewrite(content, order))
        if self._dry_run:
            return after
        for older in map(self.open, superseded):
            if older.written_id != older.id:  # or else moving its file would make it current again
                self._change(older, {}, message=f"Give an id to {older.title}")
        if self.before_write:
            self.before_write(after)
        self._put(after, before, message, author)
        return after

    def _put(
        self, memory: Memory, before: Memory | None, message: str, author: str | None, action: str | None = None
    ) -> None:
        self._files.put(memory, before, message, author, action)
        self.written.append(memory.path)
