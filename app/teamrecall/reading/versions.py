"""Keeps memories' versions in state.db, whether or not git does too."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate

from teamrecall.errors import NotFound
from teamrecall.memory.caller import Caller
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import Memory
from teamrecall.metrics.ledger import Account
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.state import versions
from teamrecall.state.versions import KeptVersion
from teamrecall_shared.messages import Message

KEPT_FOR = timedelta(days=365)
MOST_VERSIONS, _MOST_BYTES = 50, 20_000_000  # of one memory
NAMELESS = ""  # the author of a change by a caller who gave no name, on a server where nobody signs in


@dataclass
class Versions:
    state: Database
    clock: Clock

    def keep(self, memory: Memory, author: str | None, action: str | None = None) -> None:
        """Unless it is the latest that was kept. `author` is None for one that was found in the store.

        An `action` records that it was `deleted` or `restored`.
        """
        with self.state.read() as connection:
            earlier = versions.of_memory(connection, memory.id)
        if earlier and earlier[0].version == memory.version and not action:
            return
        account, content = Account.of(memory.place), zlib.compress(memory.content, level=1)
        sizes = list(accumulate(row.size for row in earlier))
        surplus = [row.id for n, row in enumerate(earlier) if n + 1 >= MOST_VERSIONS or sizes[n] > _MOST_BYTES]
        with self.state.write() as connection:
            row = versions.KeptVersion(
                memory_id=memory.id,
                version=memory.version,
                at=self.clock.now().timestamp(),
                author=author,
                project=account.project,
                private_to=account.private_to,
                path=memory.path,
                size=len(content),
                action=action,
            )
            versions.add(connection, row, content)
            if surplus:
                versions.remove(connection, surplus)

    def of(self, memory_id: str, caller: Caller) -> Sequence[KeptVersion]:
        """The newest first. A version that was private, or in another project, stays as hidden as it was."""
        with self.state.read() as connection:
            rows = versions.of_memory(connection, memory_id)
        return [row for row in rows if caller.may_see(row.project, row.private_to)]

    def content(self, row: KeptVersion) -> bytes:
        with self.state.read() as connection:
            content = versions.content(connection, row.id)
        if content is None:
            raise NotFound(
                Message("version_no_longer_kept", "this version is no longer kept; the history lists those that are")
            )
        return zlib.decompress(content)

    def read_all(self, memory_id: str, caller: Caller, loader: MemoryLoader) -> list[Memory]:
        return [loader.parse(row.path, self.content(row), lambda _: None) for row in self.of(memory_id, caller)]

    def merged_with(self, memory_id: str, projects: Collection[str], loader: MemoryLoader) -> dict[int, Memory]:
        """By row: other memories' versions from while it was merged into them, which hold a copy of its text."""
        with self.state.read() as connection:
            rows = [row for row in versions.in_projects(connection, projects) if row.memory_id != memory_id]
        contents = ((row, self.content(row)) for row in rows)
        naming = {
            row.id: loader.parse(row.path, its, lambda _: None) for row, its in contents if memory_id.encode() in its
        }
        return {row_id: each for row_id, each in naming.items() if each.ties.has_verdict("repeats", memory_id)}

    def hide_copies_of(self, memory: Memory, project: str, loader: MemoryLoader) -> None:
        """For a memory of this project that has become private."""
        if row_ids := list(self.merged_with(memory.id, [project], loader)):
            with self.state.write() as connection:
                versions.set_private_to(connection, row_ids, Account.of(memory.place).private_to)

    def purge(self, memory: Memory, caller: Caller, but_not: str = "") -> None:
        """All that the caller may see, except for one version."""
        row_ids = [row.id for row in self.of(memory.id, caller) if row.version != but_not]
        with self.state.write() as connection:
            versions.remove(connection, row_ids)
            versions.set_path(connection, memory.id, but_not, memory.path)
