"""A memory's Markdown as HTML in which nothing can run or load."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from fastapi import Request
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.footnote.index import footnote_plugin
from mdit_py_plugins.tasklists import tasklists_plugin

from teamrecall.dashboard.highlighting import highlighted
from teamrecall.dashboard.marking import marked
from teamrecall.dashboard.page import memory_url
from teamrecall.dashboard.striking import strike_out
from teamrecall.dashboard.translation import language_of, translate
from teamrecall.language.markdown.inline import is_too_dense
from teamrecall.language.markdown.parser import new_parser, prepare_for_threads
from teamrecall.language.scripts import fold
from teamrecall.language.terms import places_of
from teamrecall.reading.shapes import MemoryDetail
from teamrecall.recall.corrections import Corrections

Links = Mapping[str, str | None]  # ids, by the name or path that the text uses

_ANCHOR = "section-"  # keeps a heading's id apart from the page's own
_LONGEST_CODE, _MOST_CODE = 5000, 30_000  # characters that are coloured: of a block, and of a text
_FOOTNOTE = re.compile(r"\[\^([^\]\s]{1,100})\]")
_DEFINITION = re.compile(rf"(?m)^{_FOOTNOTE.pattern}:")
_ELSEWHERE = re.compile(r"(?i)https?://|mailto:")

# Raw HTML stays text, and the library refuses script URLs.
_MARKDOWN = new_parser().use(tasklists_plugin).use(footnote_plugin, inline=False)


class Heading(NamedTuple):
    level: int
    text: str
    anchor: str


class Document(NamedTuple):
    html: Markup
    headings: list[Heading]


def _spare_dense_text(state: StateCore) -> None:
    """Text that is all marks is shown as it is; reading it as markup could take minutes."""
    for token in state.tokens:
        if token.type == "inline" and is_too_dense(token.content):
            token.children, token.content = [Token("text", "", 0, content=token.content)], ""


_MARKDOWN.core.ruler.before("inline", "dense_text", _spare_dense_text)
prepare_for_threads(_MARKDOWN)


def document_of(request: Request, memory: MemoryDetail, corrections: Corrections | None = None) -> Document:
    links = {link.name: link.id for link in memory.links}
    return to_html(memory.body, links, corrections, title=memory.title, language=language_of(request))


def preview_of(request: Request, typed: Mapping[str, str]) -> Markup:
    return to_html(typed.get("body", ""), {}, title=typed.get("title", ""), language=language_of(request)).html


def to_html(
    body: str,
    links: Links,
    corrections: Corrections | None = None,
    *,
    title: str = "",
    language: str = "en",
    wanted: Collection[str] = (),
) -> Document:
    """A first heading that repeats `title` is left out. Words with one of the `wanted` terms are marked."""
    environment: dict[str, Any] = {}
    tokens = _MARKDOWN.parse(_with_unused_footnotes_as_text(body), environment)
    texts = {id(token): _plain(tokens[at + 1]) for at, token in enumerate(tokens) if token.type == "heading_open"}
    for token in tokens:
        if token.children:
            token.children = list(_linked(token.children, links, translate(language, "Image")))
    if corrections and corrections.standing:
        strike_out(tokens, body, corrections)
    if tokens and fold(texts.get(id(tokens[0]), "")) == fold(title) != "" and not _is_struck(tokens[1]):
        del tokens[:3]
    headings = _anchor(tokens, texts)
    tokens = list(_dressed(tokens, wanted))
    return Document(Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, environment)), headings)


def _with_unused_footnotes_as_text(body: str) -> str:
    """The plugin would drop a footnote that nothing refers to, but it is still somebody's text."""
    named = Counter(_FOOTNOTE.findall(body))
    return _DEFINITION.sub(lambda found: found[0] if named[found[1]] > 1 else f"\\{found[0]}", body)


def _plain(inline: Token) -> str:
    return "".join(child.content for child in inline.children or () if child.type != "html_inline").strip()


def _is_struck(inline: Token) -> bool:
    return any(child.type == "html_inline" for child in inline.children or ())


def _slug(text: str) -> str:
    """As GitHub makes it, so that links written for there work here."""
    return re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")


