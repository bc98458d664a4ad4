"""Making, changing and ending rules: what is written, and who may."""

from teamrecall.errors import Forbidden, Invalid
from teamrecall.index.view import View
from teamrecall.language.globs import escaped
from teamrecall.memory.model import RULE_ORDER, Memory, Metadata
from teamrecall.reading.rules import company_rules, rule_of
from teamrecall.saving.guards import Keys
from teamrecall.saving.shapes import Changes
from teamrecall_shared.messages import Message

RULE_FIELDS = {"pinned", "applies_to", "everywhere"}
_NEEDS_ADMIN = Message(
    "everywhere_needs_admin",
    "a rule of every project can be made, changed or ended only with an `admin` token for all projects",
)


def rule_keys(view: View, memory: Metadata, request: Changes, given: set[str]) -> Keys:
    """Changes the rule in force. What the memory had only inherited is written out, so that it can be overruled."""
    rule = rule_of(view, memory)
    pinned = bool(request.pinned) if "pinned" in given else rule.pinned
    globs = request.applies_to or [] if "applies_to" in given else rule.applies_to
    everywhere = bool(request.everywhere) if "everywhere" in given else rule.everywhere
    if everywhere and not (pinned or globs):
        if not rule.everywhere:
            raise Invalid(
                Message("everywhere_needs_rule", "everywhere: it is for a rule; give `pinned` or `applies_to` too")
            )
        everywhere = False
    if not memory.ties.states_rule and rule.globs.folder:  # they were relative to the older file's folder
        globs = [_from_the_root(glob, rule.globs.folder) if glob in rule.applies_to else glob for glob in globs]
    may_inherit = bool(memory.supersedes or view.stated_predecessors(memory))
    was_everywhere = rule.everywhere or memory.ties.everywhere is False
    return {
        "pinned": pinned or ("false" if may_inherit and not globs else None),
        "applies_to": globs,
        "everywhere": everywhere or ("false" if may_inherit and was_everywhere else None),
    }


def _from_the_root(glob: str, folder: str) -> str:
    pattern = glob.removeprefix("!")
    anywhere = "" if "/" in pattern.rstrip("/") else "**/"
    return f"{glob.removesuffix(pattern)}{escaped(folder)}{anywhere}{pattern.lstrip('/')}"


def order_key(view: View, before: Metadata | None, after: Metadata) -> Keys:
    """A new rule comes after all that there are. Empty where the file has the right number already."""
    if not after.ties.is_rule:
        return {}
    if before and before.ties.is_rule:
        order = before.ties.rule_order
    else:
        others = view.labelled("rule", *view.caller.aliases.keys("project", after.place.project))
        order = 1 + max((each.ties.rule_order for each in others + view.labelled("everywhere", "")), default=0)
    return {} if order == after.ties.rule_order else {RULE_ORDER: order and str(order)}


def _overruled_by(memory: Memory) -> set[str]:
    return {*memory.supersedes, *(each.other_id for each in memory.ties.settlements if each.verdict == "corrects")}


def _effect(memory: Memory) -> tuple[object, ...]:
    ties = memory.ties
    said = (memory.title, memory.summary, memory.body, memory.lineage.status, _overruled_by(memory))
    return (*said, memory.expires, memory.place, ties.pinned, ties.applies_to, ties.states_rule, ties.everywhere)


def require_rule_rights(view: View, before: Memory | None, after: Memory | None) -> None:
    """Every project's agents read a rule of every project, and so also whatever replaces or corrects it."""
    if after and after.ties.is_rule:
        view.caller.require("write")
    if after and after.ties.everywhere and after.place.private:
        raise Invalid(
            Message("everywhere_is_public", "everywhere: everybody reads such a rule, so it cannot be private")
        )
    if view.caller.may_rule_everywhere or (before and after and _effect(before) == _effect(after)):
        return
    both = [memory for memory in (before, after) if memory]
    touched = {memory.id for memory in both}.union(*map(_overruled_by, both))
    marked = [*both, *view.across_projects().with_ids(touched).values()]
    if any(memory.ties.everywhere for memory in marked) or touched & company_rules(view).keys():
        raise Forbidden(_NEEDS_ADMIN)
