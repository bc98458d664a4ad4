"""A note as blocks: paragraphs, list items, table rows and code, each with the context that gives it its meaning."""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

from cachetools import LRUCache, cached
from markdown_it.token import Token

from teamrecall.language.markdown.disarming import disarmed
from teamrecall.language.markdown.drawings import without_drawing_data
from teamrecall.language.markdown.hidden import Hider
from teamrecall.language.markdown.inline import Inline, read_inline
from teamrecall.language.markdown.parser import CALLOUTS, PARSER
from teamrecall.language.scripts import weight
from teamrecall.language.sentences import sentences, shorten
from teamrecall_shared.text import on_plain_lines

Kind = Literal["heading", "paragraph", "item", "row", "code", "diagram"]
Option = Literal["", "considered", "rejected"]

MOST_LINES = 30_000  # of one section; the rest is read as plain text
_CACHED_CHARACTERS = 3_000_000  # a save reads its text several times, and an append reads the same sections again
_COST_OF_A_BLOCK = 100  # characters
_LONGEST_CONTEXT = 300  # the weight of a heading, lead-in or table header that is repeated
_LEADS_KEPT = 3
_DIAGRAM_LANGUAGES = ("mermaid", "plantuml", "puml", "dot", "graphviz", "d2", "svg", "excalidraw", "dataview")
_DRAWING = re.compile("[\u2500-\u257f]")
_TASK = re.compile(r"\[([ xX])\] +")
_CALLOUT = re.compile(rf"\[!\w+\][+-]? *|:::+ *(?:(?i:{CALLOUTS})\b|\w+$|\w+(?=\n))?")
_TYPED_BULLET = re.compile(r"\n(?=[・●■])")
_HTML_HEADING = re.compile(r"<h([1-6])\b", re.IGNORECASE)
_LABEL = re.compile(r"\*\*[^*\n]+\*\*|.*[:：]\**", re.DOTALL)
_BOLD_LABEL = re.compile(r"\*\*[^*\n]{0,80}[^*\n.。!?]\*\*[:：]?")
_CHOSEN = re.compile(r"(?i)(?<!not )\b(?:chosen|selected|adopted|accepted)\b\W*$|[(（【\[ ]採用|✅")
_REJECTED = re.compile(
    r"(?i)^\W*(?:rejected|discarded)\W*$|\b(?:rejected|discarded) (?:alt|option|approach|idea|design|solution)"
    r"|(?:alternatives?|options?|approach(?:es)?|ideas?) (?:\w+ ){0,2}(?:rejected|discarded|not (?:chosen|taken))"
    r"|[(\[—–:-] ?(?:rejected|not chosen)\W*$|^why not\b"
    r"|却下(?:した|された|案|理由|[)）】]|$)|不採用|採用しな(?:い|かった)|見送(?:り|った)|ボツ"
)
_CONSIDERED = re.compile(
    r"(?i)\b(?:alternatives?|options?|approaches) considered|considered (?:alt|option|approach)|of the options"
    r"|^\W*(?:other )?alternatives\W*$|^(?:other|possible) options|検討した(?:選択肢|案|代替)|代替案|^選択肢|他の案"
)


class Block(NamedTuple):
    kind: Kind
    text: str  # Markdown to quote, without its list marker or fence
    plain: str
    headings: tuple[str, ...] = ()  # the outermost first; a heading's own is the last
    lead_in: tuple[str, ...] = ()  # the sentence and the parent items that govern it, as lines to quote
    table_header: str = ""
    marker: str = ""  # what stands before it when it is quoted: indentation, a bullet or a number
    task: Literal["", "open", "done"] = ""
    option: Option = ""
    is_aside: bool = False  # in a quotation or callout, or hardly more than links
    lines: tuple[int, int] = (0, 0)  # in the source, counted from 0; the end is exclusive
    links: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    @property
    def is_prose(self) -> bool:
        return self.kind in ("paragraph", "item")


def _size_in_cache(read: tuple[Block, ...]) -> int:
    return sum(len(block.text) + _COST_OF_A_BLOCK for block in read) + _COST_OF_A_BLOCK


