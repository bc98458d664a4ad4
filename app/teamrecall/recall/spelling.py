"""Mends a slip of one letter in a short query, where no memory has the word as it was typed."""

import re
from collections.abc import Callable, Iterable
from string import ascii_lowercase

from teamrecall.language.terms import terms

_MOST_TERMS = 3  # a longer query finds its memory by its other words
_LONG_WORD = re.compile(r"(?<![\w./-])[A-Za-z][a-z]{6,24}(?![\w/-]|\.\w)")  # a shorter one is near too many others


def _one_slip_away(word: str) -> set[str]:
    """With one letter left out, added, replaced or swapped with the next. People rarely miss the first."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    return {
        *(start + end[1:] for start, end in cuts),
        *(start + end[1:2] + end[:1] + end[2:] for start, end in cuts),
        *(start + letter + rest for start, end in cuts for rest in (end, end[1:]) for letter in ascii_lowercase),
    }


def respellings(query: str, idfs: Callable[[Iterable[str]], dict[str, float]]) -> dict[str, str]:
    """By each word that the store lacks, the commonest that it has within one slip."""
    words = {word: term for word in _LONG_WORD.findall(query) for term in terms(word)}
    if not words or len(terms(query)) > _MOST_TERMS:
        return {}
    known, found = idfs(words.values()), {}
    for word in (word for word, term in words.items() if term not in known):
        spellings = {term: each for each in sorted(_one_slip_away(word.lower())) for term in terms(each)}
        if held := idfs(spellings):
            found[word] = spellings[min(held, key=lambda term: (held[term], term))]
    return found
