"""Changes a file and then the index. Whoever calls these holds the store's lock."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from teamrecall.errors import Conflict, NotFound, Unavailable
from teamrecall.index import embedding, writer
from teamrecall.index.follower import Follower
from teamrecall.index.index import Index
from teamrecall.index.view import View
from teamrecall.memory.disk import write_durably
from teamrecall.memory.format import rewrite
from teamrecall.memory.model import Card, Memory

log = logging.getLogger(__name__)


class Change(NamedTuple):
    path: str
    content: bytes | None  # None where the file was removed
    author: str | None
    what: str


@dataclass
class Files:
    index: Index
    follower: Follower
    trash: Path
    on_change: Callable[[Change], None] | None = None

    def open(self, view: View, card: Card) -> tuple[Memory, bytes]:
        """From the disk, which may be ahead of the index."""
        store = self.index.store
        try:
            content = store.content(card.path)
            memory = store.parse(card.path, content)
        except FileNotFoundError:
            raise NotFound(f"the file of {card.id} was just moved or deleted; look it up again") from None
        except OSError as error:
            raise Unavailable(f"cannot read {card.path}: {error.strerror}; check its permissions") from error
        is_another = memory.version != card.version and memory.id != card.id
        if is_another or not view.caller.sees(memory.place):
            raise NotFound(f"the file of {card.id} was just moved or deleted; look it up again")
        return replace(memory, id=card.id), content

    def edit(self, memory: Memory, content: bytes, changes: dict[str, Any], body: str | None = None) -> bytes:
        """The file's new content. Its id and dates are written down, as they may have come from its path and age."""
        settled: dict[str, Any] = {} if memory.written_id == memory.id else {"id": memory.id}
        return rewrite(content, settled | memory.implied | changes, body)

    def write(self, path: str, content: bytes, author: str | None, what: str, replacing: bytes | None = None) -> Memory:
        """Once the file is written the change stands: a crash or a fault after that only leaves the index behind."""
        store = self.index.store
        memory = store.parse(path, content)
        reading = writer.Reading.of(memory, "")
        if replacing is not None and store.content(path) != replacing:
            raise Conflict("somebody saved this file in an editor at the same moment; try again")
        store.write(path, content)
        reading.stamp = store.stamp_of(path, content)
        self._announce(Change(path, content, author, what), lambda connection: writer.put(connection, reading))
        return memory

    def move(self, old: str, new: str, content: bytes, author: str | None, what: str) -> Memory:
        """The new file comes first, so that a crash leaves two rather than none."""
        memory = self.write(new, content, author, what)
        if new != old:
            self.remove(old, author, what)
        return memory

    def remove(self, path: str, author: str | None, what: str) -> None:
        self.index.store.remove(path)
        self._announce(Change(path, None, author, what), lambda connection: writer.remove(connection, path))

    def discard(self, memory: Memory, content: bytes, author: str | None) -> None:
        """Deletes a memory, keeping a copy to restore."""
        write_durably(self.trash / str(time.time_ns()) / memory.path, self.edit(memory, content, {}))
        self.remove(memory.path, author, f"Delete {memory.title}")

    def _announce(self, change: Change, to_index: Callable[[Any], None]) -> None:
        if self.on_change:
            self.on_change(change)
        try:
            with self.index.database.write() as connection:
                to_index(connection)
        except Unavailable as error:
            log.error("a change is on disk but not yet in the index: %s", error)

    def embed(self, path: str) -> None:
        """Call it outside the lock. Of a long text, the rest is left to the background."""
        try:
            if embedder := self.follower.embedder:
                embedding.embed_pending(self.index, embedder, path)
            self.follower.look_for_work()
        except Unavailable as error:
            log.error("a change is on disk but not yet embedded: %s", error)
