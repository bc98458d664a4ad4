"""The vectors that replicas share, so that none embeds what another has."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from teamrecall.index import embedding
from teamrecall.index.index import Index
from teamrecall.runtime.database import Database
from teamrecall.state import vectors

_DAY = 86400
_AT_ONCE = 1000


@dataclass
class DatabaseVectors:
    database: Database

    def find(self, model: str, digests: Collection[str]) -> dict[str, bytes]:
        with self.database.read() as connection:
            return vectors.find(connection, model, digests)

    def add(self, model: str, by_digest: Mapping[str, bytes]) -> dict[str, bytes]:
        with self.database.write() as connection:
            return vectors.add(connection, model, by_digest, time.time())

    def remove_unused(self, index: Index) -> None:
        """A day late, so that a text on its way to this index keeps its vector."""
        with self.database.read() as connection:
            stored = vectors.digests_before(connection, time.time() - _DAY)
        for start in range(0, len(stored), _AT_ONCE):
            if unused := embedding.unused_among(index, stored[start : start + _AT_ONCE]):
                with self.database.write() as connection:
                    vectors.remove(connection, unused)
