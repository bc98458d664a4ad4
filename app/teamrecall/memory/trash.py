"""Copies of deleted memories, each in a folder named for the moment of its deletion."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from teamrecall.memory.disk import disk_faults
from teamrecall_shared.files import remove_durably, write_durably


class Trashed(NamedTuple):
    deletion: str
    path: str  # where it was in the store
    content: bytes


@dataclass
class Trash:
    folder: Path

    def put(self, path: str, content: bytes) -> None:
        with disk_faults():
            write_durably(self.folder / str(time.time_ns()) / path, content)

    def entries(self) -> Iterator[Trashed]:
        """The most recently deleted first."""
        for deletion in sorted(self.folder.glob("*"), reverse=True):
            for file in deletion.rglob("*"):
                if file.is_file() and not file.name.startswith("."):
                    yield Trashed(deletion.name, file.relative_to(deletion).as_posix(), file.read_bytes())

    def remove(self, entry: Trashed) -> None:
        with disk_faults():
            remove_durably(self.folder / entry.deletion / entry.path)