@cached(LRUCache(_CACHED_CHARACTERS, getsizeof=_size_in_cache), lock=threading.Lock())
def blocks(markdown: str) -> tuple[Block, ...]:
    """Comments, struck-out text, link definitions, anchors and images are left out."""
    markdown = without_drawing_data(on_plain_lines(markdown))
    *read, rest = markdown.split("\n", MOST_LINES)
    if len(read) < MOST_LINES:
        return tuple(_Reader(markdown).read())
    lines = (MOST_LINES, MOST_LINES + rest.count("\n") + 1)
    return (*_Reader("\n".join(read)).read(), Block("paragraph", disarmed(rest), rest, lines=lines))


def is_bold_label(text: str) -> bool:
    return bool(_BOLD_LABEL.fullmatch(text))


def statements(markdown: str) -> list[str]:
    """The sentences of its paragraphs and list items."""
    return [sentence for block in blocks(markdown) if block.is_prose for sentence in sentences(block.text)]


@dataclass
class _Level:
    """The top of the note, or a list item."""

    lead_in: tuple[str, ...] = ()
    indent: str = ""
    marker: str = ""  # until the item's first paragraph has taken it
    previous: tuple[str, ...] = ()  # the lines that would lead in to a list, table or code block here
    is_label: bool = False  # whether they lead in to a paragraph too


