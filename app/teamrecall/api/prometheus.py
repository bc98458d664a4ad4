"""The figures as Prometheus text. They are read from state.db, so they survive restarts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, product

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from teamrecall.state.tables import ACTIONS, DIRECTIONS, LATENCY_BOUNDS, MOMENTS, OUTCOMES, SPEAKING_MOMENTS, VOICES

_LABELLED = [
    ("recalls", "Recalls.", "origin", {"agent": "deliberate", "hook": "hooks"}),
    ("silent_recalls", "Recalls without hits.", "origin", {"agent": "deliberate_silent", "hook": "hooks_silent"}),
    ("hits", "Hits, by how far they got.", "stage", {name: name for name in ("delivered", "opened", "used")}),
    ("reuses", "Reuses.", "direction", {name: name for name in DIRECTIONS}),
    ("moments", "Times that a hook spoke unasked.", "moment", {name: f"{name}_shown" for name in MOMENTS}),
    ("moments_used", "Those that led to a reuse or a save.", "moment", {name: f"{name}_reused" for name in MOMENTS}),
    ("saves", "Saves.", "action", {name: name for name in ACTIONS}),
]


@dataclass
class Snapshot(Collector):
    counts: Counter[str]
    memories: int
    meaning_ready: bool

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("teamrecall_memories", "Memories in the store.", self.memories)
        yield GaugeMetricFamily("teamrecall_meaning_ready", "1 once search by meaning is complete.", self.meaning_ready)
        for name, meaning, label, counters in _LABELLED:
            family = CounterMetricFamily(f"teamrecall_{name}", meaning, labels=[label])
            for value, counter in counters.items():
                family.add_metric([value], self.counts[counter])
            yield family
        unasked = CounterMetricFamily(
            "teamrecall_unasked_notes", "Notes that hooks quoted or offered.", labels=["moment", "voice", "outcome"]
        )
        for labels in product(SPEAKING_MOMENTS, VOICES, OUTCOMES):
            unasked.add_metric(labels, self.counts["_".join(labels)])
        yield unasked
        bounds = [*(str(bound / 1000) for bound in LATENCY_BOUNDS[:-1]), "+Inf"]  # the last range has no end
        reached = accumulate(self.counts[f"within_{bound}_ms"] for bound in LATENCY_BOUNDS)
        buckets = list(zip(bounds, reached, strict=True))
        yield HistogramMetricFamily("teamrecall_recall_seconds", "Time to answer a recall.", buckets)
