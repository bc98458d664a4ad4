"""A part of the store with its bodies, the most reused first. Exporting is not reuse."""

from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from teamrecall.fields import Name
from teamrecall.index.index import Index
from teamrecall.memory.caller import Caller
from teamrecall.metrics.service import Metrics, StatsRequest
from teamrecall.reading.service import Reader
from teamrecall.reading.shapes import MemoryDetail
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.freshness import current
from teamrecall.recall.shapes import Filters, placed
from teamrecall.runtime.clock import Clock

_RANKED = 2000  # of the most reused memories, among which the filters choose


class ExportRequest(Filters):
    limit: int = Field(default=200, ge=1, le=200)
    caller: Name | None = None


class Export(BaseModel):
    items: list[MemoryDetail] = Field(description="Current memories only. Those never reused follow, the latest first.")
    of: int = Field(description="How many match the filters.")


@dataclass
class Exporter:
    index: Index
    reader: Reader
    metrics: Metrics
    clock: Clock

    def export(self, request: ExportRequest, caller: Caller) -> Export:
        now = self.clock.now()
        reused = [
            memory for memory, _ in self.metrics.most_reused(StatsRequest(project=request.project), caller, _RANKED)
        ]
        scope = replace(request.scope(self.clock, caller.aliases), unexpired_at=now, commits=False)
        with self.index.view(caller) as view:
            latest, _ = view.page(scope, request.limit * 3)  # some are superseded
            by_id = {memory.id: memory for memory in view.within(scope, reused) + latest}
            chosen = current(view, list(by_id.values()), now)[: request.limit]
            total = view.count(scope)
            led = [placed(memory, self.clock, corrections_of(view, memory, self.clock)) for memory in chosen]
        details = (self.reader.detail(self.reader.open(each.id, caller), caller) for each in chosen)
        return Export(items=[each.model_copy(update=its) for each, its in zip(details, led, strict=True)], of=total)
