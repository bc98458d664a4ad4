"""An offer's line, by which an agent judges a note without opening it, and the passages that it gets if it does."""

from collections.abc import Sequence

from teamrecall.language.markdown.about import heading_key, is_generic_heading
from teamrecall.language.markdown.blocks import Block
from teamrecall.language.scripts import weight
from teamrecall.language.sentences import shorten
from teamrecall.memory.model import Metadata
from teamrecall.recall.corrections import Corrections
from teamrecall.recall.marks import mark_of
from teamrecall.recall.passages import Quote
from teamrecall.recall.shapes import Offer

_LINE, _HEADING = 95, 30  # weights, in which a Japanese character counts for more
_SAYS_ENOUGH = 65  # the weight of a title that needs no passage
_ROOM_FOR_PASSAGES = 1500  # characters


def offer_of(memory: Metadata, block: Block | None, corrections: Corrections) -> Offer:
    """Its title, and what it says that bears on the work: this block, or else its summary."""
    # A later section may have corrected the passage, and the summary is of the latest.
    gist = block.text.replace("**", "") if block and not memory.appends else memory.summary
    shown = corrections.marked_block(block) if block else None
    said = [
        memory.title,
        *(block.headings[-1:] if block else ()),
        memory.summary if memory.appends or not block else "",
    ]
    if due := corrections.due(" ".join([*map(corrections.marked, said), shown.text if shown else ""])):
        # A line has no room for both, so it says only what holds now.
        line = shorten(due[0].text or corrections.words.correction_hidden, _LINE)
        return Offer(id=memory.id, title=line, line=f"{line} (id: {memory.id})")
    if gist.startswith(memory.title.rstrip("…")):
        text = gist
    elif not gist or weight(memory.title) >= _SAYS_ENOUGH:
        text = memory.title
    else:
        heading = block.headings[-1] if block and block.headings and not memory.appends else ""
        is_telling = heading and heading_key(heading) != heading_key(memory.title) and not is_generic_heading(heading)
        under = f" › {shorten(heading, _HEADING)}" if is_telling else ""
        text = f"{memory.title}{under}: {gist}"
    line = shorten(text, _LINE)
    return Offer(id=memory.id, title=memory.title, line=f"{line} (id: {memory.id})")


def marks_to_open_with(quotes: Sequence[Quote]) -> list[str]:
    marks, room = list[str](), _ROOM_FOR_PASSAGES
    for quote in quotes:
        room -= len(quote.passage.block.text)
        if marks and room < 0:
            break
        marks.append(mark_of(quote.passage.block))
    return marks
