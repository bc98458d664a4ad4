"""Settles two memories: one replaces the other, they repeat each other, or both hold. Each can be undone.

The record is a line in the first memory's frontmatter, so it survives a rebuild and travels through git.
"""

from dataclasses import dataclass
from functools import reduce

from teamrecall.clock import Clock
from teamrecall.errors import Conflict, Invalid, NotFound
from teamrecall.fields import moment
from teamrecall.language.markdown.about import summary_of
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Memory, new_id
from teamrecall.memory.sections import Section, comparable, sections, with_section
from teamrecall.memory.ties import SETTLEMENTS, Settlement
from teamrecall.metrics.flags import Flags
from teamrecall.recall.freshness import standings
from teamrecall.saving.guards import Keys, require_version
from teamrecall.saving.shapes import Settled, SettleRequest
from teamrecall.saving.writer import MemoryWriter, Writing
from teamrecall_shared.text import iso

_NOTHING = "-"


@dataclass
class Settler:
    writer: MemoryWriter
    flags: Flags
    clock: Clock

    def settle(self, request: SettleRequest, caller: Caller, if_match: str | None = None) -> Settled:
        """Saying the same again gives the same settlement. `if_match` lists the versions of both."""
        caller.require("write")
        if request.memory_id == request.other_id:
            raise Invalid("other_id: a memory cannot be settled with itself")
        with self.writer.writing(caller) as writing:
            kept, other = writing.open(request.memory_id), writing.open(request.other_id)
            if kept.place.private != other.place.private:
                raise Invalid("a private and a team memory are never settled with each other")
            for earlier in kept.ties.settlements:
                is_in_force = earlier.verdict == "both_hold" or other.id in kept.supersedes
                if (earlier.verdict, earlier.other_id) == (request.verdict, other.id) and is_in_force:
                    return _settled(earlier, kept)
            for memory in (kept, other):
                require_version(memory, if_match)
            settlement = Settlement(new_id(), request.verdict, _NOTHING, _NOTHING, _NOTHING, other.id)
            keys: Keys = {}
            if request.verdict != "both_hold":
                keys["supersedes"] = list(dict.fromkeys([*kept.supersedes, other.id]))
            if request.verdict == "repeats":
                settlement = settlement._replace(created_before=iso(kept.created), tags_before=str(len(kept.tags)))
                if kept.expires and (not other.expires or other.expires > kept.expires):
                    settlement = settlement._replace(expires_before=iso(kept.expires))
                    keys["expires"] = other.expires
            keys[SETTLEMENTS] = [*kept.ties.settlement_lines, str(settlement)]
            if request.verdict == "repeats":
                after = self._merge(writing, kept, other, keys)
            else:
                after = writing.settle(kept, keys, message=f"Settle {kept.title}: {request.verdict} {other.title}")
        self.flags.carry_over(kept, after)
        return _settled(settlement, kept)

    def undo(self, settlement_id: str, caller: Caller) -> None:
        caller.require("write")
        with self.writer.writing(caller) as writing:
            holders = map(writing.open, writing.view.labelled("settlement", settlement_id))
            found = [(kept, each) for kept in holders for each in kept.ties.settlements if each.id == settlement_id]
            if not found:
                raise NotFound(f"no settlement has the id {settlement_id[:80]!r}; it may have been undone already")
            kept, settlement = found[0]
            if writing.view.hidden_among([settlement.other_id]):
                raise NotFound(f"no settlement has the id {settlement_id[:80]!r}; it may have been undone already")
            keys: Keys = {SETTLEMENTS: [line for line in kept.ties.settlement_lines if line != str(settlement)]}
            if settlement.verdict != "both_hold":
                keys["supersedes"] = [older for older in kept.supersedes if older != settlement.other_id]
            if settlement.verdict == "repeats":
                after = self._unmerge(writing, kept, settlement, keys)
            else:
                after = writing.settle(kept, keys, message=f"Undo a settlement of {kept.title}")
        self.flags.carry_over(kept, after)

    def _merge(self, writing: Writing, kept: Memory, other: Memory, keys: Keys) -> Memory:
        """Copies the other's text and tags across. Its file stays, with its links and keys."""
        writing.caller.require("read")  # or else another's text could be copied to where the caller can reach it
        if other.place.keys.project != kept.place.keys.project:
            raise Invalid("merging would show one project's text to another's readers; supersede it instead")
        if any(standing.superseded for standing in standings(writing.view, [kept, other]).values()):
            raise Conflict("one of the two is superseded, so its text would be hidden or come back; undo that first")
        keys = keys | {"tags": list(dict.fromkeys(kept.tags + other.tags)), "created": min(kept.created, other.created)}
        # The latest statement is the last section, whichever memory made it.
        older, newer = sorted([other, kept], key=lambda memory: memory.created)
        dated = sorted([*self._dated(older, kept), *self._dated(newer, kept)], key=lambda section: str(section.day))
        opens_with_own = dated[0].text == sections(kept.body)[0].text
        return writing.edit(kept, keys, _joined(dated, opens_with_own), message=f"Merge into {kept.title}")

    def _unmerge(self, writing: Writing, kept: Memory, settlement: Settlement, keys: Keys) -> Memory:
        """Takes out only what the other's file still holds, so nothing that was written since is lost."""
        if not writing.view.with_ids([settlement.other_id]):
            raise Conflict(f"{settlement.other_id} was deleted, and its text is only here now; undelete it first")
        other = writing.open(settlement.other_id)
        own = self._dated(kept, kept)
        for theirs in self._dated(other, kept):
            copies = [each for each in own if comparable(each.text) == comparable(theirs.text)]
            if copies and len(own) > 1:
                own.remove(next((each for each in copies if each == theirs), copies[0]))
        before = int(settlement.tags_before) if settlement.tags_before.isdecimal() else len(kept.tags)
        keys = keys | {
            "tags": kept.tags[:before] + [tag for tag in kept.tags[before:] if tag not in other.tags],
            "created": moment(self.clock, SETTLEMENTS, settlement.created_before),
        }
        if settlement.expires_before != _NOTHING:
            keys["expires"] = moment(self.clock, SETTLEMENTS, settlement.expires_before)
        return writing.edit(
            kept, keys, _joined(own, own[0].author == kept.place.owner), message=f"Undo a merge into {kept.title}"
        )

    def _dated(self, memory: Memory, kept: Memory) -> list[Section]:
        """The heading of the other's opening keeps its title, and a summary that says more than its text."""
        opening, *appended = sections(memory.body)
        is_derived = memory.summary in (summary_of(each.text) for each in (opening, *appended))
        is_said = memory is kept or is_derived or memory.summary in (memory.title, "") or memory.summary in memory.body
        title = memory.title if is_said else f"{memory.title}: {memory.summary}"
        dated = Section(opening.text, self.clock.day(memory.created), memory.place.owner, title)
        return [dated, *appended] if opening.text or not appended else appended


def _joined(dated: list[Section], opens_with_own: bool) -> str:
    """An opening has no heading, and so would pass for the owner's words."""
    if opens_with_own:
        return reduce(with_section, dated[1:], dated[0].text)
    return reduce(with_section, dated, "").lstrip()


def _settled(settlement: Settlement, kept: Memory) -> Settled:
    return Settled(
        settlement_id=settlement.id, memory_id=kept.id, other_id=settlement.other_id, verdict=settlement.verdict
    )
