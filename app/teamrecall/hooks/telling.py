"""Puts rules and notes into the words that a moment quotes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from teamrecall.hooks.shapes import MomentRequest
from teamrecall.index.view import View
from teamrecall.memory.model import Metadata
from teamrecall.metrics.flags import Flags
from teamrecall.reading.excerpts import Blocks, blocks_of, excerpt
from teamrecall.reading.rule_texts import mark_in_a_rule, within_budget
from teamrecall.reading.rules import Rule
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.freshness import Standing, as_seen, status_warnings
from teamrecall.recall.marks import is_told_whole, mark_of, marks_of, naming_of
from teamrecall.recall.shapes import Offer
from teamrecall.recall.wording import words_for
from teamrecall.runtime.clock import Clock
from teamrecall_shared.text import truncate

SHORT = 900  # characters of a memory that comes whole
_ROOM = 1200  # for a longer one
_MOST_NAMED, _LONGEST_TITLE = 10, 80  # of the rules that were left out


class Note(NamedTuple):
    memory: Metadata
    blocks: Blocks  # from the one at which the quote should begin
    remarks: Sequence[str] = ()


@dataclass
class Said:
    opening: list[str] = field(default_factory=list)
    quoted: list[tuple[Metadata, str]] = field(default_factory=list)
    ending: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)  # ids that `ending` tells of
    offers: list[Offer] = field(default_factory=list)
    passages: dict[str, list[str]] = field(default_factory=dict)  # by id, the marks that each was offered for
    told: list[str] = field(default_factory=list)  # marks


@dataclass
class Teller:
    view: View
    request: MomentRequest
    flags: Flags
    clock: Clock
    said: Said = field(default_factory=Said)

    def rules(self, due: Sequence[Rule], in_force: Sequence[Rule]) -> None:
        """Without those that the agent loads by itself, and without their text in any other rule file."""
        request, view = self.request, self.view
        own = {rule.memory.id: rule.memory for rule in [*due, *in_force] if self._loads(rule, rule in due)}
        untold = [rule.memory for rule in due if rule.memory.id not in own]
        untold = [memory for memory in untold if not is_told_whole(memory, request.shown)]
        if not untold:
            return
        known = {mark_in_a_rule(block) for memory in own.values() for _, block in blocks_of(view, memory)}
        words = words_for(untold)
        paths = request.paths if request.moment == "file" else []
        fitted = within_budget(view, untold, self.clock, paths, {*known, *request.shown})
        self.said.opening += [words.rules] if fitted.given else []
        everywhere = {rule.memory.id for rule in due if rule.everywhere}  # anybody may report one, for the inbox alone
        for memory, text, _ in fitted.given:
            self.said.quoted.append((memory, text if memory.id in everywhere else self._with_warnings(memory, text)))
            self.said.told += marks_of(memory, [], is_whole=True)  # the rest of a long one is there to be read
        unnamed = [memory for memory in fitted.left_out if naming_of(memory) not in request.shown]
        if left_out := unnamed[:_MOST_NAMED]:
            titles = [corrections_of(view, memory, self.clock).marked(memory.title) for memory in left_out]
            lines = [
                f"- {truncate(title, _LONGEST_TITLE)} (id: {each.id})"
                for title, each in zip(titles, left_out, strict=True)
            ]
            more = [f"- … (+{len(unnamed) - len(left_out)})"] if unnamed != left_out else []
            self.said.ending += [words.rules_left_out, *lines, *more]
            self.said.told += map(naming_of, left_out)

    def _loads(self, rule: Rule, is_due: bool) -> bool:
        return self.request.agent in rule.loaded_by and (is_due or rule.pinned)

    def notes(self, notes: Sequence[Note]) -> None:
        """Without those whose first passage was told already."""
        for memory, blocks, remarks in notes:
            is_short = memory.size <= SHORT
            was_begun = bool(blocks) and not is_short and mark_of(blocks[0][1]) in self.request.shown
            if not was_begun and not is_told_whole(memory, self.request.shown):
                text = excerpt(self.view, memory, blocks, 2 * SHORT if is_short else _ROOM, self.clock)
                self.said.opening = []
                self.said.quoted.append((memory, self._with_warnings(memory, text, remarks)))
                quoted = [block for at, (_, block) in enumerate(blocks) if at == 0 or block.text in text]
                self.said.told += marks_of(memory, quoted, is_whole=is_short)

    def _with_warnings(self, memory: Metadata, text: str, remarks: Sequence[str] = ()) -> str:
        view, words = self.view, words_for([memory])
        report = as_seen(view, self.flags.among([memory]).get(memory.id))
        warnings = [*remarks, *status_warnings(memory, Standing(), view.amendments(memory), report, self.clock, words)]
        heading, _, rest = text.partition("\n")
        return "\n".join([heading, *(f"> {warning}" for warning in warnings), rest])
