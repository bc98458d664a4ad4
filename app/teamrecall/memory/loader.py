"""Turns the store's documents into memories."""

from dataclasses import dataclass, replace

from teamrecall.errors import NotFound, Unavailable
from teamrecall.memory import format as file_format
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Memory, Metadata, Problem
from teamrecall.memory.store import CONFLICT_MARK, DocumentStore, LastChange
from teamrecall.runtime.clock import Clock
from teamrecall_shared.messages import Message

CONFLICT = Problem(
    1,
    Message(
        "conflict_copy", "the other side of a conflict with the file beside it; keep what is right and delete this"
    ),
)


@dataclass
class MemoryLoader:
    store: DocumentStore
    clock: Clock

    def parse(self, path: str, content: bytes, last_change: LastChange | None = None) -> Memory:
        date_of = last_change or self.store.last_changes(many=False)
        memory = file_format.parse(content, path, self.clock, lambda: date_of(path) or self.clock.now())
        if CONFLICT_MARK in path:
            return replace(memory, problems=[*memory.problems, CONFLICT])
        return memory

    def load(self, indexed: Metadata, caller: Caller) -> Memory:
        """Reads from the store, which may be ahead of the index, so identity and access are checked again."""
        gone = NotFound(
            Message("file_gone", "the file of {id} was just moved or deleted; look it up again", id=indexed.id)
        )
        try:
            memory = self.parse(indexed.path, self.store.content(indexed.path))
        except FileNotFoundError:
            raise gone from None
        except OSError as error:
            raise Unavailable(f"cannot read {indexed.path}: {error.strerror}; check its permissions") from error
        is_another = memory.version != indexed.version and memory.id != indexed.id
        if is_another or not caller.sees(memory.place):
            raise gone
        return replace(memory, id=indexed.id)
