"""Keeps a memory's sections in the order of writing, although a queued save arrives late.

A section's heading has only the day, so the frontmatter keeps the exact times of the latest appends.
"""

from contextlib import suppress
from datetime import UTC, datetime

from teamrecall.memory.header import flatten
from teamrecall.memory.model import APPEND_TIMES, Memory
from teamrecall.memory.sections import sections
from teamrecall.runtime.clock import Clock

_TIMES_KEPT = 10


def _append_times(memory: Memory) -> list[datetime]:
    times = []
    for written in flatten(memory.other_keys.get(APPEND_TIMES)):
        with suppress(ValueError):
            times.append(datetime.fromisoformat(written).astimezone(UTC))
    return times


def times_with(memory: Memory, written_at: datetime) -> list[str]:
    """The new value of the frontmatter key."""
    latest = sorted([*_append_times(memory), written_at])[-_TIMES_KEPT:]
    return [moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") for moment in latest]


def sections_after(memory: Memory, written_at: datetime, clock: Clock) -> int:
    """How many of the dated sections were written later. One whose time is unknown counts if it may have been."""
    times = _append_times(memory)
    if max([memory.updated, *times]) <= written_at:
        return 0
    days = [section.day for section in sections(memory.body) if section.day]
    known_later = sum(moment > written_at for moment in times)
    if known_later < len(times):
        return min(known_later, len(days))
    return sum(day >= clock.day(written_at) for day in days)
