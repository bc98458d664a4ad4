"""Goes back: to an earlier version, or out of the trash."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from teamrecall.errors import NotFound
from teamrecall.memory.caller import Caller
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import Memory
from teamrecall.memory.trash import Trash, Trashed
from teamrecall.reading.history import Histories
from teamrecall.runtime.clock import Clock, from_seconds
from teamrecall.saving.withholding import without_private_blocks
from teamrecall.saving.writer import MemoryWriter
from teamrecall_shared.messages import Message
from teamrecall_shared.redaction import redact

_NANOSECONDS = 10**9


class Deleted(NamedTuple):
    memory: Memory
    at: datetime
    entry: Trashed


class Restored(NamedTuple):
    has_changed: bool
    is_whole: bool  # whether that version's place and rule were the present ones


@dataclass
class Restorer:
    writer: MemoryWriter
    loader: MemoryLoader
    trash: Trash
    histories: Histories
    clock: Clock

    def restore_version(self, memory_id: str, version: str, if_match: str | None, caller: Caller) -> Restored:
        """Brings back what it said, as a new version. Its place, rules and settlements stay as they are now."""
        old = self.histories.open(memory_id, version, caller)
        title, summary, body = (redact(text)[0] for text in (old.title, old.summary, old.body))
        with self.writer.writing(caller) as writing:
            memory = writing.open(memory_id)
            if not memory.place.private:
                title, summary, body = (without_private_blocks(text)[0] for text in (title, summary, body))
            keys = {"title": title, "summary": summary, "tags": old.tags, "questions": old.ties.questions}
            if differs := (memory.title, memory.summary, memory.tags, memory.body) != (title, summary, old.tags, body):
                message = f"Restore a version of {title}"
                writing.edit(memory, keys | {"updated": self.clock.now()}, body, message=message, if_match=if_match)
        was_rule, is_rule = ((each.ties.pinned, each.ties.applies_to) for each in (old, memory))
        return Restored(differs, old.place.is_same(memory.place) and was_rule == is_rule)

    def deleted(self, caller: Caller) -> Iterator[Deleted]:
        """The most recently deleted first."""
        caller.require("read")
        for entry in self.trash.entries():
            memory = self.loader.parse(entry.path, entry.content)
            if caller.sees(memory.place):
                at = from_seconds(int(entry.deletion) // _NANOSECONDS) if entry.deletion.isdecimal() else memory.updated
                yield Deleted(memory, at, entry)

    def is_in_trash(self, memory_id: str, caller: Caller) -> bool:
        return caller.can("read") and any(each.memory.id == memory_id for each in self.deleted(caller))

    def undelete(self, memory_id: str, caller: Caller) -> Memory:
        """Doing it twice does no harm."""
        deleted = next((each for each in self.deleted(caller) if each.memory.id == memory_id), None)
        with self.writer.writing(caller) as writing:
            if memory_id in writing.view.with_ids([memory_id]) and not caller.is_operator:
                return writing.open(memory_id)
            if not deleted:
                raise NotFound(
                    Message(
                        "not_in_trash",
                        "no deleted memory has the id {memory_id!r}; `teamrecall-server undelete` lists them",
                        memory_id=memory_id,
                    )
                )
            return writing.restore(deleted.entry)
