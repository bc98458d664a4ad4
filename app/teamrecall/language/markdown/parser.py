"""markdown-it, set up for the notes that teams write. The index and the dashboard both read with it."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph, table
from markdown_it.rules_block.table import getLine
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon.index import admon_plugin, admonition

DEEPEST = 10  # lists within lists, or twice as many quotes; anything deeper is read as plain text
_WIKI_LINK = re.compile(r"\[\[(?![ \t])([^\[\]|#\\\n]{1,200})(?:#[^\[\]|\n]{0,200}?)?(?:\\?\|([^\[\]\n]{0,200}))?\]\]")
CALLOUTS = (
    "note|abstract|summary|tldr|info|todo|tip|hint|important|success|check|question|help|faq|warning|caution|attention"
    "|failure|danger|error|bug|example|quote|details|message|seealso"
)
_ADMONITION = re.compile(rf"(?:!!!|\?\?\?\+?) *(?:(?i:{CALLOUTS})(?: inline(?: end)?)?(?: +\"[^\"]*\")?|[\w-]+) *$")
_PIPE = re.compile(r"(?<!\\)\|")
_CODE_SPAN = re.compile(r"(?<!`)(`++)[^`]{1,500}+\1(?!`)")
_BACKTICKS = re.compile("`+")


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """At its own limit, markdown-it would drop the text."""
    return state.level >= 2 * DEEPEST and paragraph(state, start, end, silent)


def _admonition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The plugin takes the first word for the box's kind, and would make "!!! never run it" say "run it"."""
    is_box = _ADMONITION.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[start])
    return bool(is_box) and admonition(state, start, end, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it drops the cells that a row has too many of, as when code holds a pipe. They join its last cell."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    cells: list[Token] = []
    for token in state.tokens[first:]:
        if token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and cells[0].map:
            typed = _cells_of(getLine(state, cells[0].map[0]), len(cells))
            for cell, content in zip(cells, typed, strict=False):
                cell.content = content
            cells = []
    return True


def _cells_of(row: str, columns: int) -> list[str]:
    """Empty for a row that fits."""
    row = row.strip().removeprefix("|")
    row = row if row.endswith("\\|") else row.removesuffix("|")
    if len(_PIPE.findall(row)) < columns:
        return []
    cells = [cell.strip().replace("\\|", "|") for cell in _PIPE.split(_CODE_SPAN.sub(_with_pipes_escaped, row))]
    return [*cells[: columns - 1], " | ".join(filter(None, cells[columns - 1 :])), *[""] * columns][:columns]


def _with_pipes_escaped(code: re.Match[str]) -> str:
    return _PIPE.sub(r"\\|", code[0])


def _wiki_link(state: StateInline, silent: bool) -> bool:
    """[[name#heading|label]]. A shell's `[[ -f x ]]` starts with a space, and is none."""
    found = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        token = state.push("wiki_link", "", 0)
        token.markup, token.info, token.content = found[0], found[1].strip(), found[2] or found[1]
    state.pos = found.end()
    return True


def new_parser() -> MarkdownIt:
    """HTML stays text for markdown-it, since `List<String>` and `<your-branch>` are far more common than tags."""
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 2 * DEEPEST + 5})
    parser.enable(["table", "strikethrough"]).use(admon_plugin)
    parser.block.ruler.at("admonition", _admonition, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.block.ruler.before("table", "too_deep", _too_deep)
    parser.inline.ruler.before("link", "wiki_link", _wiki_link)
    return parser


def prepare_for_threads(parser: MarkdownIt) -> None:
    """markdown-it lists its rules on first use, and a second thread would read with half of them. Call it last."""
    for ruler in (parser.core.ruler, parser.block.ruler, parser.inline.ruler, parser.inline.ruler2):
        ruler.getRules()


PARSER = new_parser().disable(["inline", "text_join"])  # inline markup is read later, once comments are out
PARSER.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing is rendered with this one
PARSER.normalizeLink = lambda url: url  # type: ignore[method-assign]
prepare_for_threads(PARSER)


def parse_inline(text: str, references: dict[str, object]) -> list[Token]:
    return PARSER.inline.parse(text, PARSER, {"references": references}, [])


def fenced_parts(text: str) -> Iterator[tuple[Token | None, str]]:
    """The text as it was typed, cut at its code fences: each fence with its code, and None with what is between."""
    fences = [token for token in PARSER.parse(text) if token.type == "fence"] if "```" in text or "~~~" in text else []
    lines = text.split("\n")
    reached = 0
    for fence in fences:
        start, end = fence.map or (reached, reached)
        yield None, "\n".join(lines[reached:start])
        yield fence, fence.content
        reached = end
    yield None, "\n".join(lines[reached:])


def fenced(code: str) -> str:
    """The code in a fence that nothing inside it can close."""
    fence = "`" * max(3, 1 + max(map(len, _BACKTICKS.findall(code)), default=0))
    return f"{fence}\n{code}\n{fence}"
