"""A project's rules: memories that are pinned, or that apply to certain files."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from teamrecall.clock import Clock
from teamrecall.index.view import View
from teamrecall.memory.model import Metadata
from teamrecall.reading.excerpts import blocks_of, excerpt
from teamrecall.recall.freshness import standings
from teamrecall.recall.wording import Words, words_for

RULES_BUDGET = 4000  # characters, at the start and for one file


class Rule(NamedTuple):
    memory: Metadata
    pinned: bool
    applies_to: list[str]
    set_by: str  # the id of the memory itself, or of one that it supersedes


class Fitted(NamedTuple):
    given: list[tuple[Metadata, str]]
    left_out: list[Metadata]
    size: int  # of them all


def rules_of(view: View, project: str, now: datetime) -> list[Rule]:
    """The oldest first. A rule that was superseded lives on in its successor."""
    keys = view.caller.aliases.keys("project", project)
    marked = sorted(view.labelled("rule", *keys), key=lambda memory: (memory.created, memory.id))
    standing = standings(view, marked)
    rules: dict[str, Rule] = {}
    for memory in marked:
        heir = standing[memory.id].successor if standing[memory.id].superseded else memory
        if heir and not (heir.is_expired(now) or heir.lineage.status):
            source = heir if heir.ties.is_rule else memory
            rules.setdefault(heir.id, Rule(heir, source.ties.pinned, source.ties.applies_to, source.id))
    return list(rules.values())


def within_budget(view: View, memories: Sequence[Metadata], clock: Clock) -> Fitted:
    """A rule is given whole or only named, and a new one never pushes out an older one."""
    given, left_out, room, size = [], [], RULES_BUDGET, 0
    for memory in memories:
        text = excerpt(view, memory, blocks_of(view, memory), 2 * RULES_BUDGET, clock)
        size += len(text)
        if len(text) <= room:
            given.append((memory, text))
            room -= len(text)
        else:
            left_out.append(memory)
    return Fitted(given, left_out, size)


def budget_warnings(view: View, memory: Metadata, clock: Clock, words: Words | None = None) -> list[str]:
    """For whoever pins a memory, or reads a pinned one."""
    if not memory.ties.pinned:
        return []
    pinned = [rule.memory for rule in rules_of(view, memory.place.project, clock.now()) if rule.pinned]
    fitted = within_budget(view, pinned, clock)
    words = words or words_for([memory])
    warning = words.over_budget.format(size=fitted.size, budget=RULES_BUDGET, count=len(fitted.left_out))
    return [warning] if fitted.left_out else []
