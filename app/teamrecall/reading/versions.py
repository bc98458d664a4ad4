"""Keeps memories' versions in state.db, whether or not git does too."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate

from teamrecall.clock import Clock
from teamrecall.database import Database
from teamrecall.errors import NotFound
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Memory
from teamrecall.metrics.ledger import Account
from teamrecall.state import versions
from teamrecall.state.tables import Record

KEPT_FOR = timedelta(days=365)
MOST_VERSIONS, _MOST_BYTES = 50, 20_000_000  # of one memory


@dataclass
class Versions:
    state: Database
    clock: Clock

    def keep(self, memory: Memory, author: str | None) -> None:
        """Unless it is the latest that was kept. `author` is None for one that was found in the store."""
        with self.state.read() as connection:
            earlier = versions.of_memory(connection, memory.id)
        if earlier and earlier[0].version == memory.version:
            return
        account, content = Account.of(memory.place), zlib.compress(memory.content, level=1)
        sizes = list(accumulate(row.size for row in earlier))
        surplus = [row.id for n, row in enumerate(earlier) if n + 1 >= MOST_VERSIONS or sizes[n] > _MOST_BYTES]
        with self.state.write() as connection:
            versions.add(
                connection,
                memory_id=memory.id,
                version=memory.version,
                at=self.clock.now().timestamp(),
                author=author,
                project=account.project,
                private_to=account.private_to,
                path=memory.path,
                content=content,
            )
            if surplus:
                versions.remove(connection, surplus)

    def of(self, memory_id: str, caller: Caller) -> Sequence[Record]:
        """The newest first. A version that was private, or in another project, stays as hidden as it was."""
        with self.state.read() as connection:
            rows = versions.of_memory(connection, memory_id)
        return [row for row in rows if caller.may_see(row.project, row.private_to)]

    def content(self, row: Record) -> bytes:
        with self.state.read() as connection:
            content = versions.content(connection, row.id)
        if content is None:
            raise NotFound("this version is no longer kept; the history lists those that are")
        return zlib.decompress(content)

    def purge(self, memory: Memory, caller: Caller, but_not: str = "") -> None:
        """All that the caller may see, except for one version."""
        row_ids = [row.id for row in self.of(memory.id, caller) if row.version != but_not]
        with self.state.write() as connection:
            versions.remove(connection, row_ids)
            versions.set_path(connection, memory.id, but_not, memory.path)
        self.state.forget_deleted()
