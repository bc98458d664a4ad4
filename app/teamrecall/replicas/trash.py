"""The trash that replicas share."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from teamrecall.memory.trash import Trashed
from teamrecall.runtime.database import Database
from teamrecall.state import trash


@dataclass
class DatabaseTrash:
    database: Database

    def put(self, path: str, content: bytes, deletion: str = "") -> None:
        with self.database.write() as connection:
            trash.add(connection, deletion or str(time.time_ns()), path, content)

    def entries(self) -> Iterator[Trashed]:
        with self.database.read() as connection:
            return iter([Trashed(*row) for row in trash.list_all(connection)])

    def remove(self, entry: Trashed) -> None:
        with self.database.write() as connection:
            trash.remove(connection, entry.deletion, entry.path)
