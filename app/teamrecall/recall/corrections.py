"""The corrections to a memory's statements. Whatever quotes such a statement marks it, and leads with them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from teamrecall.index.chunks import ASIDE
from teamrecall.index.view import View
from teamrecall.language.markdown.blocks import Block
from teamrecall.language.markdown.statements import Statement, as_read, bare, statements_in
from teamrecall.language.scripts import weight
from teamrecall.language.sentences import shorten
from teamrecall.language.terms import terms
from teamrecall.memory.model import Metadata
from teamrecall.memory.settlements import Settlement
from teamrecall.recall.freshness import standings
from teamrecall.recall.wording import Words, words_for
from teamrecall.runtime.clock import Clock

_ALL = -1  # of a memory's chunks
_ROOM = 450  # the weight of what a correction says
_LONGEST_STATEMENT = 200  # where it is named apart from its place
_MOST_OF_IT = 0.8  # of a statement, which a title must repeat to be it
_LIST_MARKER = re.compile(r"^(?:-|\d+[.)]) ")
_DEEPEST = 100  # corrections of corrections that are followed


class Correction(NamedTuple):
    settlement: Settlement
    by: Metadata | None  # the memory that says what holds now; None where the caller may not see it
    statements: list[Statement]  # none once it is spent, because they have changed since
    text: str  # what holds now


@dataclass(frozen=True)
class Corrections:
    """Of one memory, the latest first."""

    standing: list[Correction]
    spent: list[Correction]
    words: Words
    clock: Clock

    def marked_block(self, block: Block) -> Block:
        """With each corrected statement struck out, also where it is the block's heading or lead-in."""
        if not self.standing:
            return block
        text = block.text
        for statement in reversed(list(statements_in([block]))):
            struck = self._struck(statement.text, self.against(statement))
            text = text[: statement.start] + struck + text[statement.start + len(statement.text) :]
        return block._replace(
            text=text,
            headings=tuple(map(self.marked, block.headings)),
            lead_in=tuple(map(self.marked, block.lead_in)),
            table_header=self.marked(block.table_header),
        )

    def marked(self, line: str) -> str:
        """The same for a title, a summary or another line that may have been cut from a statement."""
        if not self.standing:
            return line
        for said in reversed(list(statements_in([Block("paragraph", line, line)]))):
            against = [each for each in self.standing if any(_repeats(said.text, its) for its in each.statements)]
            line = line[: said.start] + self._struck(said.text, against) + line[said.start + len(said.text) :]
        return line

    def against(self, statement: Statement) -> list[Correction]:
        if statement.text.endswith("…") and (begun := bare(statement.text[:-1])):
            return [each for each in self.standing if any(bare(its.text).startswith(begun) for its in each.statements)]
        marks = {statement.mark, statement.mark_in_context}
        return [each for each in self.standing if marks.intersection(each.settlement.statements)]

    def due(self, marked_text: str) -> list[Correction]:
        """Those that must lead this text."""
        return [each for each in self.standing if self._label(each) in marked_text]

    def lines(self, corrections: Sequence[Correction]) -> list[str]:
        return list(dict.fromkeys(map(self.line, corrections)))

    def line(self, correction: Correction) -> str:
        if not (by := correction.by):
            return self.words.correction_hidden
        day = self.clock.day(by.updated)
        return self.words.correction.format(id=by.id, owner=by.place.owner, day=day, text=correction.text)

    def led(self, line: str) -> str:
        """A line that stands alone, after its corrections."""
        marked = self.marked(line)
        return " ".join([*self.lines(self.due(marked)), marked])

    def warnings(self) -> list[str]:
        """For above a whole text, which stays as it is."""
        return [f"{self.line(each)} {self.words.in_place_of.format(statement=named(each))}" for each in self.standing]

    def _label(self, correction: Correction) -> str:
        return self.words.corrected_by.format(id=correction.by.id if correction.by else "?")

    def _struck(self, text: str, against: Sequence[Correction]) -> str:
        """The label comes first, so that no cut can part the statement from it."""
        return " ".join([*dict.fromkeys(map(self._label, against)), f"~~{text}~~"]) if against else text


def named(correction: Correction) -> str:
    return shorten(" ".join(dict.fromkeys(each.text for each in correction.statements)), _LONGEST_STATEMENT)


def _repeats(text: str, statement: Statement) -> bool:
    """All of it, or a part that was cut from it."""
    said, whole = as_read(_LIST_MARKER.sub("", text)), as_read(statement.text)
    is_cut, said = "…" in (text[:1], text[-1:]), said.strip(".")  # folding spells an ellipsis as three dots
    return bool(said) and said in whole and (is_cut or len(said) >= _MOST_OF_IT * len(whole))


def statements_of(view: View, memory: Metadata) -> list[Statement]:
    return list(statements_in(each.block for chunk in view.last_chunks(memory, _ALL) for each in chunk.blocks))


def title_of(memory: Metadata) -> Statement:
    """It may stand in the frontmatter alone."""
    return Statement(memory.title, Block("heading", memory.title, memory.title), 0)


