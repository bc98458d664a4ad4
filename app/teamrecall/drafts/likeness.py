"""Whether a proposal says what was proposed or written before. In doubt it does not, and its owner decides."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from teamrecall.language.disagreement import (
    differences,
    is_denial,
    may_be_two_subjects,
    names_swapped,
    speaks_of_change,
)
from teamrecall.language.scripts import fold
from teamrecall.language.terms import terms
from teamrecall.memory.model import digest
from teamrecall.saving.neighbours import Neighbour, Probe
from teamrecall.saving.pair_features import statements_of
from teamrecall.state.drafts import Proposed

_SAME_TERMS = 0.6  # of the terms of both
_ALL_THE_WORDS, _MOST_WORDS, _SAME_MEANING = 0.85, 0.35, 0.85  # shares by IDF, and a cosine
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_WORD = re.compile(r"[a-z0-9_]+|[^\x00-\x7f]+")
# These can reverse what a sentence says, and search drops some of them as stop words.
_TURNING_WORDS = ("before", "after", "instead", "than", "without", "above", "below", "on", "off")
_FEW = 2  # the most edits in a substitution, and the most words in each edit
_DIGEST_LENGTH, _MOST_TERMS = 5, 200


class Digests(NamedTuple):
    """All that is kept of a proposal which is no memory."""

    quote: str
    specifics: str  # its figures, and whether it opens with a denial
    terms: str

    @classmethod
    def of(cls, body: str, quote: str) -> "Digests":
        opening = re.split(r"[.。\n]\s", body, maxsplit=1)[0]
        specifics = repr((sorted(_figures(body)), is_denial(opening)))
        hashed = (digest(term)[:_DIGEST_LENGTH] for term in _in_order(body))
        return cls(digest(fold(quote)), digest(specifics), " ".join(hashed))

    def is_like(self, earlier: Proposed) -> bool:
        ours, theirs = set(self.terms.split()), set(earlier.terms.split())
        share = 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1)
        if _is_a_substitution(self.terms.split(), earlier.terms.split()):
            return False
        if self.quote == earlier.quote:
            return share >= _SAME_TERMS / 2
        return self.specifics == earlier.specifics and share >= _SAME_TERMS


def _in_order(text: str) -> list[str]:
    words = _WORD.findall(fold(text))[:_MOST_TERMS]
    return [term for word in words for term in ([word] if word in _TURNING_WORDS else terms(word))][:_MOST_TERMS]


def _is_a_substitution(ours: list[str], theirs: list[str]) -> bool:
    """The same sentence with a word or two exchanged says something else, however alike the two are."""
    edits = [each for each in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes() if each[0] != "equal"]
    are_small = len(edits) <= _FEW and all(
        max(end - start, stop - begin) <= _FEW for _, start, end, begin, stop in edits
    )
    is_exchanged = any(kind == "replace" for kind, *_ in edits) or (ours != theirs and len(ours) == len(theirs))
    return are_small and is_exchanged and not set(ours).isdisjoint(theirs)


def _figures(text: str) -> set[str]:
    return set(_FIGURE.findall(fold(text)))


def says_it_already(neighbour: Neighbour, probe: Probe) -> bool:
    ours, theirs, match = probe.sentences, statements_of(neighbour), neighbour.by_text
    their_text = " ".join(passage.embedded for passage in neighbour.passages)
    is_near = min(match.cosine, neighbour.overall) >= _SAME_MEANING and match.shared_words >= _MOST_WORDS
    if not (is_near or (match.shared_words >= _ALL_THE_WORDS and len(probe.passages) == 1)):
        return False
    announces = any(map(speaks_of_change, ours)) and not any(map(speaks_of_change, theirs))
    has_new_figures = not _figures(" ".join(ours)) <= _figures(their_text)
    return not (announces or has_new_figures or is_another_matter(ours, theirs))


def is_another_matter(ours: list[str], theirs: list[str]) -> bool:
    """Whether two lists of sentences differ in their subject, such as staging and production, or in a value."""
    has_two_subjects = ours and theirs and may_be_two_subjects(ours[0], theirs[0])
    return bool(has_two_subjects or differences(ours, theirs) or names_swapped(ours, theirs) or varies(ours, theirs))


def varies(ours: list[str], theirs: list[str]) -> bool:
    """Whether a sentence of ours is one of theirs with another word, and is not there itself."""
    known = list(map(_in_order, theirs))
    new = [each for each in map(_in_order, ours) if each not in known]
    return any(_is_a_substitution(one, other) for one in new for other in known)
