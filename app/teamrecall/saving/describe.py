"""Writes a title, summary and tags from a text's own words, and keeps them true when it grows."""

import re
import unicodedata
from collections import Counter
from itertools import islice
from typing import Any

from teamrecall.fields import MOST_PATHS
from teamrecall.language.disagreement import differences
from teamrecall.language.glossary import is_everyday_term
from teamrecall.language.markdown.about import headline, opening_blocks, summary_of
from teamrecall.language.markdown.blocks import statements
from teamrecall.language.scripts import fold
from teamrecall.language.sentences import sentences
from teamrecall.language.terms import STOP_WORDS
from teamrecall.memory.header import flatten
from teamrecall.memory.model import EARLIER_WORDING, MOST_QUESTIONS, Memory
from teamrecall.memory.place import SHARED
from teamrecall.memory.sections import Section, sections
from teamrecall.saving.shapes import SaveRequest

_NEW_TAGS, _MOST_TAGS = 5, 12
_MOST_LISTED = 100  # paths or tags, the latest; or else appends would fill the frontmatter
_SECTIONS_COMPARED = 12
_MOST_EARLIER_WORDINGS = 10
_KEYWORD = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[._-][A-Za-z0-9]+)*\+*|[ァ-ヺー]{3,}|[一-鿿]{2,6}")


def tags_of(text: str) -> list[str]:
    """The most frequent words, with names and software terms first."""
    opening = opening_blocks(text)
    prose = " ".join(block.plain for block in opening if block.kind not in ("code", "diagram"))[:6000]
    prose = prose or " ".join(block.plain for block in opening)[:600]
    worth: Counter[str] = Counter()
    for word in _KEYWORD.findall(unicodedata.normalize("NFKC", re.sub(r"\[REDACTED \w+\]", "", prose))):
        if word.lower() not in STOP_WORDS and 1 < len(word) <= 40:
            is_name = not word.isascii() or not word[1:].islower() or not word.isalpha()
            worth[word.lower()] += 1 + is_name + 2 * is_everyday_term(word)
    telling = [word for word, score in worth.most_common(_NEW_TAGS) if score > 1]
    return telling or sorted(worth, key=len, reverse=True)[:2]


def first_and_latest(parts: list[Section]) -> list[Section]:
    """The sections that a derived summary or tag may come from."""
    return parts[:1] + parts[-_SECTIONS_COMPARED:]


def after_append(memory: Memory, request: SaveRequest, author: str, *, is_latest: bool) -> dict[str, Any]:
    """What people wrote stands unless the new text contradicts it; what was derived follows the new text."""
    recent = first_and_latest(sections(memory.body))
    keys = _wording_after(memory, request, author, recent) if is_latest else {}
    if request.tags:
        keys["tags"] = list(dict.fromkeys(memory.tags + request.tags))[-_MOST_LISTED:]
    elif _are_derived(memory.tags, recent):
        old = [tag for tag in memory.tags if "title" not in keys or tag not in memory.title.lower()]
        keys["tags"] = list(dict.fromkeys(tags_of(request.body) + old))[:_MOST_TAGS]
    if request.type and not memory.type:
        keys["type"] = request.type
    if request.questions:
        keys["questions"] = list(dict.fromkeys(request.questions + memory.ties.questions))[:MOST_QUESTIONS]
    if request.paths:
        keys["paths"] = list(dict.fromkeys(request.paths + flatten(memory.other_keys.get("paths"))))[:_MOST_LISTED]
    if request.pinned:
        keys["pinned"] = True
    if request.applies_to:
        keys["applies_to"] = list(dict.fromkeys(memory.ties.applies_to + request.applies_to))
    if request.commit and is_latest:
        keys["commit"] = request.commit
    if request.fingerprints and is_latest:
        earlier = {path: its for path, its in memory.ties.fingerprints.items() if path not in request.fingerprints}
        keys["fingerprints"] = dict(islice((request.fingerprints | earlier).items(), MOST_PATHS))
    return keys


def _are_derived(tags: list[str], parts: list[Section]) -> bool:
    unexplained = set(tags)
    for part in reversed(parts):
        if unexplained:
            unexplained.difference_update(tags_of(part.text))
    return not unexplained


def _wording_after(memory: Memory, request: SaveRequest, author: str, parts: list[Section]) -> dict[str, Any]:
    """A written title or summary that gives way is kept in the frontmatter."""
    said = statements(request.body[:6000])
    keys: dict[str, Any] = {}
    replaced = []
    if differences([memory.title], [*said, request.title or ""]):
        keys["title"] = request.title or headline(request.body)
        if memory.title not in (headline(part.text) for part in parts):
            replaced.append(memory.title)
    is_written = bool(memory.summary) and memory.summary not in (summary_of(part.text) for part in parts)
    if request.summary:
        gives_way = fold(author) == memory.place.keys.owner != SHARED
    else:
        gives_way = bool(differences(sentences(memory.summary), said))
    if gives_way or not is_written:
        keys["summary"] = request.summary or summary_of(request.body) or memory.summary
        if is_written and keys["summary"] != memory.summary:
            replaced.append(memory.summary)
    if replaced:
        keys[EARLIER_WORDING] = (flatten(memory.other_keys.get(EARLIER_WORDING)) + replaced)[-_MOST_EARLIER_WORDINGS:]
    return keys


def section_title(memory: Memory, request: SaveRequest, keys: dict[str, Any]) -> str:
    """The request's title and summary, where they do not become the memory's."""
    title = request.title if request.title != memory.title else None
    summary = request.summary if request.summary != keys.get("summary", memory.summary) else None
    return ": ".join(filter(None, [title, summary]))
