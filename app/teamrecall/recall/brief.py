"""The hand-over for a work unit: who did what in which phase, and the latest decisions."""

from dataclasses import replace

from pydantic import BaseModel, Field

from teamrecall.fields import Name, Request
from teamrecall.index.view import View
from teamrecall.language.scripts import is_japanese
from teamrecall.language.sentences import shorten
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Card
from teamrecall.memory.place import USUAL_PHASES
from teamrecall.recall.freshness import current
from teamrecall.recall.service import Recaller, placed
from teamrecall.recall.shapes import Filters, Placed
from teamrecall.recall.wording import words_in

_MOST_STEPS, _MOST_DECISIONS = 10, 3


class BriefRequest(Request):
    project: Name | None = None
    work_unit: Name | None = Field(default=None, description="Without one, only the project's latest decisions.")
    caller: Name | None = None


class Brief(BaseModel):
    work: list[Placed] = Field(description="In the order of the phases.")
    decisions: list[Placed] = Field(description="The work unit's, or else the project's; the latest first.")
    text: str


def _in_phase_order(card: Card) -> tuple[int, str, float]:
    phase = card.place.keys[4]
    return (*USUAL_PHASES, phase).index(phase), phase, card.created.timestamp()


def brief(recaller: Recaller, request: BriefRequest, caller: Caller) -> Brief:
    clock, aliases = recaller.clock, recaller.aliases()
    caller = caller.named(aliases.current("owner", request.caller))
    caller.require("read")
    in_project = Filters(project=request.project).scope(clock, aliases)
    in_unit = Filters(project=request.project, work_unit=request.work_unit).scope(clock, aliases)

    def latest(view: View, kind: str | None, most: int, whole_project: bool = False) -> list[Card]:
        cards, _ = view.page(replace(in_project if whole_project else in_unit, type=kind), most * 3)
        return current(view, cards, clock.now())[:most]

    with recaller.index.view(caller) as view:
        work = sorted(latest(view, None, _MOST_STEPS), key=_in_phase_order) if request.work_unit else []
        decisions = latest(view, "decision", _MOST_DECISIONS) or latest(view, "decision", _MOST_DECISIONS, True)
    words = words_in(is_japanese(" ".join(card.summary for card in work + decisions)))
    flagged = recaller.flagged(work + decisions)

    def line(card: Card, detail: str) -> str:
        who = ", ".join(filter(None, [card.place.phase, card.place.owner, str(clock.day(card.updated))]))
        said = detail if detail.startswith(card.title.rstrip("…")) else ": ".join(filter(None, [card.title, detail]))
        return f"- {who}: {shorten(said, 260)} (id: {card.id}){f' {words.flagged}' * (card.id in flagged)}"

    lines = [f"{request.work_unit}:", *(line(card, card.summary) for card in work)] if work else []
    if decisions:
        lines += [words.decisions, *(line(card, "" if card in work else card.summary) for card in decisions)]
    if any(card.age_days(clock.now()) > recaller.settings.stale_days for card in work + decisions):
        lines.append(words.stale_once.format(days=recaller.settings.stale_days))
    return Brief(
        work=[Placed(**placed(card, clock)) for card in work],
        decisions=[Placed(**placed(card, clock)) for card in decisions],
        text="\n".join(lines),
    )
