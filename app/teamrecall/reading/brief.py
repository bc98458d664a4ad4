"""The hand-over for a work unit: its current state, with requirements and decisions first."""

from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from teamrecall.fields import Name, Request
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.view import View
from teamrecall.language.scripts import is_japanese
from teamrecall.language.sentences import shorten
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import USUAL_PHASES
from teamrecall.metrics.flags import Flags
from teamrecall.recall.corrections import Corrections, corrections_of
from teamrecall.recall.freshness import current
from teamrecall.recall.shapes import Filters, Placed, placed
from teamrecall.recall.wording import words_in
from teamrecall.runtime.clock import Clock

_MOST_STEPS, _MOST_DECISIONS = 10, 3
_LOOKED_AT = 500  # of a work unit
_LINE_WEIGHT = 260


class BriefRequest(Request):
    project: Name | None = None
    work_unit: Name | None = Field(default=None, description="Without one, only the project's latest decisions.")
    caller: Name | None = None


class Brief(BaseModel):
    work: list[Placed] = Field(description="Requirements and decisions first, then in the order of the phases.")
    decisions: list[Placed] = Field(description="The work unit's, or else the project's; the latest first.")
    omitted: int = Field(description="How many more of the work unit's current memories there are.")
    text: str


def _importance(memory: Metadata) -> int:
    """Requirements, then decisions, then the rest."""
    return 0 if memory.place.keys.phase == USUAL_PHASES[0] else 1 if memory.type == "decision" else 2


def _in_reading_order(memory: Metadata) -> tuple[int, int, str, float]:
    phase = memory.place.keys.phase
    return _importance(memory), (*USUAL_PHASES, phase).index(phase), phase, memory.created.timestamp()


@dataclass
class Briefs:
    index: Index
    flags: Flags
    clock: Clock
    stale_days: int

    def brief(self, request: BriefRequest, caller: Caller) -> Brief:
        caller.require("read")
        in_project = Filters(project=request.project).scope(self.clock, caller.aliases)
        in_unit = Filters(project=request.project, work_unit=request.work_unit).scope(self.clock, caller.aliases)
        with self.index.view(caller) as view:
            in_force = self._latest(view, in_unit, _LOOKED_AT) if request.work_unit else []
            work = sorted(sorted(in_force, key=_importance)[:_MOST_STEPS], key=_in_reading_order)
            decisions = self._latest(view, replace(in_unit, type="decision"), _MOST_DECISIONS)
            decisions = decisions or self._latest(view, replace(in_project, type="decision"), _MOST_DECISIONS)
            corrections = {memory.id: corrections_of(view, memory, self.clock) for memory in work + decisions}
        omitted = len(in_force) - len(work)
        return Brief(
            work=[Placed(**placed(memory, self.clock, corrections[memory.id])) for memory in work],
            decisions=[Placed(**placed(memory, self.clock, corrections[memory.id])) for memory in decisions],
            omitted=omitted,
            text=self._text(request.work_unit, work, decisions, omitted, corrections),
        )

    def _latest(self, view: View, scope: Scope, most: int) -> list[Metadata]:
        memories, _ = view.page(scope, most * 3)  # some are superseded
        return [memory for memory in current(view, memories, self.clock.now()) if not memory.lineage.status][:most]

    def _text(
        self,
        work_unit: str | None,
        work: list[Metadata],
        decisions: list[Metadata],
        omitted: int,
        corrections: dict[str, Corrections],
    ) -> str:
        words = words_in(is_japanese(" ".join(memory.summary for memory in work + decisions)))
        flagged = self.flags.among(work + decisions)

        def line(memory: Metadata, detail: str) -> str:
            who = ", ".join(filter(None, [memory.place.phase, memory.place.owner, str(self.clock.day(memory.updated))]))
            its = corrections[memory.id]
            said = [detail] if detail.startswith(memory.title.rstrip("…")) else [memory.title, detail]
            marked = ": ".join(map(its.marked, filter(None, said)))
            # A title may announce in other words what one of its statements said.
            leading = [shorten(each, _LINE_WEIGHT) for each in its.lines(its.due(marked) or its.standing[:1])]
            text = f"{who}: {shorten(marked, _LINE_WEIGHT)} (id: {memory.id})"
            text = f"{' '.join(leading)} {words.it_corrects} {text}" if leading else text
            return " ".join([f"- {text}", *([words.flagged] if memory.id in flagged else [])])

        lines = [f"{work_unit}:", *(line(memory, memory.summary) for memory in work)] if work else []
        if omitted:
            lines.append(words.omitted.format(count=omitted))
        if decisions:
            lines += [words.decisions, *(line(each, "" if each in work else each.summary) for each in decisions)]
        if any(memory.age_days(self.clock.now()) > self.stale_days for memory in work + decisions):
            lines.append(words.stale_once.format(days=self.stale_days))
        return "\n".join(lines)
