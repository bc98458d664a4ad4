"""Marks words in a line: those that a search asked for, that two sentences differ in, or that were corrected."""

import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher

from markupsafe import Markup, escape

from teamrecall.language.sentences import shorten
from teamrecall.language.terms import places_of, terms
from teamrecall.recall.wording import ENGLISH, JAPANESE

_PIECE = re.compile(r"[0-9A-Za-z_.]*[0-9A-Za-z_]|.", re.DOTALL)  # Japanese has no spaces, so it goes by character
_LONGEST_COMPARED = 1000  # characters
_ALIKE = 0.6  # of two sentences in common, from which they are compared in order
_CODE = re.compile(r"`([^`\n]{1,300})`")
# By these labels, recall tells agents which memory corrected the struck statement that follows.
_LABEL = "|".join(
    r"[^\]\n]{1,200}".join(map(re.escape, each.corrected_by.split("{id}"))) for each in (ENGLISH, JAPANESE)
)
_LABELS = f"(?:(?:{_LABEL}) ){{1,20}}"
_LABELS_OF_STRUCK = re.compile(f"{_LABELS}(?=~~)")
_STRUCK = re.compile(f"{_LABELS}~~(.{{1,2000}}?)~~")
_LONGEST_TITLE, _LONGEST_SUMMARY = 140, 500  # by weight, so fewer characters in Japanese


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


def as_title(title: str, dress: Callable[[str], Markup] = escape) -> Markup:
    return _as_line(title, _LONGEST_TITLE, dress)


def as_summary(summary: str, dress: Callable[[str], Markup] | None = None) -> Markup:
    return _as_line(summary, _LONGEST_SUMMARY, dress or _with_code)


def without_labels(passage: str) -> str:
    """In Markdown, a corrected statement is struck out without them."""
    return _LABELS_OF_STRUCK.sub("", passage)


def _as_line(text: str, most: int, dress: Callable[[str], Markup]) -> Markup:
    """Each part is shortened by itself, so that no cut parts a corrected statement from its correction."""
    parts = [dress(shorten(part, most)) for part in _STRUCK.split(text)]
    parts[1::2] = map(Markup("<del>{}</del>").format, parts[1::2])
    return Markup(" ").join(filter(None, parts))


def _with_code(summary: str) -> Markup:
    """A summary is plain text, except for its code."""
    pieces = _CODE.split(summary)
    return Markup("").join(Markup("<code>{}</code>").format(each) if at % 2 else each for at, each in enumerate(pieces))
