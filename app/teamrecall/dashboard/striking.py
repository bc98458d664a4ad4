"""Marks a memory's corrected statements in its parsed Markdown: the correction first, and then the words struck out."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from markdown_it.token import Token
from markupsafe import Markup

from teamrecall.dashboard.page import memory_url
from teamrecall.language.markdown.blocks import blocks
from teamrecall.language.markdown.statements import Statement, as_read, statements_in
from teamrecall.recall.corrections import Correction, Corrections

_SHOWN = ("text", "text_special", "code_inline")


def strike_out(tokens: list[Token], body: str, corrections: Corrections) -> None:
    in_code: dict[int, dict[str, Markup]] = {}
    for statement in statements_in(blocks(body)):
        if not (against := corrections.against(statement)):
            continue
        lead = Markup("").join(_lead(each, corrections) for each in against)
        first, end = statement.block.lines
        its = [at for at, token in enumerate(tokens) if token.map and first <= token.map[0] < end and token.content]
        if statement.block.kind in ("code", "diagram"):
            for at in its:
                in_code.setdefault(at, {})[statement.text] = lead
        else:
            _strike_in_prose([tokens[at] for at in its], statement, lead)
    for at, leads in in_code.items():
        tokens[at] = _code_with(tokens[at].content, leads)


def _lead(correction: Correction, corrections: Corrections) -> Markup:
    if not (by := correction.by):
        return Markup("<ins>{}</ins> ").format(corrections.words.correction_hidden)
    whose = f"{by.place.owner}, {corrections.clock.day(by.updated)}"
    return Markup('<ins>{} (<a href="{}">{}</a>)</ins> ').format(correction.text, memory_url(by.id), whose)


def _html(markup: str) -> Token:
    return Token("html_inline", "", 0, content=markup)


def _code_with(code: str, leads: dict[str, Markup]) -> Token:
    lines = [Markup("<del>{}</del>").format(line) if line.strip() in leads else line for line in code.split("\n")]
    above = Markup("").join(dict.fromkeys(leads.values()))
    return _html(Markup('<p>{}</p><pre><code tabindex="0">{}</code></pre>').format(above, Markup("\n").join(lines)))


def _strike_in_prose(inlines: list[Token], statement: Statement, lead: Markup) -> None:
    """A row has an inline token for each cell. Where the words are not found in what is shown, all of it is struck."""
    shown = "".join(child.content for each in inlines for child in each.children or () if child.type in _SHOWN)
    letters = list(map(as_read, shown))
    offsets = [0, *accumulate(map(len, letters))]
    wanted = as_read(statement.text)
    start = "".join(letters).find(wanted)
    struck = [start < 0 or (start < after and before < start + len(wanted)) for before, after in pairwise(offsets)]
    flags, leads = iter(struck), [_html(lead)]
    for inline in inlines:
        inline.children = [piece for child in inline.children or () for piece in _pieces(child, flags, leads)]


def _pieces(child: Token, struck: Iterator[bool], leads: list[Token]) -> Iterator[Token]:
    """Takes a flag for each of its characters. The first piece that is struck takes the lead."""
    flags = [next(struck) for _ in child.content] if child.type in _SHOWN else []
    if True not in flags:
        yield child
        return
    first, end = flags.index(True), len(flags) - flags[::-1].index(True)
    before, within, after = (child.content[:first], child.content[first:end], child.content[end:])
    yield from [child.copy(content=before)] if before else []
    yield from [leads.pop()] if leads else []
    yield from (_html("<del>"), child.copy(content=within), _html("</del>"))
    yield from [child.copy(content=after)] if after else []