def _anchor(tokens: list[Token], texts: dict[int, str]) -> list[Heading]:
    """The highest heading becomes an h2, under the page's own title."""
    places = [at for at, token in enumerate(tokens) if token.type == "heading_open"]
    highest, seen, headings = min((int(tokens[at].tag[1]) for at in places), default=0), Counter[str](), []
    for at in places:
        opening, inline, closing = tokens[at : at + 3]
        level, slug = min(int(opening.tag[1]) - highest + 2, 6), _slug(text := texts[id(opening)])
        anchor = _ANCHOR + slug + (f"-{seen[slug]}" if seen[slug] else "")
        seen[slug] += 1
        opening.tag = closing.tag = f"h{level}"
        opening.attrs["id"] = anchor
        link = Markup('<a class="anchor" href="#{}" aria-label="{}"></a>').format(anchor, text or "#")
        inline.children = [*(inline.children or ()), _html(link)]
        headings.append(Heading(level, text, anchor))
    return headings


def _html(markup: str) -> Token:
    return Token("html_inline", "", 0, content=markup)


def _dressed(tokens: list[Token], wanted: Collection[str]) -> Iterator[Token]:
    room = _MOST_CODE
    for token in tokens:
        if style := token.attrs.pop("style", None):  # of table cells; the page's policy forbids it
            token.attrs["class"] = str(style).rpartition(":")[2]
        if token.type == "table_open":
            yield _html('<div class="scroll" tabindex="0">')  # so that a keyboard can scroll it
        if token.type in ("fence", "code_block"):
            fits = not wanted and len(token.content) <= min(_LONGEST_CODE, room)
            coloured = (
                highlighted(token.content, token.info.strip().partition(" ")[0].partition(":")[0]) if fits else None
            )
            room -= len(token.content) if coloured else 0
            code = Markup(coloured) if coloured else with_marks(token.content, wanted)
            token = _html(Markup('<pre><code tabindex="0">{}</code></pre>').format(code))
        if token.children:
            token.children = [_marked(child, wanted) for child in token.children]
        yield token
        if token.type == "table_close":
            yield _html("</div>")


def with_marks(text: str, wanted: Collection[str]) -> Markup:
    return marked(text, places_of(wanted, text) if wanted else ())


def _marked(child: Token, wanted: Collection[str]) -> Token:
    if child.type == "html_inline" and "task-list-item-checkbox" in child.content:
        state = "checked" if 'checked="checked"' in child.content else ""
        return _html(f'<input type="checkbox" disabled {state} aria-label="{"☑" if state else "☐"}">')
    if wanted and child.type in ("text", "code_inline"):
        shown = with_marks(child.content, wanted)
        return _html(shown if child.type == "text" else Markup("<code>{}</code>").format(shown))
    return child


def _address(href: str, links: Links) -> str | None:
    """None for a file that is no memory: this server has nothing to show for it."""
    path, _, fragment = href.partition("#")
    if _ELSEWHERE.match(href):
        return href
    anchor = fragment and f"#{_ANCHOR}{_slug(unquote(fragment))}"
    target = links.get(unquote(path))
    return memory_url(target) + anchor if target else anchor if not path else None


def _linked(tokens: list[Token], links: Links, image: str) -> Iterator[Token]:
    """Wiki links and relative links lead to the memory that they mean. An image is named, and not loaded."""
    closing = ""
    for token in tokens:
        if token.type == "wiki_link" and (target := links.get(token.info)):
            heading = token.markup.strip("[]").partition("|")[0].partition("#")[2]
            yield Token("link_open", "a", 1, attrs={"href": memory_url(target) + (_address(f"#{heading}", {}) or "")})
            yield Token("text", "", 0, content=token.content)
            yield Token("link_close", "a", -1)
        elif token.type == "wiki_link":
            yield Token("link_open", "span", 1, attrs={"class": "file", "title": token.markup})
            yield Token("text", "", 0, content=token.content)
            yield Token("link_close", "span", -1)
        elif token.type == "image":
            source = str(token.attrs["src"])
            label = f"{image}: {token.content or unquote(source)[:100]}"
            shape = (
                '<a class="image" href="{}">{}</a>'
                if _ELSEWHERE.match(source) and not closing
                else '<span class="image" title="{}">{}</span>'
            )
            yield _html(Markup(shape).format(source[:2000], label))
        elif token.type == "link_open":
            href = str(token.attrs["href"])
            address = _address(href, links)
            closing = "a" if address else "span"
            yield Token(
                "link_open",
                closing,
                1,
                attrs={"href": address} if address else {"class": "file", "title": unquote(href)},
            )
        elif token.type == "link_close":
            yield Token("link_close", closing, -1)
            closing = ""
        else:
            yield token