@dataclass
class _Reader:
    source: str
    _headings: list[tuple[int, str]] = field(default_factory=list)
    _levels: list[_Level] = field(default_factory=lambda: [_Level()])
    _quotes: int = 0

    def read(self) -> Iterator[Block]:
        environment: dict[str, dict[str, object]] = {}
        tokens = PARSER.parse(self.source, environment)
        self._references = environment.get("references", {})
        is_code = [token.type in ("fence", "code_block") for token in tokens]
        self._hider = Hider([token.content for token in tokens], is_code)
        cells: list[Inline] = []
        header = ""
        for number, token in enumerate(tokens):
            kind = token.type
            if kind == "inline":
                opening = tokens[number - 1]
                inline = read_inline(self._hider.visible(token.content, number), self._references)
                if opening.type in ("th_open", "td_open"):
                    cells.append(inline)
                elif inline.plain:
                    yield from self._text(opening, token, inline)
            elif kind == "tr_close":
                row = _row(cells)
                if tokens[number - 1].type == "th_close":
                    header = shorten(row.text, 2 * _LONGEST_CONTEXT) if row.plain.strip("| ") else ""
                    if tokens[number + 2].type == "tbody_open":
                        row = Inline()
                if row.plain.strip("| "):
                    yield self._block("row", row, tokens[number - 2], table_header=header)
                cells = []
            elif kind in ("fence", "code_block"):
                yield from self._code(token)
            else:
                self._nest(token)

    def _nest(self, token: Token) -> None:
        level = self._levels[-1]
        if token.type == "list_item_open":
            marker = f"{token.info}{token.markup} " if token.info else "- "
            self._levels.append(_Level((level.lead_in + level.previous)[-_LEADS_KEPT:], level.indent, marker))
        elif token.type == "list_item_close":
            self._levels.pop()
        elif token.type in ("blockquote_open", "admonition_open", "blockquote_close", "admonition_close"):
            self._quotes += token.nesting
        elif token.type in ("hr", "table_close", "bullet_list_close", "ordered_list_close") and len(self._levels) == 1:
            level.previous, level.is_label = (), False

    def _text(self, opening: Token, token: Token, inline: Inline) -> Iterator[Block]:
        html_heading = _HTML_HEADING.match(token.content)
        if opening.type == "heading_open" or (html_heading and "\n" not in inline.plain):
            depth = int(html_heading[1] if html_heading else opening.tag[1])
            self._headings = [(n, text) for n, text in self._headings if n < depth]
            self._headings.append((depth, disarmed(shorten(inline.plain, _LONGEST_CONTEXT))))
            self._levels[0] = _Level()
            yield self._block("heading", inline, token)._replace(marker="#" * depth + " ")
            return
        if callout := _CALLOUT.match(inline.text):
            within = read_inline(inline.text[callout.end() :].removesuffix(":::").strip(), self._references)
            inline = replace(within, links=inline.links)  # `text` has lost the targets of relative links
        pieces, with_targets = _TYPED_BULLET.split(inline.text), _TYPED_BULLET.split(token.content)
        split_alike = not callout and len(pieces) == len(with_targets)  # a bullet may stand in a comment
        first, *bullets = with_targets if inline.links and split_alike else pieces
        if bullets and first[:1] not in "・●■":
            inline = read_inline(first, self._references)
        elif first[:1] in "・●■":
            inline, bullets = Inline(), [first, *bullets]
        if any(map(str.isalnum, inline.plain)):
            block = self._paragraph(inline, token)
            yield block._replace(is_aside=block.is_aside or bool(callout))
        for bullet in filter(None, bullets):
            yield self._block("item", read_inline(bullet[1:], self._references), token)._replace(marker="- ")

    def _paragraph(self, inline: Inline, token: Token) -> Block:
        level = self._levels[-1]
        if not level.marker and len(self._levels) == 1 and is_bold_label(inline.text):
            level.lead_in, level.previous, level.is_label = (), (), False
            block = self._block("paragraph", inline, token)
            level.lead_in = (inline.text,)  # it serves as a heading, up to the next one
            return block
        if not level.marker:
            block = self._block("paragraph", inline, token)
            last = sentences(inline.text[-4 * _LONGEST_CONTEXT :])[-1:]
            lead = tuple(level.indent + _shorten_from_the_left(sentence) for sentence in last)
            level.previous = lead if len(self._levels) == 1 else level.previous[:1] + lead
            level.is_label = len(self._levels) > 1 or bool(_LABEL.fullmatch(inline.text[-_LONGEST_CONTEXT:]))
            return block
        block = self._block("item", inline, token)._replace(marker=level.indent + level.marker)
        if task := _TASK.match(block.text):
            block = block._replace(task="open" if task[1] == " " else "done")
        level.previous, level.is_label = (block.marker + shorten(block.text, _LONGEST_CONTEXT),), True
        level.indent, level.marker = level.indent + "  ", ""
        return block

    def _code(self, token: Token) -> Iterator[Block]:
        code = token.content.strip("\n").rstrip()
        if code and not self._hider.hides_code(code):
            language = token.info.strip().partition(" ")[0].lower()
            is_drawing = len(_DRAWING.findall(code)) * 5 > len("".join(code.split()))
            kind: Kind = "diagram" if language in _DIAGRAM_LANGUAGES or is_drawing else "code"
            yield self._block(kind, Inline(code, code), token)
            self._levels[-1].is_label &= len(self._levels) > 1

    def _block(self, kind: Kind, inline: Inline, token: Token, table_header: str = "") -> Block:
        level = self._levels[-1]
        is_led = level.is_label if kind == "paragraph" else kind != "heading"
        lead_in = level.lead_in + level.previous if is_led else level.lead_in
        headings = tuple(text for _, text in self._headings)
        start, end = token.map or (0, 0)
        return Block(
            kind=kind,
            text=disarmed(inline.text),
            plain=inline.plain,
            headings=headings,
            lead_in=tuple(map(disarmed, lead_in)),
            table_header=disarmed(table_header),
            marker=level.indent if kind == "paragraph" else "",
            option=_option([text for depth, text in self._headings if depth > 1], lead_in),
            is_aside=self._quotes > 0 or inline.linked > 0.8 * len(inline.plain),
            lines=(start, end),
            links=tuple(inline.links),
            tags=tuple(inline.tags),
        )


def _row(cells: list[Inline]) -> Inline:
    return Inline(
        text="| " + " | ".join(" ".join(cell.text.split()) for cell in cells) + " |",
        plain=" | ".join(" ".join(cell.plain.split()) for cell in cells),
        links=[link for cell in cells for link in cell.links],
        tags=[tag for cell in cells for tag in cell.tags],
    )


def _shorten_from_the_left(sentence: str) -> str:
    """The end of a lead-in is what governs the list."""
    excess = weight(sentence) - _LONGEST_CONTEXT
    return "…" + sentence[excess * len(sentence) // weight(sentence) :] if excess > 0 else sentence


def _option(headings: list[str], lead_in: tuple[str, ...]) -> Option:
    """The innermost heading or label that says so decides."""
    labels = [line.strip(" -*:：") for line in lead_in if len(line) < 60 and _LABEL.fullmatch(line)]
    found: Option = ""
    for text in headings + labels:
        found = _says(text) or ("" if found and _CHOSEN.search(text) else found)
    return found


@lru_cache(1024)
def _says(heading: str) -> Option:
    if _REJECTED.search(heading):
        return "rejected"
    return "considered" if _CONSIDERED.search(heading) else ""
