"""A statement is the least of a note that can be untrue: a sentence, a table row, a line of code or a heading."""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from teamrecall.language.markdown.blocks import Block, blocks
from teamrecall.language.scripts import fold
from teamrecall.language.sentences import sentence_spans

_LAYOUT = re.compile(r"[\s*_`\\]+")
_LINKS_AND_CELLS = re.compile(r"\]\([^()\s]{0,300}\)|[\[\]|]")
_LINE = re.compile(r".+")
_ENDS = ".,;:。、"
_MARK_LENGTH = 10
_MOST_PLACES = 50  # at which some words are looked for


class Statement(NamedTuple):
    text: str
    block: Block
    start: int  # in the block's text

    @property
    def mark(self) -> str:
        """It goes by its words, and so outlives edits around it, new line breaks and emphasis."""
        return mark_of(self.text)

    @property
    def context(self) -> str:
        return " ".join([*self.block.headings[-1:], *self.block.lead_in[-1:]])

    @property
    def mark_in_context(self) -> str:
        """For one of several that read the same."""
        return mark_of(f"{self.context}\0{self.text}")


def mark_of(text: str) -> str:
    return hashlib.sha256(bare(text).encode()).hexdigest()[:_MARK_LENGTH]


def bare(text: str) -> str:
    """Without regard to case, width, spacing or emphasis."""
    return _LAYOUT.sub("", fold(text))


def as_read(text: str) -> str:
    """The same, and without the marks of links and tables, which a title or a page does not show."""
    return bare(_LINKS_AND_CELLS.sub("", text))


def statements_in(its_blocks: Iterable[Block]) -> Iterator[Statement]:
    for block in its_blocks:
        spans: Iterable[tuple[int, int]] = [(0, len(block.text))]
        if block.is_prose:
            spans = sentence_spans(block.text)
        elif block.kind in ("code", "diagram"):
            spans = (line.span() for line in _LINE.finditer(block.text))
        for start, end in spans:
            text = block.text[start:end]
            if any(map(str.isalnum, text)):
                yield Statement(text.strip(), block, end - len(text.lstrip()))


def holding(words: str, statements: Sequence[Statement]) -> list[list[Statement]]:
    """For each place where the words stand, the statements that hold them.

    They may be copied from the file or from a reply. Where they are whole statements, other places do not count.
    """
    texts = [bare(each.text) for each in statements]
    whole, starts = "".join(texts), [0, *accumulate(map(len, texts))]
    as_markdown = "".join(bare(each.text) for each in statements_in(blocks(words)))
    for wanted in filter(None, [bare(words), as_markdown, bare(words).strip(_ENDS), as_markdown.strip(_ENDS)]):
        spans = [found.span() for found in islice(re.finditer(re.escape(wanted), whole), _MOST_PLACES)]
        exact = [span for span in spans if set(span) <= set(starts)]
        if spans:
            return [list(statements[bisect_right(starts, a) - 1 : bisect_left(starts, z)]) for a, z in exact or spans]
    return []
