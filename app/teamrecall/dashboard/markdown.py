"""A memory's Markdown as HTML in which nothing can run or load."""

from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.tasklists import tasklists_plugin

from teamrecall.dashboard.page import memory_url
from teamrecall.dashboard.striking import strike_out
from teamrecall.language.markdown.inline import is_too_dense
from teamrecall.language.markdown.parser import new_parser, prepare_for_threads
from teamrecall.reading.shapes import MemoryDetail
from teamrecall.recall.corrections import Corrections

Links = Mapping[str, str | None]  # ids, by the name or path that the text uses

# Raw HTML stays text, an image becomes a link, and the library refuses script URLs.
_MARKDOWN = new_parser().disable("image").use(tasklists_plugin)


def _spare_dense_text(state: StateCore) -> None:
    """Text that is all marks is shown as it is; reading it as markup could take minutes."""
    for token in state.tokens:
        if token.type == "inline" and is_too_dense(token.content):
            token.children, token.content = [Token("text", "", 0, content=token.content)], ""


_MARKDOWN.core.ruler.before("inline", "dense_text", _spare_dense_text)


def memory_html(memory: MemoryDetail, corrections: Corrections | None = None) -> Markup:
    return to_html(memory.body, {link.name: link.id for link in memory.links}, corrections)


prepare_for_threads(_MARKDOWN)


def to_html(body: str, links: Links, corrections: Corrections | None = None) -> Markup:
    tokens = _MARKDOWN.parse(body)
    for token in tokens:
        token.attrs.pop("style", None)  # of table cells; the page's policy forbids it
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        if token.type in ("table_open", "fence", "code_block"):
            token.attrs["tabindex"] = "0"  # so that a keyboard can scroll it
        if token.children:
            token.children = list(_linked(token.children, links))
    if corrections and corrections.standing:
        strike_out(tokens, body, corrections)
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _linked(tokens: list[Token], links: Links) -> Iterator[Token]:
    """Wiki links and relative links lead to the memory that they mean."""
    for token in tokens:
        if token.type == "wiki_link" and (target := links.get(token.info)):
            yield Token("link_open", "a", 1, attrs={"href": memory_url(target)})
            yield Token("text", "", 0, content=token.content)
            yield Token("link_close", "a", -1)
        elif token.type == "wiki_link":
            yield Token("text", "", 0, content=token.markup)
        else:
            if token.type == "link_open" and (target := links.get(unquote(str(token.attrs["href"]).partition("#")[0]))):
                token.attrs["href"] = memory_url(target)
            yield token
