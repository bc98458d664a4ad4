"""Settles two memories: one corrects or replaces the other, they repeat each other, or both hold. Each can be undone.

The record is in the first memory's frontmatter, so it survives a rebuild and travels through git.
"""

from dataclasses import dataclass

from teamrecall.errors import Conflict, Invalid, NotFound
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Memory, new_id
from teamrecall.memory.settlements import SETTLEMENTS, VERDICTS, Settlement, records_with, words_of
from teamrecall.metrics.flags import Flags
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.freshness import standings
from teamrecall.runtime.clock import Clock
from teamrecall.saving.correcting import correction_notice, says_much_more, statements_meant
from teamrecall.saving.guards import Keys, require_version
from teamrecall.saving.merges import from_line, merged, unmerged
from teamrecall.saving.shapes import Settled, SettleRequest
from teamrecall.saving.writer import MemoryWriter, Writing
from teamrecall_shared.messages import Message

_IF_ONLY_A_PART = "If only a part of it is untrue, undo this verdict and give `corrects` with that statement."


@dataclass
class Settler:
    writer: MemoryWriter
    flags: Flags
    clock: Clock

    def settle(self, request: SettleRequest, caller: Caller, if_match: str | None = None) -> Settled:
        """Saying the same again gives the same settlement. `if_match` lists the versions of both."""
        caller.require("write")
        if request.memory_id == request.other_id:
            raise Invalid(Message("settled_with_itself", "other_id: a memory cannot be settled with itself"))
        now = self.clock.now().replace(microsecond=0)
        with self.writer.writing(caller) as writing:
            kept, other = writing.open(request.memory_id), writing.open(request.other_id)
            if kept.place.private != other.place.private:
                raise Invalid(
                    Message("settled_across_privacy", "a private and a team memory are never settled with each other")
                )
            settlement = Settlement(id=new_id(), verdict=request.verdict, other_id=other.id, at=now)
            notice = None
            if request.statement:
                caller.require("read")  # or else a text could be guessed, word by word
                meant, settlement.statements = statements_meant(writing.view, request.statement, other, kept)
                notice = correction_notice(meant, other)
            elif request.verdict == "replaces" and caller.can("read"):
                notice = (leaving := says_much_more(writing.view, other, kept)) and f"{leaving} {_IF_ONLY_A_PART}"
            if request.verdict == "replaces":
                settlement.other_text = other.text_version
            if request.verdict == "both_hold":
                self._require_no_warning(writing, kept, other)
            if earlier := _same_as(settlement, kept):
                if earlier.other_text != settlement.other_text:  # it holds for the other's present text too
                    earlier.other_text = settlement.other_text
                    self._record(writing, kept, earlier, {}, other)
                return _settled(earlier, kept, notice)
            for memory in (kept, other):
                require_version(memory, if_match)
            self._give(writing, kept, other, settlement)
        return _settled(settlement, kept, notice)

    def _give(self, writing: Writing, kept: Memory, other: Memory, settlement: Settlement) -> None:
        keys: Keys = {}
        if settlement.retires and other.id not in kept.supersedes:
            settlement.linked, keys["supersedes"] = True, [*kept.supersedes, other.id]
        if settlement.verdict == "corrects":
            self._require_current(writing, kept, other)
            if other.written_id != other.id:  # or else moving its file would part it from its correction
                self.flags.carry_over(other, writing.settle(other, {}, message=f"Give an id to {other.title}"))
        if settlement.verdict == "repeats":
            self._merge(writing, kept, other, settlement, keys)
        else:
            self._record(writing, kept, settlement, keys, other)

    def _merge(self, writing: Writing, kept: Memory, other: Memory, settlement: Settlement, keys: Keys) -> None:
        """The other's file stays, with its links and keys."""
        writing.caller.require("read")  # or else another's text could be copied to where the caller can reach it
        if other.place.keys.project != kept.place.keys.project:
            raise Invalid(
                Message(
                    "merge_across_projects",
                    "merging would show one project's text to another's readers; supersede it instead",
                )
            )
        if any(standing.superseded for standing in standings(writing.view, [kept, other]).values()):
            raise Conflict(
                Message(
                    "merge_of_superseded",
                    "one of the two is superseded, so its text would be hidden or come back; undo that first",
                )
            )
        edit, settlement.merge = merged(kept, other, self.clock)
        keys = keys | edit.keys | {VERDICTS: records_with(kept.ties.verdict_records, [settlement])}
        self.flags.carry_over(kept, writing.edit(kept, keys, edit.body, message=f"Merge into {kept.title}"))

    def _record(self, writing: Writing, kept: Memory, settlement: Settlement, keys: Keys, other: Memory) -> None:
        keys = keys | {
            SETTLEMENTS: _lines_without(kept, settlement),
            VERDICTS: records_with(kept.ties.verdict_records, [settlement]),
        }
        message = f"Settle {kept.title}: {settlement.verdict} {other.title}"
        self.flags.carry_over(kept, writing.settle(kept, keys, message=message))

    def _require_current(self, writing: Writing, *both: Memory) -> None:
        for memory in both:
            if standings(writing.view, [memory])[memory.id].superseded:
                raise Conflict(
                    Message(
                        "memory_superseded",
                        "{id} is superseded, so recall leaves it out; undo that first",
                        id=memory.id,
                    )
                )
            if memory.is_expired(self.clock.now()):
                raise Conflict(
                    Message(
                        "memory_expired",
                        "{id} has expired, so recall leaves it out; change its `expires` first",
                        id=memory.id,
                    )
                )

    def _require_no_warning(self, writing: Writing, one: Memory, other: Memory) -> None:
        """`both_hold` promises that recall gives both, and warns of neither."""
        self._require_current(writing, one, other)
        for memory_id in self.flags.among([one, other]):
            raise Conflict(
                Message(
                    "reported_outdated",
                    "{memory_id} is reported as outdated; if it still holds, mark it as verified first",
                    memory_id=memory_id,
                )
            )
        for older, newer in ((one, other), (other, one)):
            if any(
                each.by and each.by.id == newer.id for each in corrections_of(writing.view, older, self.clock).standing
            ):
                raise Conflict(
                    Message(
                        "correction_stands",
                        "{id} corrects a statement of {other_id}; undo that first",
                        id=newer.id,
                        other_id=older.id,
                    )
                )

    def undo(self, settlement_id: str, caller: Caller) -> None:
        """Takes back what the verdict changed, unless another verdict needs it or somebody has changed it since."""
        caller.require("write")
        with self.writer.writing(caller) as writing:
            holders = map(writing.open, writing.view.labelled("settlement", settlement_id))
            found = [(kept, each) for kept in holders for each in kept.ties.settlements if each.id == settlement_id]
            if not found or writing.view.hidden_among([found[0][1].other_id]):
                raise NotFound(
                    Message(
                        "no_such_settlement",
                        "no settlement has the id {settlement_id!r}; it may have been undone already",
                        settlement_id=settlement_id[:80],
                    )
                )
            kept, undone = found[0]
            everything = kept.ties.settlements
            others, later = [each for each in everything if each != undone], everything[everything.index(undone) + 1 :]
            keys: Keys = {}
            if undone.linked:
                if heir := next((each for each in others if each.retires and each.other_id == undone.other_id), None):
                    heir.linked = True
                else:
                    keys["supersedes"] = [older for older in kept.supersedes if older != undone.other_id]
            if undone.verdict == "repeats":
                after = self._unmerge(writing, kept, undone, others, later, keys)
            else:
                keys |= _records_without(kept, undone, others)
                after = writing.settle(kept, keys, message=f"Undo a settlement of {kept.title}")
        self.flags.carry_over(kept, after)

    def revive(self, older_id: str, successor_id: str, caller: Caller) -> None:
        """Lets a superseded memory answer again, whether it was a verdict that retired it or a save."""
        with self.writer.writing(caller) as writing:
            successor = writing.open(successor_id)
        if older_id not in successor.supersedes:
            raise Conflict(Message("not_superseded", "it is not superseded by that memory any more"))
        for settlement in successor.ties.settlements:
            if settlement.retires and settlement.other_id == older_id:
                self.undo(settlement.id, caller)
        with self.writer.writing(caller) as writing:
            if older_id in (successor := writing.open(successor_id)).supersedes:
                keys = {"supersedes": [each for each in successor.supersedes if each != older_id]}
                writing.edit(successor, keys, message=f"Edit {successor.title}")

    def _unmerge(
        self,
        writing: Writing,
        kept: Memory,
        undone: Settlement,
        others: list[Settlement],
        later: list[Settlement],
        keys: Keys,
    ) -> Memory:
        if not writing.view.with_ids([undone.other_id]):
            raise Conflict(
                Message(
                    "merged_memory_deleted",
                    "{other_id} was deleted, and its text is only here now; undelete it first",
                    other_id=undone.other_id,
                )
            )
        record = undone.merge
        if not record and (line := next((x for x in kept.ties.settlement_lines if _id_of(x) == undone.id), None)):
            record = from_line(line, kept, writing.open(undone.other_id), self.clock)
        body = None
        if record:
            edit = unmerged(kept, record, *([each.merge for each in some if each.merge] for some in (others, later)))
            keys, body = keys | edit.keys, edit.body
        keys = keys | _records_without(kept, undone, others)
        return writing.edit(kept, keys, body, message=f"Undo a merge into {kept.title}")


def _same_as(settlement: Settlement, kept: Memory) -> Settlement | None:
    for earlier in kept.ties.settlements:
        is_same = all(
            getattr(earlier, key) == getattr(settlement, key) for key in ("verdict", "other_id", "statements")
        )
        if is_same and (not earlier.retires or earlier.other_id in kept.supersedes):
            return earlier
    return None


def _id_of(line: str) -> str:
    return "".join(words_of(line)[:1])


def _lines_without(kept: Memory, settlement: Settlement) -> list[str]:
    return [line for line in kept.ties.settlement_lines if _id_of(line) != settlement.id]


def _records_without(kept: Memory, undone: Settlement, others: list[Settlement]) -> Keys:
    """`others` may have taken over a part of what it did."""
    records = [record for record in kept.ties.verdict_records if record.get("id") != undone.id]
    return {
        SETTLEMENTS: _lines_without(kept, undone),
        VERDICTS: records_with(records, [each for each in others if each.at]),
    }


def _settled(settlement: Settlement, kept: Memory, notice: str | None) -> Settled:
    return Settled(
        settlement_id=settlement.id,
        memory_id=kept.id,
        other_id=settlement.other_id,
        verdict=settlement.verdict,
        notice=notice,
    )
