"""Marks words in a text: those that a search asked for, and those in which two sentences differ."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from markupsafe import Markup

from teamrecall.language.terms import places_of, terms

_PIECE = re.compile(r"[0-9A-Za-z_.]*[0-9A-Za-z_]|.", re.DOTALL)  # Japanese has no spaces, so it goes by character
_LONGEST_COMPARED = 1000  # characters
_ALIKE = 0.6  # of two sentences in common, from which they are compared in order
_CODE = re.compile(r"`([^`\n]{1,300})`")


def marked(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    """`spans` are in order, and do not overlap."""
    parts, done = list[str](), 0
    for start, end in spans:
        parts += [text[done:start], Markup("<mark>{}</mark>").format(text[start:end])]
        done = end
    return Markup("").join([*parts, text[done:]]).replace(Markup("</mark><mark>"), "")


def differing(text: str, other: str) -> Markup:
    """The text, with what the other lacks marked."""
    ours, theirs = (list(_PIECE.finditer(each[:_LONGEST_COMPARED])) for each in (text, other))
    matcher = SequenceMatcher(lambda piece: piece == " ", [each[0] for each in ours], [each[0] for each in theirs])
    if matcher.ratio() < _ALIKE:
        return marked(
            text, places_of(set(terms(text[:_LONGEST_COMPARED])) - set(terms(other[:_LONGEST_COMPARED])), text)
        )
    changed = [(first, last) for tag, first, last, _, _ in matcher.get_opcodes() if tag in ("replace", "delete")]
    return marked(text, [(ours[first].start(), ours[last - 1].end()) for first, last in changed])


def with_code(summary: str) -> Markup:
    """A summary is plain text, except for its code."""
    pieces = _CODE.split(summary)
    return Markup("").join(Markup("<code>{}</code>").format(each) if at % 2 else each for at, each in enumerate(pieces))
