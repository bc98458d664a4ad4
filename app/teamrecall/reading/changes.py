"""What the team has learned or changed since a date."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from pydantic import BaseModel, Field

from teamrecall.clock import Clock
from teamrecall.fields import Name
from teamrecall.index.index import Index
from teamrecall.language.sentences import shorten
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata
from teamrecall.reading.excerpts import words_for
from teamrecall.reading.shapes import Link
from teamrecall.recall.freshness import current
from teamrecall.recall.shapes import Filters, Placed, placed

_USUAL_SINCE = "7d"
_LINE_WEIGHT = 240
_MOST_REPLACED = 3


class ChangesRequest(Filters):
    since: Name | None = Field(
        default=None, description=f"A date, a time, or days such as `{_USUAL_SINCE}`, the default."
    )
    limit: int = Field(default=30, ge=1, le=200)
    caller: Name | None = None


class Change(Placed):
    change: Literal["new", "correction", "updated"] = Field(description="A correction replaces other memories.")
    replaces: list[Link]


class RecentChanges(BaseModel):
    items: list[Change] = Field(description="The latest first. What was superseded since is left out.")
    omitted: int = Field(description="At most this many more.")
    text: str


@dataclass
class CatchingUp:
    index: Index
    clock: Clock

    def changes(self, request: ChangesRequest, caller: Caller) -> RecentChanges:
        caller.require("read")
        since = request.since or _USUAL_SINCE
        if re.fullmatch(r"[0-9]{1,4}d", since):
            since = str(self.clock.day() - timedelta(int(since[:-1])))
        scope = request.model_copy(update={"since": since}).scope(self.clock, caller.aliases)
        scope = replace(scope, unexpired_at=self.clock.now())
        with self.index.view(caller) as view:
            looked_at = view.page(scope, 2 * request.limit)[0]  # some are superseded
            live = current(view, looked_at, self.clock.now())
            omitted = view.count(scope) - len(looked_at) + len(live[request.limit :])
            items = []
            for memory in live[: request.limit]:
                replaced = [*view.with_ids(memory.supersedes).values(), *view.stated_predecessors(memory)]
                is_new = not scope.since or memory.created >= scope.since
                items.append(
                    Change(
                        **placed(memory, self.clock),
                        change="correction" if replaced else "new" if is_new else "updated",
                        replaces=[Link(name=old.slug, id=old.id, title=old.title) for old in replaced],
                    )
                )
        lines = [self._line(item, memory, bool(request.project)) for item, memory in zip(items, live, strict=False)]
        if omitted:
            lines.append(words_for(live).omitted.format(count=omitted))
        return RecentChanges(items=items, omitted=omitted, text="\n".join(lines))

    def _line(self, item: Change, memory: Metadata, knows_project: bool) -> str:
        place = ", ".join(filter(None, [item.owner, None if knows_project else item.project, item.work_unit]))
        said = item.summary if item.summary.startswith(item.title.rstrip("…")) else f"{item.title}: {item.summary}"
        replaced = "".join(f", replaces {old.id}" for old in item.replaces[:_MOST_REPLACED])
        day = self.clock.day(memory.updated)
        return f"- {day} {item.change} ({place}): {shorten(said, _LINE_WEIGHT)} (id: {item.id}{replaced})"
