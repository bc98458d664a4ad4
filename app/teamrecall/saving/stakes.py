"""The statements of a neighbour that a new text may make untrue.

Some chunk of a project's long documents is near to whatever is saved there. So a document is judged by its statements.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from teamrecall.language.disagreement import speaks_of_change
from teamrecall.language.markdown.blocks import is_bold_label
from teamrecall.language.markdown.statements import Statement, statements_in
from teamrecall.language.models.interfaces import Embedder
from teamrecall.language.models.loading import Models
from teamrecall.language.scripts import weight
from teamrecall.language.sentences import shorten
from teamrecall.language.terms import terms
from teamrecall.recall.features import cosine_by_words
from teamrecall.recall.passage_features import NORMATIVE
from teamrecall.recall.passages import SHORT_NOTE
from teamrecall.saving.neighbours import Neighbour, Probe

_TRIED_OF_EACH, _TRIED_IN_ALL = 4, 20  # statements that are embedded, to judge the documents by
_WORTH_TRYING = 0.1  # the share of the text's words, or of a question's, that such a statement has
_TRIED_OF_A_CANDIDATE = 10
_BLOCKS_READ = 12
_SHORTEST, _LONGEST_EMBEDDED = 12, 300  # weights
_BOLD = re.compile(r"\*\*[^*]{1,40}\*\*")
_FIGURE = re.compile(r"\d")


class Stake(NamedTuple):
    neighbour: Neighbour
    statement: Statement
    features: dict[str, float]  # `scripts/benchmark fit-statements` fits their weights


class _Worded(NamedTuple):
    neighbour: Neighbour
    statement: Statement
    share: float  # of the words of the text, or of a question


def is_document(neighbour: Neighbour) -> bool:
    return neighbour.metadata.size > SHORT_NOTE


@dataclass(frozen=True)
class Stakes:
    probe: Probe
    found: Sequence[Neighbour]  # the nearest first
    embedder: Embedder | None
    models: Models

    def of_documents(self) -> list[Stake]:
        """A few of each."""
        worded = [each for other in filter(is_document, self.found) for each in _by_words(other)[:_TRIED_OF_EACH]]
        worded = sorted((each for each in worded if each.share >= _WORTH_TRYING), key=lambda each: -each.share)
        return self._with_features(worded[:_TRIED_IN_ALL])

    def of(self, neighbour: Neighbour, known: Sequence[Stake]) -> list[Stake]:
        """More, of one that will be shown. A correction in other words may share none with its statement."""
        its = [each for each in known if each.neighbour is neighbour]
        tried = {each.statement.mark for each in its}
        more = [each for each in _by_words(neighbour)[:_TRIED_OF_A_CANDIDATE] if each.statement.mark not in tried]
        return its + self._with_features(more)

    def _with_features(self, worded: Sequence[_Worded]) -> list[Stake]:
        point = "".join(self.probe.sentences[:1]) or self.probe.passages[0].text
        announces = any(map(speaks_of_change, self.probe.sentences))
        stakes = []
        for (neighbour, statement, _), (by_point, by_question) in zip(
            worded, self._cosines(point, worded), strict=True
        ):
            features = {
                "bias": 1.0,
                "point_cosine": by_point,
                "question_cosine": by_question,
                "words_in_chunk": neighbour.by_text.shared_words,
                "rank": math.log1p(next(at for at, each in enumerate(self.found) if each is neighbour)),
                "code": statement.block.kind == "code",
                "both_have_figures": bool(_FIGURE.search(statement.text) and _FIGURE.search(point)),
                "speaks_of_change": announces,
            }
            stakes.append(Stake(neighbour, statement, features))
        return stakes

    def _cosines(self, point: str, worded: Sequence[_Worded]) -> list[tuple[float, float]]:
        """With the text's first sentence, which mostly is its point, and with the nearest of its questions."""
        if not (self.embedder and worded) or any(vector is None for vector in self.probe.vectors):
            return [(cosine_by_words(each.share),) * 2 for each in worded]
        texts = [point, *(f"{each.statement.context} {each.statement.text}".strip() for each in worded)]
        vectors = self.embedder.passages([shorten(text, _LONGEST_EMBEDDED) for text in texts])
        ours = np.array([vectors[0], *(self.probe.vectors[len(self.probe.passages) :] or [vectors[0]])])
        return [(float(row[0]), float(row[1:].max())) for row in self.models.calibrated(vectors[1:] @ ours.T)]


def claims_of(neighbour: Neighbour) -> list[Statement]:
    return [each.statement for each in _by_words(neighbour)]


@lru_cache(16)  # a save asks several times for each of its neighbours
def _by_words(neighbour: Neighbour) -> list[_Worded]:
    """The statements of its matched chunks, those with the most of the probe's words first."""

    def share_in(its_terms: Sequence[str]) -> float:
        held = set(its_terms)
        return max(each.share_in(held) for each in neighbour.wanted)

    blocks = [each for chunk in neighbour.passages for each in chunk.blocks if not each.block.option]
    blocks = [each for each in blocks if each.block.kind not in ("heading", "diagram")]
    blocks.sort(key=lambda each: -share_in(each.terms.split()))
    statements = list(statements_in(each.block for each in blocks[:_BLOCKS_READ]))
    claims = list(filter(_is_a_claim, statements)) or statements
    worded = [_Worded(neighbour, each, share_in(terms(each.text))) for each in claims]
    return sorted(worded, key=lambda each: -each.share)


def _is_a_claim(statement: Statement) -> bool:
    """A label, or a sentence that only introduces a list, says nothing that could be untrue."""
    text = statement.text
    is_run_in_heading = _BOLD.fullmatch(text) and text != statement.block.text and not NORMATIVE.search(text)
    is_a_label = is_bold_label(text) or is_run_in_heading or text.endswith((":", "："))
    return weight(text) >= _SHORTEST and not is_a_label
