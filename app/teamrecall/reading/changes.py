"""What the team has learned or changed since a date."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from teamrecall.fields import Name
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.view import View
from teamrecall.language.markdown.blocks import blocks
from teamrecall.language.markdown.statements import statements_in
from teamrecall.language.sentences import shorten
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata
from teamrecall.reading.history import Histories
from teamrecall.reading.shapes import Link
from teamrecall.recall.corrections import Correction, Corrections, corrections_of
from teamrecall.recall.freshness import current
from teamrecall.recall.shapes import Filters, Placed, placed
from teamrecall.recall.wording import Words, words_for
from teamrecall.runtime.clock import Clock, from_seconds
from teamrecall_shared.text import iso

_USUAL_SINCE = "7d"
_LINE_WEIGHT = 240
_MOST_REPLACED = 3
_EPOCH = from_seconds(0)


class ChangesRequest(Filters):
    since: Name | None = Field(
        default=None, description=f"A date, a time, or days such as `{_USUAL_SINCE}`, the default."
    )
    limit: int = Field(default=30, ge=1, le=200)
    caller: Name | None = None


class Change(Placed):
    change: Literal["new", "correction", "updated"] = Field(
        description="A correction replaces other memories, or statements of theirs."
    )
    at: str = Field(description="When its text changed, or a verdict was given.")
    replaces: list[Link]
    corrects: list[Link]
    spent: list[Link] = Field(description="Memories that corrected a statement which it no longer makes.")


class RecentChanges(BaseModel):
    items: list[Change] = Field(description="The latest first. What was superseded since is left out.")
    omitted: int = Field(description="At most this many more.")
    text: str


@dataclass
class CatchingUp:
    index: Index
    histories: Histories
    clock: Clock

    def changes(self, request: ChangesRequest, caller: Caller, words: Words | None = None) -> RecentChanges:
        caller.require("read")
        since = request.since or _USUAL_SINCE
        if re.fullmatch(r"[0-9]{1,4}d", since):
            since = str(self.clock.day() - timedelta(int(since[:-1])))
        scope = replace(request.model_copy(update={"since": since}).scope(self.clock, caller.aliases), commits=False)
        scope = replace(scope, unexpired_at=self.clock.now())
        with self.index.view(caller) as view:
            looked_at = view.page(scope, 2 * request.limit)[0]  # some are superseded
            settled = view.within(replace(scope, since=None, until=None), view.settled_since(scope.since or _EPOCH))
            dated = [
                (at, memory)
                for memory in current(
                    view, list({each.id: each for each in looked_at + settled}.values()), self.clock.now()
                )
                if (at := _last_change(memory, scope))
            ]
            dated.sort(key=lambda each: each[0], reverse=True)
            omitted = view.count(scope) - len(looked_at) + len(dated[request.limit :])
            items, lines = [], []
            for at, memory in dated[: request.limit]:
                corrections = corrections_of(view, memory, self.clock, words)
                items.append(self._change(view, memory, at, corrections, scope.since or _EPOCH))
                lines.append(self._line(items[-1], memory, at, corrections, bool(request.project)))
        if omitted:
            lines.append(words_for(memory for _, memory in dated).omitted.format(count=omitted))
        return RecentChanges(items=items, omitted=omitted, text="\n".join(lines))

    def _change(self, view: View, memory: Metadata, at: datetime, corrections: Corrections, since: datetime) -> Change:
        ties = memory.ties
        replaced = [*view.with_ids(memory.supersedes).values(), *view.stated_predecessors(memory)]
        corrected = view.with_ids(each.other_id for each in ties.settlements if each.verdict == "corrects").values()
        is_correction = corrected or not all(ties.has_verdict("repeats", old.id) for old in replaced)
        spent = [each.by for each in corrections.spent if each.by and not self._was_spent(view, memory, each, since)]
        return Change(
            **placed(memory, self.clock, corrections),
            change="correction" if is_correction else "new" if memory.created >= since else "updated",
            at=iso(at),
            replaces=_links(replaced),
            corrects=_links(corrected),
            spent=_links(spent),
        )

    def _was_spent(self, view: View, memory: Metadata, correction: Correction, by: datetime) -> bool:
        """Then it is no news."""
        settlement = correction.settlement
        if not settlement.at or settlement.at >= by or not (then := self.histories.as_of(memory.id, by, view.caller)):
            return False
        marks = {mark for each in statements_in(blocks(then.body)) for mark in (each.mark, each.mark_in_context)}
        return marks.isdisjoint(settlement.statements)

    def _line(self, item: Change, memory: Metadata, at: datetime, corrections: Corrections, knows_project: bool) -> str:
        place = ", ".join(filter(None, [item.owner, None if knows_project else item.project, item.work_unit]))
        is_said = memory.summary.startswith(memory.title.rstrip("…"))
        said = ": ".join(map(corrections.marked, [memory.summary] if is_said else [memory.title, memory.summary]))
        said = " ".join([*corrections.lines(corrections.due(said)), said])
        ties = [f", replaces {old.id}" for old in item.replaces[:_MOST_REPLACED]]
        ties += [f", corrects {old.id}" for old in item.corrects[:_MOST_REPLACED]]
        line = f"- {self.clock.day(at)} {item.change} ({place}): {shorten(said, _LINE_WEIGHT)}"
        spent = [corrections.words.spent.format(id=each.id) for each in item.spent[:_MOST_REPLACED]]
        return " ".join([line, f"(id: {item.id}{''.join(ties)})", *spent])


def _last_change(memory: Metadata, period: Scope) -> datetime | None:
    """A verdict counts when it was given, however old the two memories are."""
    moments = [
        memory.updated,
        *(each.at for each in memory.ties.settlements if each.at and each.verdict != "both_hold"),
    ]
    return max((at for at in moments if (period.since or at) <= at <= (period.until or at)), default=None)


def _links(memories: Iterable[Metadata]) -> list[Link]:
    return list({each.id: Link(name=each.slug, id=each.id, title=each.title) for each in memories}.values())
