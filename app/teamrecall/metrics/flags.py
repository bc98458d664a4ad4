"""Which memories were reported as outdated."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from teamrecall.database import Database
from teamrecall.errors import Unavailable
from teamrecall.memory.model import Metadata
from teamrecall.state import flags

log = logging.getLogger(__name__)


@dataclass
class Flags:
    state: Database

    def among(self, memories: Iterable[Metadata]) -> set[str]:
        """The ids of those that have not changed since. A fault in state.db does not fail a recall."""
        try:
            with self.state.read() as connection:
                return flags.standing(connection, {memory.id: memory.version for memory in memories})
        except Unavailable as error:
            log.error("reports of outdated memories are not shown: %s", error)
            return set()

    def clear(self, memory: Metadata) -> None:
        if self.among([memory]):
            with self.state.write() as connection:
                flags.remove(connection, memory.id)
