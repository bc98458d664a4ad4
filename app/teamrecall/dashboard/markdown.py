"""A memory's Markdown as HTML in which nothing can run or load."""

from collections.abc import Mapping

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup

from teamrecall.dashboard.page import memory_url
from teamrecall.memory.model import LINK


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = LINK.match(state.src, state.pos, state.posMax)
    target = found and state.env["links"].get(found[1].strip())
    if not (found and target):
        return False
    if not silent:
        state.push("link_open", "a", 1).attrs = {"href": memory_url(target)}
        state.push("text", "", 0).content = found[2] or found[1]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


# Raw HTML stays text, an image becomes a link, and the library refuses script URLs.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_MARKDOWN.inline.ruler.before("link", "wiki_link", _wiki_link)


def to_html(body: str, links: Mapping[str, str | None]) -> Markup:
    tokens = _MARKDOWN.parse(body, {"links": links})
    for token in tokens:
        token.attrs.pop("style", None)  # of table cells; the page's policy forbids it
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
