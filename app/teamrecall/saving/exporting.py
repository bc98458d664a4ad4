"""A part of the store with its bodies, the most reused first. Exporting is not reuse."""

from dataclasses import replace

from pydantic import BaseModel, Field

from teamrecall.fields import Name
from teamrecall.memory.caller import Caller
from teamrecall.metrics.service import Metrics, StatsRequest
from teamrecall.recall.freshness import current
from teamrecall.recall.shapes import Filters
from teamrecall.saving.reading import Reader
from teamrecall.saving.shapes import Whole

_RANKED = 2000  # of the most reused memories, among which the filters choose


class ExportRequest(Filters):
    limit: int = Field(default=200, ge=1, le=200)
    caller: Name | None = None


class Export(BaseModel):
    items: list[Whole] = Field(description="Current memories only. Those never reused follow, the latest first.")
    of: int = Field(description="How many match the filters.")


def export(reader: Reader, metrics: Metrics, request: ExportRequest, caller: Caller) -> Export:
    caller, now = reader.identify(caller, request.caller), reader.clock.now()
    reused = [card for card, _ in metrics.most_reused(StatsRequest(project=request.project), caller, _RANKED)]
    scope = replace(request.scope(reader.clock, reader.recaller.aliases()), unexpired_at=now)
    with reader.files.index.view(caller) as view:
        latest, _ = view.page(scope, request.limit * 3)
        cards = current(view, list({card.id: card for card in view.within(scope, reused) + latest}.values()), now)
        items = [reader.whole(view, reader.files.open(view, card)[0]) for card in cards[: request.limit]]
        return Export(items=items, of=view.count(scope))
