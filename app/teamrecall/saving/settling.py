"""Lets one existing memory replace another, or take it in."""

from dataclasses import dataclass
from functools import reduce

from teamrecall.clock import Clock
from teamrecall.errors import Invalid
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Memory
from teamrecall.memory.sections import Section, sections, with_section
from teamrecall.saving.writer import MemoryWriter


@dataclass
class Settler:
    writer: MemoryWriter
    clock: Clock

    def supersede(self, kept_id: str, other_id: str, caller: Caller) -> None:
        with self.writer.writing(caller) as writing:
            writing.supersede(writing.open(kept_id), other_id)

    def merge(self, kept_id: str, other_id: str, caller: Caller) -> None:
        """Copies the other's text and tags across, and supersedes it. Its file stays, with its links and keys."""
        caller.require("read")  # or else another's text could be copied to where the caller can reach it
        with self.writer.writing(caller) as writing:
            kept, other = writing.open(kept_id), writing.open(other_id)
            if other.id in kept.supersedes:
                return
            if other.place.keys.project != kept.place.keys.project:
                raise Invalid("merging would show one project's text to another's readers; supersede it instead")
            keys = {
                "supersedes": [*kept.supersedes, other.id],
                "tags": list(dict.fromkeys(kept.tags + other.tags)),
                "created": min(kept.created, other.created),
            }
            writing.edit(kept, keys, self._in_order_of_writing([other, kept]), message=f"Merge into {kept.title}")

    def _in_order_of_writing(self, memories: list[Memory]) -> str:
        """So that the latest statement is the last section, whichever memory made it."""
        dated = []
        for memory in memories:
            opening, *appended = sections(memory.body)
            dated += [
                Section(opening.text, self.clock.day(memory.created), memory.place.owner, memory.title),
                *appended,
            ]
        first, *later = sorted(dated, key=lambda section: str(section.day))
        return reduce(with_section, later, first.text)
