"""What feedback has said of memories: that they are outdated, or irrelevant to a query."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from teamrecall.errors import Unavailable
from teamrecall.memory.model import Metadata
from teamrecall.runtime.database import Database
from teamrecall.state import dismissals, flags
from teamrecall.state.flags import Report

log = logging.getLogger(__name__)


class Dismissal(NamedTuple):
    memory_id: str
    caller: str  # folded
    topic: frozenset[str]  # digests of the query's terms


@dataclass
class Flags:
    state: Database

    def among(self, memories: Iterable[Metadata]) -> dict[str, Report]:
        """By id, for those that have not changed since. A fault in state.db does not fail a recall."""
        try:
            with self.state.read() as connection:
                return flags.standing(connection, memories)
        except Unavailable as error:
            log.error("reports of outdated memories are not shown: %s", error)
            return {}

    def said_of(self, memories: Sequence[Metadata]) -> tuple[dict[str, Report], list[Dismissal]]:
        """The same, and the times that one was called irrelevant since its text last changed."""
        updated = {memory.id: memory.updated.timestamp() for memory in memories}
        try:
            with self.state.read() as connection:
                flagged = flags.standing(connection, memories)
                rows = dismissals.of_memories(connection, updated)
        except Unavailable as error:
            log.error("feedback has no effect just now: %s", error)
            return {}, []
        current = [row for row in rows if row.at >= updated[row.memory_id]]
        return flagged, [Dismissal(row.memory_id, row.caller, frozenset(row.topic.split())) for row in current]

    def clear(self, memory: Metadata) -> None:
        if self.among([memory]):
            with self.state.write() as connection:
                flags.remove(connection, memory.id)

    def carry_over(self, before: Metadata, after: Metadata) -> None:
        """For a change that leaves what the memory says as it was."""
        if self.among([before]):
            with self.state.write() as connection:
                flags.carry_over(connection, before, after)
