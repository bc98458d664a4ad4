"""markdown-it, set up for the notes that teams write. The index and the dashboard both read with it."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin

DEEPEST = 10  # lists within lists, or twice as many quotes; anything deeper is read as plain text
_WIKI_LINK = re.compile(r"\[\[(?![ \t])([^\[\]|#\\\n]{1,200})(?:#[^\[\]|\n]{0,200}?)?(?:\\?\|([^\[\]\n]{0,200}))?\]\]")
_BACKTICKS = re.compile("`+")


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """At its own limit, markdown-it would drop the text."""
    return state.level >= 2 * DEEPEST and paragraph(state, start, end, silent)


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
