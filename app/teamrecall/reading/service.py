"""Reads and lists memories, and records what became of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from teamrecall.errors import Invalid
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.view import View
from teamrecall.language.scripts import fold, is_japanese
from teamrecall.memory.caller import Caller
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import MAY_CHANGE, Memory, Metadata
from teamrecall.memory.settlements import SETTLEMENTS, VERDICTS
from teamrecall.metrics.events import Used
from teamrecall.metrics.flags import Flags
from teamrecall.metrics.log import EventLog
from teamrecall.reading.excerpts import marked_passages
from teamrecall.reading.rule_texts import rule_warnings
from teamrecall.reading.rules import readable, rule_of
from teamrecall.reading.shapes import Feedback, Link, Listed, ListRequest, MemoryDetail, Page, ReadRequest, listed
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.freshness import age_warnings, as_seen, current, standings, status_warnings
from teamrecall.recall.passages import SHORT_NOTE
from teamrecall.recall.shapes import CorrectedStatement, placed
from teamrecall.recall.wording import Words, words_in
from teamrecall.runtime.clock import Clock
from teamrecall_shared.redaction import redact

_MOST_LINKS = 200


@dataclass
class Reader:
    index: Index
    loader: MemoryLoader
    flags: Flags
    events: EventLog
    clock: Clock
    stale_days: int
    on_feedback: Callable[[Used, list[str]], None]  # takes the open files

    def page(self, request: ListRequest, caller: Caller, words: Words | None = None) -> Page:
        caller.require("read")
        try:
            after = int(request.cursor) if request.cursor else None
        except ValueError:
            raise Invalid("cursor: pass the `next` of the page before, as it is") from None
        with self.index.view(caller) as view:
            memories, last = view.page(request.scope(self.clock, caller.aliases), request.limit, after)
            visible = view.with_ids(older for memory in memories for older in memory.supersedes)
            items = [
                Listed(
                    **listed(each, visible, self.clock)
                    | placed(each, self.clock, corrections_of(view, each, self.clock, words))
                )
                for each in memories
            ]
        return Page(items=items, next=None if last is None else str(last))

    def open(self, memory_id: str, caller: Caller) -> Memory:
        caller.require("read")
        with self.index.view(caller) as view:
            its_view = readable(view, memory_id)
            return self.loader.load(its_view.get(memory_id), its_view.caller)

    def read(self, memory_id: str, request: ReadRequest, caller: Caller) -> MemoryDetail:
        memory = self.open(memory_id, caller)
        detail = self.detail(memory, caller)
        if request.origin != "person":
            use = Used(
                at=self.clock.now(),
                kind="opened",
                memory=memory.metadata(),
                caller=caller,
                recall_id=request.recall_id,
                session=request.session,
            )
            self.events.add(use)
            if memory.size > SHORT_NOTE and (marks := self.events.offered_for(use)):
                with self.index.view(caller) as view:
                    detail.relevant_passages = marked_passages(view, memory, marks, self.clock)
        return detail

    def current_among(self, ids: Iterable[str], caller: Caller) -> dict[str, Metadata]:
        caller.require("read")
        with self.index.view(caller) as view:
            return {each.id: each for each in current(view, list(view.with_ids(ids).values()), self.clock.now())}

    def values_of(self, axis: str, caller: Caller) -> list[str]:
        """The most frequent, in alphabetical order."""
        caller.require("read")
        with self.index.view(caller) as view:
            return sorted(view.axis_counts(Scope(), axis))

    def spellings(self, axis: str, caller: Caller) -> dict[str, str]:
        """By their folded form."""
        return {fold(value): value for value in self.values_of(axis, caller)}

    def feedback(self, request: Feedback, caller: Caller) -> None:
        caller.require("read")
        with self.index.view(caller) as view:
            memory = readable(view, request.memory_id).get(request.memory_id)
            if request.replaced_by and view.get(request.replaced_by).id == memory.id:
                raise Invalid("replaced_by: a memory cannot replace itself")
        use = Used(
            at=self.clock.now(),
            kind=request.verdict,
            memory=memory,
            caller=caller,
            recall_id=request.recall_id,
            reason=redact(request.reason or "")[0] or None,
            replaced_by=request.replaced_by,
        )
        self.events.write_now(use)
        self.on_feedback(use, request.paths)

    def rule_warnings(self, memory: Metadata, caller: Caller, words: Words) -> list[str]:
        with self.index.view(caller) as view:
            return rule_warnings(view, memory, self.clock, words)

    def detail(self, memory: Memory, caller: Caller, words: Words | None = None) -> MemoryDetail:
        """Without `words`, its warnings are in its own language."""
        with self.index.view(caller) as view:
            standing = standings(view, [memory])[memory.id]
            fields = listed(memory, view.with_ids(memory.supersedes), self.clock)
            fields["supersedes"] = list(
                dict.fromkeys(fields["supersedes"] + [old.id for old in view.stated_predecessors(memory)])
            )
            amendments = view.amendments(memory)
            report = as_seen(view, self.flags.among([memory]).get(memory.id))
            rule, of_the_rule = rule_of(view, memory), rule_warnings(view, memory, self.clock, words)
            corrections = corrections_of(view, memory, self.clock, words)
            settled = _visible_settlements(view, memory)
            links = [_link(name, view.link_resolver(name)(memory)) for name in memory.links[:_MOST_LINKS]]
            backlinks = {
                other.id: _link(name, other)
                for name in [memory.id, *memory.names]
                for other in _citing(view, name, memory)
            }
        words = words or words_in(is_japanese(memory.title + memory.summary))
        warnings = status_warnings(memory, standing, amendments, report, self.clock, words)
        warnings += corrections.warnings()
        fields |= {
            "corrections": list(map(CorrectedStatement.of, corrections.standing)),
            "body": memory.body,
            "pinned": rule.pinned,
            "applies_to": rule.applies_to,
            "everywhere": rule.everywhere,
            "warnings": warnings + of_the_rule + age_warnings(memory, self.stale_days, self.clock, words),
            "superseded_by": standing.successor and standing.successor.id,
            "links": links,
            "backlinks": list(backlinks.values()),
            "version": memory.version,
            "redacted": [],
            "relevant_passages": None,
        }
        return MemoryDetail.model_validate(memory.other_keys | settled | fields)


def _visible_settlements(view: View, memory: Memory) -> dict[str, Any]:
    """The frontmatter's ties to other memories, without those that the caller may not see."""
    ties = memory.ties
    hidden = view.hidden_among([*ties.may_change, *(each.other_id for each in ties.settlements)])
    seen = [each for each in ties.settlements if each.other_id not in hidden]
    visible = {
        MAY_CHANGE: [other for other in ties.may_change if other not in hidden],
        SETTLEMENTS: [each.line() for each in seen],
        VERDICTS: [each.record() for each in seen],
    }
    return {key: value for key, value in visible.items() if value or key in memory.other_keys}


def _link(name: str, target: Metadata | None) -> Link:
    return Link(name=name, id=target.id if target else None, title=target.title if target else None)


def _citing(view: View, name: str, memory: Memory) -> list[Metadata]:
    """Those whose [[name]] means this memory."""
    linking = [other for other in view.labelled("link", fold(name)) if other.id != memory.id]
    if not linking:
        return []
    resolve = view.link_resolver(name)
    return [other for other in linking if (target := resolve(other)) and target.id == memory.id][:_MOST_LINKS]
