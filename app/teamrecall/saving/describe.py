"""Writes a title, summary and tags from a text's own words, and keeps them true when it grows."""

import re
import unicodedata
from collections import Counter
from typing import Any

from teamrecall.language.disagreement import differences
from teamrecall.language.glossary import is_everyday_term
from teamrecall.language.sentences import pieces, sentences
from teamrecall.language.terms import STOP_WORDS
from teamrecall.memory.format import summary_of
from teamrecall.memory.model import Memory
from teamrecall.memory.sections import headline, sections
from teamrecall.saving.shapes import SaveRequest

_NEW_TAGS, _MOST_TAGS = 5, 12
_KEYWORD = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[._-][A-Za-z0-9]+)*\+*|[ァ-ヺー]{3,}|[一-鿿]{2,6}")


def tags_of(text: str) -> list[str]:
    """The most frequent words, with names and software terms first."""
    prose = " ".join(piece.text for piece in pieces(text[:6000]) if piece.kind != "code") or text[:600]
    worth: Counter[str] = Counter()
    for word in _KEYWORD.findall(unicodedata.normalize("NFKC", re.sub(r"\[REDACTED \w+\]", "", prose))):
        if word.lower() not in STOP_WORDS and 1 < len(word) <= 40:
            is_name = not word.isascii() or not word[1:].islower() or not word.isalpha()
            worth[word.lower()] += 1 + is_name + 2 * is_everyday_term(word)
    telling = [word for word, score in worth.most_common(_NEW_TAGS) if score > 1]
    return telling or sorted(worth, key=len, reverse=True)[:2]


def after_append(memory: Memory, request: SaveRequest) -> dict[str, Any]:
    """What people wrote stands unless the new text contradicts it; what was derived follows the new text."""
    parts, said = sections(memory.body), sentences(request.body[:6000])
    changes: dict[str, Any] = {}
    if differences([memory.title], [*said, request.title or ""]):
        changes["title"] = request.title or headline(request.body)
    derived = not memory.summary or memory.summary in (summary_of(part.text) for part in parts)
    if request.summary or derived or differences(sentences(memory.summary), said):
        changes["summary"] = request.summary or summary_of(request.body) or memory.summary
    generated = not memory.tags or set(memory.tags) <= {
        tag for part in parts[-50:] + parts[:1] for tag in tags_of(part.text)
    }
    if request.tags:
        changes["tags"] = list(dict.fromkeys(memory.tags + request.tags))
    elif generated:
        old = [tag for tag in memory.tags if "title" not in changes or tag not in memory.title.lower()]
        changes["tags"] = list(dict.fromkeys(tags_of(request.body) + old))[:_MOST_TAGS]
    if request.type and not memory.type:
        changes["type"] = request.type
    return changes
