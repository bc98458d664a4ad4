"""Fits rules into the room that an agent has for them: whole, as their telling part, or by their title."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from teamrecall.index.view import View
from teamrecall.language.markdown.blocks import Block, is_bold_label
from teamrecall.language.sentences import sentences
from teamrecall.language.terms import terms
from teamrecall.memory.model import Metadata
from teamrecall.reading.excerpts import Blocks, blocks_of, excerpt
from teamrecall.reading.rules import rule_of, rules_of
from teamrecall.recall.marks import mark_of
from teamrecall.recall.passage_features import NORMATIVE
from teamrecall.recall.wording import Words, words_for
from teamrecall.runtime.clock import Clock
from teamrecall_shared.text import truncate

RULES_BUDGET, _FOR_A_FILE = 5400, 4000  # characters; Claude Code takes 10,000 from a hook, the brief included
_LONG = 1500  # characters of a rule that may be cut down
_SMALLEST_PART = 400
_AROUND_A_PART = 180  # characters, for its heading and its last line
_FOR_THE_FILE, _NORMATIVE, _EMPHASIS, _ILLUSTRATION, _FIRST = 1.5, 2.0, 0.5, -1.0, 1.0  # what speaks for a block


class Given(NamedTuple):
    memory: Metadata
    text: str
    is_whole: bool


class Fitted(NamedTuple):
    given: list[Given]
    left_out: list[Metadata]
    size: int  # of them all, whole


def mark_in_a_rule(block: Block) -> str:
    """Each agent's copy of a rule file has a title of its own."""
    return mark_of(block._replace(headings=block.headings[1:]))


def _telling_part(blocks: Blocks, paths: Sequence[str], room: int) -> Blocks:
    """The blocks that command or forbid, and those that name the file, in their own order."""
    of_paths = set(terms(" ".join(paths)))
    held = [of_paths.intersection(terms(" ".join([*block.headings[1:], block.plain]))) for _, block in blocks if paths]
    holders = {term: sum(term in each for each in held) for term in of_paths}

    def worth(at: int) -> float:
        block = blocks[at][1]
        return (
            _FOR_THE_FILE * sum(holders[term] ** -0.5 for term in (held[at] if paths else ()))
            + _NORMATIVE * bool(NORMATIVE.search(" ".join([*block.headings[-1:], *block.lead_in, block.plain])))
            + _EMPHASIS * ("**" in block.text)
            + _ILLUSTRATION * (block.kind == "code" or block.is_aside)
            + _FIRST / (1 + at)
        )

    chosen: list[int] = []
    said: set[str] = set()
    for at in sorted(range(len(blocks)), key=lambda at: -worth(at)):
        block = blocks[at][1]
        context = {*block.headings[-1:], *block.lead_in, block.table_header} - said
        cost = sum(len(line) + 8 for line in [block.text, *context] if line)
        if cost <= room and not is_bold_label(block.text) and not block.text.endswith((":", "：")):
            chosen.append(at)
            said |= context
            room -= cost
    return [blocks[at] for at in sorted(chosen)]


def within_budget(
    view: View, memories: Sequence[Metadata], clock: Clock, paths: Sequence[str] = (), known: Collection[str] = ()
) -> Fitted:
    """An earlier rule is never pushed out by a later one. `known` holds the marks of blocks that the agent has."""
    given, left_out, room, size = [], [], _FOR_A_FILE if paths else RULES_BUDGET, 0
    seen = set(known)
    for number, memory in enumerate(memories):
        every = blocks_of(view, memory)
        blocks = [each for each in every if seen.isdisjoint([mark_of(each[1]), mark_in_a_rule(each[1])])]
        if memory.is_imported and not blocks:  # teams keep a copy of a rule for each agent
            continue
        blocks = blocks if memory.is_imported else every
        text = excerpt(view, memory, blocks, 2 * RULES_BUDGET, clock)
        size += len(text)
        share = room
        if memory.is_imported or len(text) > room:  # later rules keep some room too
            later = sum(min(each.size + _AROUND_A_PART, _LONG) for each in memories[number + 1 :])
            share = min(room, max(room - later, room // (len(memories) - number), _SMALLEST_PART))
        is_whole = len(text) <= share
        if not is_whole and (len(text) > _LONG or memory.is_imported) and share >= _SMALLEST_PART:
            part = _telling_part(blocks, paths, share - _AROUND_A_PART)
            blocks = part or [(blocks[0][0], _opening_of(blocks[0][1], share - _AROUND_A_PART))]
            text = f"{excerpt(view, memory, blocks, 2 * RULES_BUDGET, clock)}\n{words_for([memory]).read_the_rest}"
        elif not is_whole:
            left_out.append(memory)
            continue
        given.append(Given(memory, text, is_whole))
        seen.update(mark_in_a_rule(block) for _, block in blocks)
        room -= len(text)
    return Fitted(given, left_out, size)


def _opening_of(block: Block, room: int) -> Block:
    """For a rule that is one long paragraph: its commands, or else its first sentences."""
    said = list(dict.fromkeys(sentences(block.text)))
    kept: set[str] = set()
    for sentence in sorted(said, key=lambda sentence: not NORMATIVE.search(sentence)):
        if len(sentence) < room:
            kept.add(sentence)
            room -= len(sentence) + 1
    return block._replace(text=" ".join(each for each in said if each in kept) or truncate(block.text, room))


def rule_warnings(view: View, memory: Metadata, clock: Clock, words: Words | None = None) -> list[str]:
    """For whoever makes a rule, or reads one."""
    rule = rule_of(view, memory)
    warnings = rule.globs.problems()
    if rule.pinned:
        saved = [each.memory for each in rules_of(view, memory.place.project, clock.now()) if each.pinned]
        fitted = within_budget(view, [each for each in saved if not each.is_imported], clock)
        if count := len(fitted.left_out) + sum(not each.is_whole for each in fitted.given):
            over_budget = (words or words_for([memory])).over_budget
            warnings.append(over_budget.format(size=fitted.size, budget=RULES_BUDGET, count=count))
    return warnings
