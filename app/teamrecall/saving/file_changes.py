"""The steps by which the writer changes a memory's file, once the change is authorised.

The file is written first and the index second, so a crash leaves only the index behind, and it catches up. Where the
index cannot be written, the file is put back as it was: a save that could not be found is not acknowledged.
"""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace

from teamrecall.errors import Invalid, TeamrecallError, Unavailable
from teamrecall.index.index import Index
from teamrecall.memory.model import Memory
from teamrecall.memory.store import Change
from teamrecall.memory.writable_store import WritableStore
from teamrecall.reading.versions import NAMELESS, Versions

log = logging.getLogger(__name__)


@dataclass
class FileChanges:
    store: WritableStore
    index: Index
    versions: Versions
    on_change: Callable[[Change], None] | None

    def put(
        self, memory: Memory, before: Memory | None, message: str, author: str | None, action: str | None = None
    ) -> None:
        """A move changes the file where it is and then renames it, so that a crash leaves it exactly once."""
        parsed = self.index.prepare(memory, stamp="")
        old_path, old_content = (before.path, before.content) if before else (memory.path, None)
        has_moved = old_path != memory.path
        if before:
            self.versions.keep(before, author=None)
        self.swap(old_path, old_content, memory.content)
        with ExitStack() as undo:
            undo.callback(self._undo, self.swap, old_path, memory.content, old_content)
            if has_moved:
                self.store.rename(old_path, memory.path)
                undo.callback(self._undo, self.store.rename, memory.path, old_path)
            self.index.put(replace(parsed, stamp=self._stamp_if_unchanged(memory)), old_path)
            undo.pop_all()
        self.announce(Change(memory.path, memory.content, author, message))
        if has_moved:
            self.announce(Change(old_path, None, author, message))
        self.keep_version(memory, author or NAMELESS, action)

    def keep_version(self, memory: Memory, author: str | None, action: str | None) -> None:
        try:
            self.versions.keep(memory, author, action)
        except Unavailable as error:  # the change stands, and the next one keeps this version
            log.error("a version is not kept: %s", error)

    def remove(self, memory: Memory, message: str, author: str | None) -> None:
        self.swap(memory.path, memory.content, None)
        with ExitStack() as undo:
            undo.callback(self._undo, self.swap, memory.path, None, memory.content)
            self.index.remove(memory.path)
            undo.pop_all()
        self.announce(Change(memory.path, None, author, message))

    def swap(self, path: str, old: bytes | None, new: bytes | None) -> None:
        if new is not None:
            self.store.write(path, new, old)
        elif old is not None:
            self.store.remove(path, old)

    @staticmethod
    def _undo(step: Callable[..., None], *arguments: object) -> None:
        try:
            step(*arguments)
        except TeamrecallError as error:
            log.error("a refused change stays on disk, and will be indexed later: %s", error)

    def announce(self, change: Change) -> None:
        if self.on_change:
            self.on_change(change)

    def _stamp_if_unchanged(self, memory: Memory) -> str:
        """Empty where somebody has edited the file since, so that the next scan reads it."""
        stamp = self.store.stamp(memory.path)
        try:
            return stamp if stamp and self.store.content(memory.path) == memory.content else ""
        except (OSError, Invalid):
            return ""
