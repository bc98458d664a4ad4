"""The hits as compact Markdown for a prompt, within a budget of characters."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from teamrecall.index.chunks import ASIDE
from teamrecall.language.markdown.parser import fenced
from teamrecall.language.markdown.statements import bare
from teamrecall.recall.corrections import Correction, Corrections
from teamrecall.recall.passages import Quote
from teamrecall.recall.wording import Words
from teamrecall_shared.text import truncate

_CELL_END = re.compile(r"(?<!\\)\|")
_LEFT_OUT = "…"
_LONGEST_TITLE, _SHORTEST_TITLE = 80, 30
_SHARE_FOR_TITLES = 0.6  # of the budget; past it, titles are cut short
_HEADINGS_SHOWN = 2  # the innermost


@dataclass(frozen=True)
class Digest:
    """One hit."""

    title: str  # like the quotes, with what is corrected marked
    corrections: Corrections
    facts: str  # its id, whose it is, and its date
    warnings: list[str]
    opened: date | None = None  # of its opening text, where dated sections follow
    quotes: Sequence[Quote] = ()  # the most needed first
    positions: Sequence[tuple[int, int]] = ()  # of all its passages that were read, in order
    is_read_whole: bool = True
    due: Sequence[Correction] = ()  # they stay where a quote has to give way
    later: Sequence[str] = ()  # a line for each newer memory that may change it


@dataclass(frozen=True)
class Frame:
    """All of the text but the quotes."""

    digests: list[Digest]
    ending: list[str]
    title_length: int

    def text(self, words: Words) -> str:
        lines: list[str] = []
        for number, digest in enumerate(self.digests, 1):
            # A note of one sentence is its own title, and need not be said twice.
            is_repeated = any(quote.passage.block.text.startswith(digest.title.rstrip("…")) for quote in digest.quotes)
            is_corrected = digest.corrections.due(digest.title)
            title = "" if is_repeated or is_corrected else f"{truncate(digest.title, self.title_length)} "
            remarks = [*_correction_lines(digest, lines, words), *digest.warnings]
            lines += [f"# {number}. {title}({digest.facts})", *(f"> {remark}" for remark in remarks)]
            lines += _quoted_lines(digest, words)
        numbers = {line: number for number, digest in reversed([*enumerate(self.digests, 1)]) for line in digest.later}
        lines += [words.later.format(number=numbers[line]) + line for line in sorted(numbers, key=numbers.__getitem__)]
        return "\n".join(lines + self.ending)


def _correction_lines(digest: Digest, above: Sequence[str], words: Words) -> list[str]:
    """One that an earlier hit has said in full is only pointed to."""
    said = bare("".join(above)) if digest.due else ""
    lines = [
        words.correction_above.format(id=each.by.id)
        if each.by and f"id:{bare(each.by.id)}" in said and bare(each.text) in said
        else replace(digest.corrections, words=words).line(each)
        for each in digest.due
    ]
    return list(dict.fromkeys(lines))


def frame(digests: Sequence[Digest], notes: Sequence[str], recall_id: str, budget: int, words: Words) -> Frame:
    """For a small budget it gives up, in this order: the ends of titles, the notes, and the last hits."""
    framed = Frame(list(digests), [*notes, f"recall_id: {recall_id}"], _LONGEST_TITLE)
    if len(framed.text(words)) > budget * _SHARE_FOR_TITLES:
        framed = replace(framed, title_length=_SHORTEST_TITLE)
    while len(framed.text(words)) > budget and len(framed.digests) + len(framed.ending) > 2:
        if len(framed.ending) > 1:
            framed = replace(framed, ending=framed.ending[1:])
        else:
            framed = replace(framed, digests=framed.digests[:-1])
    return framed


def render(framed: Frame, quotes: Sequence[list[Quote]], budget: int, words: Words) -> str:
    """The room for quotes was an estimate, so the least needed give way until the text fits."""
    kept = [list(each) for each in quotes[: len(framed.digests)]]
    framed = replace(framed, digests=[_with_due(*pair, words) for pair in zip(framed.digests, kept, strict=True)])
    while True:
        digests = [replace(digest, quotes=each) for digest, each in zip(framed.digests, kept, strict=True)]
        while len(digests) > 1 and digests[-1].positions and not (digests[-1].quotes or digests[-1].due):
            digests.pop()  # a bare title says nothing
        text = replace(framed, digests=digests).text(words)
        if len(text) <= budget or not any(kept):
            return truncate(text, budget)
        next(each for each in reversed(kept) if each).pop()


def _with_due(digest: Digest, quotes: Sequence[Quote], words: Words) -> Digest:
    if not digest.corrections.standing:
        return digest
    quoted = _quoted_lines(replace(digest, quotes=quotes), words)
    return replace(digest, due=digest.corrections.due("\n".join([digest.title, *quoted])))


def in_reading_order(quotes: Sequence[Quote]) -> list[Quote]:
    """Later sections first, because they win."""
    return sorted(quotes, key=lambda quote: (-quote.passage.section, quote.passage.number))


def _quoted_lines(digest: Digest, words: Words) -> Iterator[str]:
    shown = {quote.passage.position for quote in digest.quotes}
    following = dict(zip(digest.positions, digest.positions[1:], strict=False))
    section = headings = None
    said = ""  # since the last heading
    for quote in in_reading_order(digest.quotes):
        passage, block = quote.passage, quote.passage.block
        if passage.section != section:
            section, headings = passage.section, None
            if passage.chunk.day:
                yield f"[{passage.chunk.day}, {passage.chunk.author}]"
            elif digest.opened and section != ASIDE:
                yield f"[{digest.opened}]"
        if (block.headings, block.option) != headings:
            headings, said = (block.headings, block.option), ""
            if path := _heading_line(quote, digest.title, words):
                yield path
        lines = [line for line in (*block.lead_in, block.table_header) if line and line.strip(" …") not in said]
        lines = [line for line in lines if line != block.text]
        own = fenced(block.text) if block.kind == "code" else block.marker + block.text
        lines.append(f"{own} {words.corrected}" if quote.is_corrected and block.is_prose else own)
        said += "\n".join(lines) + "\n"
        yield from lines
        after = following.get(passage.position)
        if after not in shown and (after or not digest.is_read_whole):
            yield _LEFT_OUT


def _heading_line(quote: Quote, title: str, words: Words) -> str:
    block = quote.passage.block
    path = " › ".join([heading for heading in block.headings if heading != title][-_HEADINGS_SHOWN:])
    mark = {"rejected": words.rejected, "considered": words.considered}.get(block.option, "")
    return f"## {path} {mark}".strip() if path or mark else ""


def key_point(quote: Quote, opened: date | None, words: Words) -> str:
    """A passage that can be read alone: with its date, and whatever governs it."""
    block, day = quote.passage.block, quote.passage.chunk.day or opened
    parts = [f"[{day}]"] if day else []
    if block.option:
        parts.append(words.rejected if block.option == "rejected" else words.considered)
    if block.kind != "code":
        parts += [line.strip().removeprefix("- ") for line in block.lead_in]
    text = f"{block.table_header}\n{block.text}" if block.table_header not in ("", block.text) else block.text
    return " ".join([*parts, text])


def as_markdown(quotes: Sequence[Quote], words: Words) -> str:
    """For people, who see it rendered: rows keep their table, and code its fence."""
    parts, header, said = list[str](), "", set[str]()
    for quote in in_reading_order(quotes):
        block = quote.passage.block
        if block.table_header not in ("", block.text) and block.table_header == header:
            parts[-1] += f"\n{block.text}"
            continue
        header = block.table_header
        governing = [line.strip().removeprefix("- ") for line in block.lead_in]
        if quote.passage.chunk.day:
            governing.insert(0, f"**{quote.passage.chunk.day}**")
        parts += [line for line in governing if line not in said]
        said.update(governing)
        if block.option:
            parts.append(words.rejected if block.option == "rejected" else words.considered)
        if header:
            rule = "|" + "-|" * len(_CELL_END.findall(header.strip().removeprefix("|").removesuffix("|") + "|"))
            parts.append("\n".join([header, rule, *([block.text] if block.text != header else [])]))
        else:
            parts.append(fenced(block.text) if block.kind == "code" else block.marker.lstrip() + block.text)
    return "\n\n".join(parts)
