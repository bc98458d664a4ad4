"""Copies of deleted memories."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from teamrecall.memory.disk import disk_faults
from teamrecall_shared.files import remove_durably, write_durably


class Trashed(NamedTuple):
    deletion: str  # its moment, in nanoseconds
    path: str  # where it was in the store
    content: bytes


class Trash(Protocol):
    def put(self, path: str, content: bytes, deletion: str = "") -> None:
        """Without a `deletion`, as of now."""
        ...

    def entries(self) -> Iterator[Trashed]:
        """The most recently deleted first."""
        ...

    def remove(self, entry: Trashed) -> None: ...


@dataclass
class FolderTrash:
    """Each copy lies in a folder that is named for its deletion."""

    folder: Path

    def put(self, path: str, content: bytes, deletion: str = "") -> None:
        with disk_faults():
            write_durably(self.folder / (deletion or str(time.time_ns())) / path, content)

    def entries(self) -> Iterator[Trashed]:
        for deletion in sorted(self.folder.glob("*"), reverse=True):
            for file in deletion.rglob("*"):
                if file.is_file() and not file.name.startswith("."):
                    yield Trashed(deletion.name, file.relative_to(deletion).as_posix(), file.read_bytes())

    def remove(self, entry: Trashed) -> None:
        with disk_faults():
            remove_durably(self.folder / entry.deletion / entry.path)
            for folder in Path(entry.deletion, entry.path).parents[:-1]:  # their names are its place
                with suppress(OSError):
                    (self.folder / folder).rmdir()
