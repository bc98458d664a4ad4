"""A memory as it is put before an agent that asked no question: whose it is, and whole blocks of its text."""

from collections.abc import Iterator, Sequence

from teamrecall.index.chunks import Chunk
from teamrecall.index.view import View
from teamrecall.language.markdown.about import is_generic_heading
from teamrecall.language.markdown.blocks import Block
from teamrecall.language.markdown.parser import fenced
from teamrecall.memory.model import Metadata
from teamrecall.recall.corrections import corrections_of
from teamrecall.recall.marks import mark_of
from teamrecall.recall.wording import words_for
from teamrecall.runtime.clock import Clock
from teamrecall_shared.text import truncate

Blocks = list[tuple[Chunk, Block]]
_MOST_CHUNKS = 200  # of one memory, the last
_LONGEST_TITLE = 80


def blocks_of(view: View, memory: Metadata) -> Blocks:
    """What it states. Later sections come first, because they win."""
    chunks = sorted(view.last_chunks(memory, _MOST_CHUNKS), key=lambda chunk: -chunk.section)
    found = [(chunk, each.block) for chunk in chunks for each in chunk.blocks]
    following = [block for _, block in found[1:]] + [None]
    found = [(chunk, _as_stated(block, after)) for (chunk, block), after in zip(found, following, strict=False)]
    return [(chunk, block) for chunk, block in found if block.kind not in ("heading", "diagram") and not block.option]


def _as_stated(block: Block, following: Block | None) -> Block:
    """A heading with nothing under it, such as "Never deploy on Friday", is itself the statement."""
    is_bare = block.kind == "heading" and not (
        following and following.headings[: len(block.headings)] == block.headings
    )
    if is_bare and not is_generic_heading(block.text):
        return block._replace(kind="paragraph", headings=block.headings[:-1], marker="")
    return block


def excerpt(view: View, memory: Metadata, blocks: Blocks, room: int, clock: Clock) -> str:
    """Its first line is a heading without the `#`. Corrections come on top of `room`."""
    corrections = corrections_of(view, memory, clock)
    title = corrections.marked(memory.title)
    lines: list[str] = []
    for addition in _with_context([(chunk, corrections.marked_block(block)) for chunk, block in blocks], title):
        room -= len(addition) + 1
        if room < 0:
            lines.append(words_for([memory]).read_the_rest)
            break
        lines.append(addition)
    is_left_out = title != memory.title or any(line.startswith(title.rstrip("…")) for line in lines)
    heading = "" if is_left_out else f"{truncate(title, _LONGEST_TITLE)} "
    heading += f"(id: {memory.id}, {memory.place.owner}, {clock.day(memory.updated)})"
    leading = corrections.lines(corrections.due("\n".join([title, *lines])))
    return "\n".join([heading, *(f"> {line}" for line in leading), *lines])


def marked_passages(view: View, memory: Metadata, marks: Sequence[str], clock: Clock) -> str | None:
    """Those that are still there, as they would be quoted."""
    corrections = corrections_of(view, memory, clock)
    blocks = [
        (its, corrections.marked_block(block)) for its, block in blocks_of(view, memory) if mark_of(block) in marks
    ]
    text = "\n".join(_with_context(blocks, memory.title))
    return "\n".join([*(f"> {line}" for line in corrections.lines(corrections.due(text))), text]) or None


def _with_context(blocks: Blocks, title: str) -> Iterator[str]:
    """Each block, with the date, heading, lead-in and table header that have not been said yet."""
    is_dated = any(chunk.day for chunk, _ in blocks)
    where, said = None, ""
    for chunk, block in blocks:
        lines = []
        if is_dated and (not where or where[0] != chunk.section):
            lines.append(f"[{chunk.day}, {chunk.author}]" if chunk.day else "[earlier]")
        if where != (chunk.section, block.headings):
            above = [each for each in block.headings[-2:-1] if not where or each not in where[1]]
            where, said = (chunk.section, block.headings), ""
            headings = [each for each in [*above, *block.headings[-1:]] if each != title]
            lines += [f"## {' › '.join(headings)}"] if headings else []
        context = (line for line in (*block.lead_in, block.table_header) if line != block.text)
        lines += [line for line in context if line.strip(" …") not in said]
        lines.append(fenced(block.text) if block.kind == "code" else block.marker + block.text)
        said += "\n".join(lines)
        yield "\n".join(lines)
