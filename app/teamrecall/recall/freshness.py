"""Whether a memory still holds: what replaced it, whether it expired, and how old it is."""

from datetime import datetime
from typing import NamedTuple

from teamrecall.index.view import View
from teamrecall.language.markdown.lineage import SUPERSEDED, reference_name
from teamrecall.memory.model import AUTOMATIC, Metadata
from teamrecall.recall.wording import Words
from teamrecall.runtime.clock import Clock
from teamrecall.state.flags import Report
from teamrecall_shared.text import truncate

_LONGEST_REASON = 300


class Standing(NamedTuple):
    superseded: bool = False
    successor: Metadata | None = None  # the end of its chain, where the caller may see it


class Chains:
    """Follows memories to the ends of their chains of successors, and remembers the way. For one request."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._next: dict[str, Metadata | None] = {}  # by id; itself at the end, and None where the caller sees no more
        self._ends: dict[str, Metadata | None] = {}

    def standings(self, memories: list[Metadata]) -> dict[str, Standing]:
        """By id. In a cycle, which only an edit on disk can make, the newest counts as current."""
        self._look_up(memories)
        ends = {memory.id: self._end_of(memory) for memory in memories}
        return {name: Standing() if end and end.id == name else Standing(True, end) for name, end in ends.items()}

    def _look_up(self, memories: list[Metadata]) -> None:
        if unknown := [memory for memory in memories if memory.id not in self._next]:
            successors = self._view.successors(unknown)
            self._next |= {memory.id: successors.get(memory.id, memory) for memory in unknown}

    def _end_of(self, memory: Metadata) -> Metadata | None:
        chain: dict[str, Metadata] = {}
        link: Metadata | None = memory
        while link and link.id not in self._ends and link.id not in chain:
            chain[link.id] = link
            if link.id not in self._next:
                self._look_up([link, *self._view.superseding([link])])
            link = self._next[link.id]
        if link and link.id in chain:  # the chain ends in a cycle, or in a memory that is its own successor
            cycle = list(chain.values())[list(chain).index(link.id) :]
            end: Metadata | None = max(cycle, key=lambda each: (each.updated, each.id))
        else:
            end = self._ends[link.id] if link else None
        self._ends |= dict.fromkeys(chain, end)
        return end


def standings(view: View, memories: list[Metadata]) -> dict[str, Standing]:
    return Chains(view).standings(memories)


def current(view: View, memories: list[Metadata], now: datetime) -> list[Metadata]:
    standing = standings(view, memories) if memories else {}
    return [metadata for metadata in memories if not standing[metadata.id].superseded and not metadata.is_expired(now)]


def as_seen(view: View, report: Report | None) -> Report | None:
    """Without a replacement that the caller may not see."""
    is_hidden = report and report.replaced_by and not view.with_ids([report.replaced_by])
    return report._replace(replaced_by=None) if report and is_hidden else report


def report_warning(report: Report, words: Words) -> str:
    reason = report.reason and words.reason.format(reason=truncate(report.reason, _LONGEST_REASON))
    successor = report.replaced_by and words.see_instead.format(id=report.replaced_by)
    return " ".join(filter(None, [words.flagged, reason, successor]))


def status_warnings(
    metadata: Metadata,
    standing: Standing,
    amendments: list[Metadata],
    report: Report | None,
    clock: Clock,
    words: Words,
) -> list[str]:
    warnings = []
    lineage = metadata.lineage
    if standing.successor:
        warnings.append(words.superseded_by.format(id=standing.successor.id))
    elif lineage.replaced_by and not standing.superseded:
        warnings.append(words.superseded_by_unknown.format(name=reference_name(lineage.replaced_by[0])))
    elif standing.superseded or lineage.status == SUPERSEDED:
        warnings.append(words.superseded)
    elif lineage.status:
        warnings.append(words.out_of_force.format(status=lineage.status))
    elif metadata.kind in ("archive", "finished"):
        warnings.append(getattr(words, metadata.kind))
    if metadata.is_draft:
        warnings.append(words.draft)
    elif metadata.ties.learned == AUTOMATIC and not metadata.verified:
        warnings.append(words.unchecked)
    names = [f"{other.title} (id: {other.id})" for other in amendments] or list(map(reference_name, lineage.amended_by))
    warnings += [words.amended.format(name=name) for name in names[:3]]
    if metadata.expires and metadata.is_expired(clock.now()):
        warnings.append(words.expired.format(day=clock.day(metadata.expires)))
    if report:
        warnings.append(report_warning(report, words))
    return warnings


def age_warnings(metadata: Metadata, stale_days: int, clock: Clock, words: Words) -> list[str]:
    days = metadata.age_days(clock.now())
    return [words.stale.format(day=clock.day(metadata.checked), days=days)] if days > stale_days else []
