"""The document store, as MemoryWriter sees it. An import contract keeps this module from everybody else."""

from contextlib import AbstractContextManager
from typing import Protocol

from teamrecall.memory.place import Place
from teamrecall.memory.store import DocumentStore


class WritableStore(DocumentStore, Protocol):
    def locked(self) -> AbstractContextManager[None]:
        """Excludes every other writer, in any thread or process. It can be nested. Raises Unavailable past a bound."""
        ...

    def changing(self, folder: str) -> AbstractContextManager[None]:
        """Holds the lock while files in this folder are written directly, as a notebook's are, and then keeps them."""
        ...

    def free_path(self, place: Place, name: str, memory_id: str) -> str:
        """A path in this place that no document has."""
        ...

    def write(self, path: str, content: bytes, expected: bytes | None) -> None:
        """Durably. Raises EditedMeanwhile unless it still holds `expected`; None means that it does not exist."""
        ...

    def remove(self, path: str, expected: bytes) -> None:
        """Durably, with the same check."""
        ...

    def rename(self, old: str, new: str) -> None:
        """In one step, to a free path."""
        ...

    def forget_removed(self) -> None:
        """Drops every record of a removed path."""
        ...

    def remove_unfinished_writes(self) -> int:
        """Clears away what interrupted writes left behind, and returns how many there were."""
        ...
