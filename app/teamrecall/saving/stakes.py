"""Finds the statement of a neighbour that a new text is about. In a long document, its chunk says too much else."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from teamrecall.language.markdown.blocks import is_bold_label
from teamrecall.language.markdown.statements import Statement, statements_in
from teamrecall.language.models.interfaces import Embedder, Floats
from teamrecall.language.models.loading import Models
from teamrecall.language.scripts import weight
from teamrecall.language.sentences import shorten
from teamrecall.language.terms import terms
from teamrecall.saving.neighbours import Match, Neighbour, Probe

_TRIED_OF_EACH, _TRIED_IN_ALL = 2, 8  # statements, to judge the neighbours by
_WORTH_TRYING = 0.15  # the share of the text's words, or of a question's, that such a statement has
_TRIED_OF_A_CANDIDATE = 8
_BLOCKS_READ = 12
_SHORTEST, _LONGEST_EMBEDDED = 12, 300  # weights


class _Tried(NamedTuple):
    statement: Statement
    by_text: Match
    by_question: Match


def with_nearest_statements(
    probe: Probe, found: Sequence[Neighbour], embedder: Embedder | None, models: Models
) -> list[Neighbour]:
    """Each is as near as its nearest statement, where that is nearer than its chunk. A short note is left as it is."""
    worthwhile = [
        (number, tried)
        for number, neighbour in enumerate(found)
        if neighbour.metadata.size > 2 * _LONGEST_EMBEDDED
        for tried in _by_words(probe, neighbour)[:_TRIED_OF_EACH]
        if _shared(tried) >= _WORTH_TRYING
    ]
    worthwhile = sorted(worthwhile, key=lambda each: -_shared(each[1]))[:_TRIED_IN_ALL]
    nearer = list(found)
    with_cosines = _with_cosines(probe, [tried for _, tried in worthwhile], embedder, models)
    for (number, _), tried in zip(worthwhile, with_cosines, strict=True):
        neighbour = nearer[number]
        nearer[number] = replace(
            neighbour,
            by_text=_nearer(neighbour.by_text, tried.by_text),
            by_question=_nearer(neighbour.by_question, tried.by_question),
        )
    return nearer


def statement_at_stake(
    probe: Probe, neighbour: Neighbour, embedder: Embedder | None, models: Models
) -> Statement | None:
    tried = _by_words(probe, neighbour)[:_TRIED_OF_A_CANDIDATE]
    if len(tried) > 1:
        tried = _with_cosines(probe, tried, embedder, models)
    best = max(tried, key=lambda each: each.by_text.closeness + each.by_question.closeness, default=None)
    return best.statement if best else None


def _nearer(chunk: Match, statement: Match) -> Match:
    return chunk._replace(cosine=max(chunk.cosine, statement.cosine))


def _shared(tried: _Tried) -> float:
    return max(tried.by_text.shared_words, tried.by_question.shared_words)


def _by_words(probe: Probe, neighbour: Neighbour) -> list[_Tried]:
    """The statements of its matched chunks, those with the most of the probe's words first."""
    of_text, of_questions = neighbour.wanted[: len(probe.passages)], neighbour.wanted[len(probe.passages) :]

    def shares(its_terms: Sequence[str]) -> list[float]:
        held = set(its_terms)
        return [max((each.share_in(held) for each in group), default=0) for group in (of_text, of_questions)]

    blocks = [each for chunk in neighbour.passages for each in chunk.blocks if not each.block.option]
    blocks = [each for each in blocks if each.block.kind not in ("heading", "diagram")]
    blocks.sort(key=lambda each: -max(shares(each.terms.split())))
    tried = [
        _Tried(statement, *(Match(0, share, 0) for share in shares(terms(statement.text))))
        for statement in _claims(list(statements_in(each.block for each in blocks[:_BLOCKS_READ])))
    ]
    return sorted(tried, key=lambda each: -_shared(each))


def _claims(statements: list[Statement]) -> Iterator[Statement]:
    """A label, or a sentence that only introduces a list, says nothing that could be untrue."""
    claims = [
        each
        for each in statements
        if weight(each.text) >= _SHORTEST and not is_bold_label(each.text) and not each.text.endswith((":", "："))
    ]
    yield from claims or statements


def _with_cosines(probe: Probe, tried: list[_Tried], embedder: Embedder | None, models: Models) -> list[_Tried]:
    if not (embedder and tried) or any(vector is None for vector in probe.vectors):
        return tried
    # A note opens with its point, and goes on with reasons that the old statement lacks.
    point = probe.sentences[:1] if len(probe.sentences) > 1 else []
    texts = [*point, *(f"{each.statement.context} {each.statement.text}".strip() for each in tried)]
    vectors = embedder.passages([shorten(text, _LONGEST_EMBEDDED) for text in texts])
    ours: Floats = np.array([*vectors[: len(point)], *probe.vectors])
    cosines = models.calibrated(vectors[len(point) :] @ ours.T)
    split = len(point) + len(probe.passages)
    return [
        _Tried(
            each.statement,
            each.by_text._replace(cosine=float(row[:split].max())),
            each.by_question._replace(cosine=float(row[split:].max(initial=0))),
        )
        for each, row in zip(tried, cosines, strict=True)
    ]