def corrections_of(view: View, memory: Metadata, clock: Clock, words: Words | None = None) -> Corrections:
    """Without `words`, they are labelled in the memory's own language."""
    return _Reader(view, clock, words).corrections_of(memory, 0)


@dataclass
class _Reader:
    """Follows corrections of corrections. It reads each memory once, and so also comes out of a cycle."""

    view: View
    clock: Clock
    words: Words | None
    _read: dict[str, Corrections] = field(default_factory=dict)

    def corrections_of(self, memory: Metadata, depth: int) -> Corrections:
        if memory.id in self._read:
            return self._read[memory.id]
        corrections = self._read[memory.id] = Corrections([], [], self.words or words_for([memory]), self.clock)
        verdicts = list(_verdicts_on(self.view, memory, self.clock)) if depth < _DEEPEST else []
        statements = [*statements_of(self.view, memory), title_of(memory)] if verdicts else []
        marks = [{each.mark, each.mark_in_context} for each in statements]
        found = []
        for settlement, holder in sorted(verdicts, key=lambda each: str(each[0].at), reverse=True):
            held = [
                each for each, its in zip(statements, marks, strict=True) if its.intersection(settlement.statements)
            ]
            held = [] if self._is_said_again(memory, settlement) else held
            by, text = self._what_holds(holder, held, depth) if holder and held else (holder, "")
            found.append(Correction(settlement, by, held, text))
        corrections.standing.extend(each for each in found if each.statements)
        corrections.spent.extend(each for each in found if not each.statements)
        return corrections

    def _is_said_again(self, memory: Metadata, settlement: Settlement) -> bool:
        """By a section of a later day, which then holds."""
        if not (memory.appends and settlement.at):
            return False
        chunks = self.view.last_chunks(memory, _ALL)
        later = [chunk for chunk in chunks if chunk.day and chunk.day > self.clock.day(settlement.at)]
        said = statements_in(each.block for chunk in later for each in chunk.blocks)
        return {each.mark for each in said} >= set(settlement.statements)

    def _what_holds(self, by: Metadata, corrected: list[Statement], depth: int) -> tuple[Metadata | None, str]:
        """Who says so, and what. Where all of it has been corrected in turn, that correction takes its place."""
        own, parts = self.corrections_of(by, depth + 1), []
        overruled: list[Correction] = []
        for day, its_blocks in _on_the_matter(self.view, by, corrected, self.clock):
            said = []
            for statement in statements_in(its_blocks):
                overruled += (against := own.against(statement))
                said += [] if against else [statement.text]
            parts += [" ".join([day, *said]).strip()] if said else []
        if overruled and not parts and len({each.text for each in overruled}) == 1:
            return overruled[0].by, overruled[0].text
        return by, " ".join([*own.lines(overruled), *parts]) or own.led(by.title)


def _verdicts_on(view: View, memory: Metadata, clock: Clock) -> Iterator[tuple[Settlement, Metadata | None]]:
    """Each with the memory that speaks for it now. A correction follows its statement into a merge."""
    ids, merged = {memory.id}, [memory]
    while taken_in := {
        each.other_id for kept in merged for each in kept.ties.settlements if each.verdict == "repeats"
    }.difference(ids):
        ids |= taken_in
        merged = list(view.with_ids(taken_in).values())
    for settlement, holder in view.corrections(memory, ids):
        standing = standings(view, [holder])[holder.id] if holder else None
        by = standing.successor if standing and standing.superseded else holder
        if not by or not (by.id == memory.id or by.is_expired(clock.now())):
            yield settlement, by


def _on_the_matter(
    view: View, by: Metadata, corrected: list[Statement], clock: Clock
) -> Iterator[tuple[str, list[Block]]]:
    """The correcting memory's last section, which wins, and the one nearest to the statement. Two are dated."""
    wanted = set(terms(" ".join(each.text for each in corrected)))
    stated = [
        (len(wanted.intersection(each.terms.split())), chunk, each.block)
        for chunk in view.last_chunks(by, _ALL)
        for each in chunk.blocks
        if chunk.section != ASIDE and each.block.kind not in ("heading", "diagram") and not each.block.option
    ]
    if not stated:
        return
    _, nearest_chunk, nearest = max(stated, key=lambda each: (each[0], each[1].section))
    days = {chunk.section: chunk.day or clock.day(by.created) for chunk in (stated[-1][1], nearest_chunk)}
    for section, day in days.items():
        its_blocks, room = [block for _, chunk, block in stated if chunk.section == section], _ROOM // len(days)
        if sum(weight(block.text) for block in its_blocks) > room:  # a note opens with its point
            its_blocks = list(dict.fromkeys([its_blocks[0], nearest if nearest in its_blocks else its_blocks[0]]))
            its_blocks = [block._replace(text=shorten(block.text, room // len(its_blocks))) for block in its_blocks]
        yield f"[{day}]" if len(days) > 1 else "", its_blocks
