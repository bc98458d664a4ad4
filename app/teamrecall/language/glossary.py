"""Words that mean the same: the shipped glossary, and the team's own `_glossary.txt`."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from teamrecall.errors import Invalid
from teamrecall.language.decoding import decode
from teamrecall.language.terms import terms

log = logging.getLogger(__name__)
TEAM_FILE = "_glossary.txt"
_SEPARATOR = re.compile(r"[,，、;\t=：→|]|(?<!:):(?![:/])| / |->")
_LONGEST_PHRASE = 5
_MOST_SYNONYMS = 12

Phrase = tuple[str, ...]
Glossary = dict[Phrase, list[Phrase]]


class Concept(NamedTuple):
    """A term of the query, and the phrases that say the same."""

    term: str
    synonyms: tuple[Phrase, ...] = ()


def _read(text: str, known: Glossary) -> Glossary:
    glossary = dict(known)
    for line in text.splitlines():
        if not line.lstrip().startswith("#"):
            group = [phrase for entry in _SEPARATOR.split(line) if (phrase := tuple(terms(entry)))]
            for phrase in group:
                others = [other for other in group if other != phrase] + glossary.get(phrase, [])
                glossary[phrase] = list(dict.fromkeys(others))
    return glossary


@cache
def _shipped() -> Glossary:
    return _read(Path(__file__).with_name("glossary.txt").read_text(encoding="utf-8"), {})


@lru_cache(4)
def _with_team_file(file: Path, _version: tuple[int, int]) -> Glossary:
    try:
        return _read(decode(file.read_bytes()).text, _shipped())
    except (OSError, Invalid) as error:
        log.warning("%s is left out: %s", TEAM_FILE, error)
        return _shipped()


def glossary_of(store: Path) -> Glossary:
    try:
        facts = (store / TEAM_FILE).stat()
    except OSError:
        return _shipped()
    return _with_team_file(store / TEAM_FILE, (facts.st_mtime_ns, facts.st_size))


def _phrases(words: Sequence[str], glossary: Glossary) -> Iterator[Phrase]:
    """The terms, joined wherever they make a phrase of the glossary."""
    start = 0
    while start < len(words):
        longer = (tuple(words[start : start + size]) for size in range(_LONGEST_PHRASE, 1, -1))
        phrase = next((phrase for phrase in longer if phrase in glossary), (words[start],))
        yield phrase
        start += len(phrase)


def concepts(asked: Sequence[str], glossary: Glossary) -> list[Concept]:
    """Each term once, with the synonyms of the phrase that it is part of."""
    found: dict[str, Concept] = {}
    for phrase in _phrases(asked, glossary):
        for term in phrase:
            synonyms = tuple(other for other in glossary.get(phrase, ()) if term not in other)
            found.setdefault(term, Concept(term, synonyms[:_MOST_SYNONYMS]))
    return list(found.values())


def topic_of(text: str) -> list[str]:
    """The text's terms, each group of synonyms under one name, so that two wordings or languages compare."""
    return list(dict.fromkeys(" ".join(min([p, *_shipped().get(p, ())])) for p in _phrases(terms(text), _shipped())))


@lru_cache(20_000)
def is_everyday_term(word: str) -> bool:
    return tuple(terms(word)) in _shipped()
