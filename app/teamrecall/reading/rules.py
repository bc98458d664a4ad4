"""The rules in force: memories that are pinned or apply to certain files, and the successors that inherit that."""

from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from teamrecall.index.view import View
from teamrecall.language.globs import Globs
from teamrecall.memory.model import Metadata
from teamrecall.memory.rule_formats import agents_that_load, globs_of, rule_file_at


class Rule(NamedTuple):
    memory: Metadata  # whose text is told
    pinned: bool
    globs: Globs
    everywhere: bool
    order: tuple[int, datetime, str]  # of the first in its line of succession

    @property
    def applies_to(self) -> list[str]:
        return list(self.globs.patterns)

    @property
    def is_rule(self) -> bool:
        return self.pinned or bool(self.globs.patterns)

    def holds_all_around(self, path: str) -> bool:
        """Whether it is a subfolder's "always", and the path lies in that folder."""
        file = rule_file_at(self.memory.origin) if self.memory.is_imported else None
        is_always = file and file.folder and (file.format == "folder" or self.applies_to == ["**"])
        return bool(is_always and self.globs.specificity(path))

    @property
    def loaded_by(self) -> list[str]:
        return agents_that_load(self.memory)


def _succession(view: View, memory: Metadata) -> list[Metadata]:
    """From it to the memory that holds now. Empty where the caller may not see that one."""
    line = {memory.id: memory}
    while memory.id in (successors := view.successors([memory])):
        if not (successor := successors[memory.id]):
            return []
        if successor.id in line:  # a cycle, which only an edit on disk can make
            break
        memory = line[successor.id] = successor
    return list(line.values())


def _resolved(view: View, stating: Iterable[Metadata]) -> dict[str, Rule]:
    """By the id of the memory that holds now. In each line of succession, the latest that states a setting decides."""
    stating = list(stating)
    superseded = view.successors(stating)
    lines: dict[str, list[list[Metadata]]] = {}
    for memory in stating:
        if line := _succession(view, memory) if memory.id in superseded else [memory]:
            lines.setdefault(line[-1].id, []).append(line)
    rules = {}
    for heir_id, its_lines in lines.items():
        its_lines.sort(key=lambda line: (len(line), not line[0].ties.is_rule))
        source = next((line[0] for line in its_lines if line[0].ties.states_rule), its_lines[0][-1])
        everywhere = next((line for line in its_lines if line[0].ties.everywhere is not None), None)
        order = min((line[0].ties.rule_order, line[0].created, line[0].id) for line in its_lines)
        is_everywhere = bool(everywhere and everywhere[0].ties.everywhere and _is_authorised(everywhere))
        rules[heir_id] = Rule(its_lines[0][-1], source.ties.pinned, globs_of(source), is_everywhere, order)
    return rules


def _is_authorised(line: list[Metadata]) -> bool:
    """Anybody's text may say "Supersedes …", but only an administrator can put such a rule in `supersedes`."""
    is_linked = all(older.id in newer.supersedes for older, newer in pairwise(line))
    return is_linked and not line[0].place.private


def company_rules(view: View) -> dict[str, Rule]:
    """By id, whatever the caller's projects. With those that are switched off or expired."""
    wide = view.across_projects()
    lines = [_succession(wide, memory) for memory in wide.labelled("everywhere", "")]
    rules = _resolved(wide, {memory.id: memory for line in lines for memory in line}.values()) if lines else {}
    return {memory_id: rule for memory_id, rule in rules.items() if rule.everywhere}


def rules_of(view: View, project: str, now: datetime) -> list[Rule]:
    """Those of every project first, then those that people saved, then rule files; among each, the oldest first."""
    own = _resolved(view, view.labelled("rule", *view.caller.aliases.keys("project", project)))
    in_force = [
        rule
        for rule in (own | company_rules(view)).values()
        if rule.is_rule and not (rule.memory.is_expired(now) or rule.memory.lineage.status)
    ]
    return sorted(in_force, key=lambda rule: (not rule.everywhere, rule.memory.is_imported, rule.order))


def rule_of(view: View, memory: Metadata) -> Rule:
    """What a memory states or inherits. It may be no rule at all."""
    stating, reached, frontier = [memory], {memory.id}, [memory]
    while frontier:
        older = [*view.with_ids(name for each in frontier for name in each.supersedes).values()]
        older += [old for each in frontier for old in view.stated_predecessors(each)]
        frontier = [each for each in older if each.id not in reached]
        reached.update(each.id for each in frontier)
        stating += [each for each in frontier if each.ties.states_rule or each.ties.everywhere is not None]
    ties = memory.ties
    as_stated = Rule(memory, ties.pinned, globs_of(memory), bool(ties.everywhere), (0, memory.created, memory.id))
    return _resolved(view, stating).get(memory.id, as_stated) if len(stating) > 1 else as_stated


def readable(view: View, memory_id: str) -> View:
    """The view in which to look this memory up. Everybody may read a rule of every project."""
    return view.across_projects() if view.caller.projects is not None and memory_id in company_rules(view) else view
