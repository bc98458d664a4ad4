"""Looks for memories that are like a new text, by its words, its meaning and the questions that it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from teamrecall.index.chunks import Chunk, chunks_of
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.engine.search import Evidence
from teamrecall.index.view import View
from teamrecall.language.glossary import Concept, Glossary, concepts
from teamrecall.language.markdown.blocks import statements
from teamrecall.language.models.interfaces import Embedder, Floats
from teamrecall.language.models.loading import Models
from teamrecall.language.paths import cited_paths
from teamrecall.language.terms import terms, tickets
from teamrecall.memory.model import Metadata
from teamrecall.recall.features import UNRELATED_COSINE, cosine_by_words
from teamrecall.recall.freshness import current

_OPENING = 6000  # characters
_PROBED_CHUNKS = 3
_PROBED_TERMS = 24
_LOOKED_AT = 8
_WORDS_IN_CLOSENESS, _PREFERENCE_IN_CLOSENESS = 0.2, 0.15  # this only picks which memories are looked at


@dataclass
class Probe:
    """The opening of the new text, ready to be searched with."""

    passages: list[Chunk]
    questions: list[str]
    vectors: list[Floats | None]  # of the passages, and then of the questions
    sentences: list[str]
    tickets: set[str]
    paths: list[str]

    @classmethod
    def of(
        cls, title: str, body: str, embedder: Embedder | None, questions: Sequence[str] = (), paths: Sequence[str] = ()
    ) -> "Probe":
        text = body[:_OPENING]
        opening = list(islice(chunks_of(text, title), _PROBED_CHUNKS)) or [Chunk(body[:600], "")]
        texts = [*(passage.embedded for passage in opening), *questions]
        vectors: list[Floats | None] = list(embedder.passages(texts)) if embedder else [None] * len(texts)
        return cls(opening, list(questions), vectors, statements(text), tickets(texts[0]), [*paths, *cited_paths(text)])


class Match(NamedTuple):
    """A memory's best chunk for one passage or question."""

    cosine: float
    shared_words: float  # by IDF
    chunk: int
    has_vector: bool = False
    wordiest: int = 0  # its chunk with the most of the words

    @property
    def closeness(self) -> float:
        return self.cosine + _WORDS_IN_CLOSENESS * self.shared_words


_NO_MATCH = Match(UNRELATED_COSINE, 0, 0)


class Wanted(NamedTuple):
    """The words of one passage or question."""

    concepts: Sequence[Concept]
    weights: list[float]  # they add up to 1

    def share_in(self, held: set[str]) -> float:
        return sum(
            weight
            for concept, weight in zip(self.concepts, self.weights, strict=True)
            if concept.term in held or any(map(held.issuperset, concept.synonyms))
        )


@dataclass(eq=False)
class Neighbour:
    metadata: Metadata
    by_text: Match
    by_question: Match
    overall: float  # its mean cosine with all of the probe's passages
    passages: list[Chunk]  # those that matched, the best first
    wanted: list[Wanted]  # of the probe's passages, and then of its questions


@lru_cache(64)  # a save searches up to three times with each text
def _terms_of(text: str) -> list[str]:
    return [term for term in terms(text) if not term.isdigit()]


def _weights(evidence: Evidence) -> Floats:
    """The root keeps one unseen word from outweighing several shared ones."""
    weights: Floats = np.sqrt(evidence.chunk_idf + 1)
    return weights / max(float(weights.sum()), 1e-9)


def _matches(evidence: Evidence, models: Models) -> dict[int, Match]:
    shared = _weights(evidence) @ (evidence.counts + evidence.synonym_counts > 0)
    has_vector = ~np.isnan(evidence.cosine)
    cosine = np.where(has_vector, models.calibrated(evidence.cosine), cosine_by_words(shared))
    orders = np.argsort(-(cosine + _WORDS_IN_CLOSENESS * shared)), np.argsort(-shared)
    best, wordiest = (order[np.unique(evidence.owner[order], return_index=True)[1]] for order in orders)
    columns = [column[best].tolist() for column in (cosine, shared, evidence.chunks, has_vector)]
    matches = map(Match, *columns, evidence.chunks[wordiest].tolist())
    return dict(zip(evidence.keys[evidence.owner[best]].tolist(), matches, strict=True))


def neighbours(
    view: View,
    probe: Probe,
    scope: Scope,
    models: Models,
    glossary: Glossary,
    now: datetime,
    preferred: Sequence[Scope] = (),
) -> list[Neighbour]:
    """Current memories, the nearest first. Those of each preferred scope count as somewhat nearer."""
    found: list[dict[int, Match]] = []
    closeness: dict[int, float] = {}
    wanted = []
    texts = [*(passage.embedded for passage in probe.passages), *probe.questions]
    for text, vector in zip(texts, probe.vectors, strict=True):
        asked = concepts(_terms_of(text), glossary)[:_PROBED_TERMS]
        evidence = view.search(scope, asked, vector, preferred)
        found.append(_matches(evidence, models))
        wanted.append(Wanted(asked, _weights(evidence).tolist()))
        preferences = sum(evidence.boosted, np.zeros(len(evidence.keys)))
        for key, times in zip(evidence.keys.tolist(), preferences.tolist(), strict=True):
            closeness[key] = max(closeness.get(key, 0), found[-1][key].closeness + _PREFERENCE_IN_CLOSENESS * times)
    ranked = sorted(closeness, key=lambda key: -closeness[key])[:_LOOKED_AT]
    memories = view.with_keys(ranked)
    live = {memory.id for memory in current(view, list(memories.values()), now)}
    matched = [each[key] for each in found for key in ranked if key in each]
    chunks = view.chunks(chunk for match in matched for chunk in (match.chunk, match.wordiest))
    result = []
    for key in ranked:
        if key in memories and memories[key].id in live:
            matches = [each.get(key, _NO_MATCH) for each in found]
            by_text, by_question = matches[: len(probe.passages)], matches[len(probe.passages) :]
            matches.sort(key=lambda match: -match.closeness)
            best_first = dict.fromkeys([*(match.chunk for match in matches), *(match.wordiest for match in matches)])
            passages = [chunks[each] for each in best_first if each in chunks and chunks[each].blocks]
            result.append(
                Neighbour(
                    memories[key],
                    by_text=max(by_text, key=lambda match: match.closeness),
                    by_question=max(by_question, key=lambda match: match.closeness, default=_NO_MATCH),
                    overall=sum(match.cosine for match in by_text) / len(by_text),
                    passages=passages or view.last_chunks(memories[key], 1),
                    wanted=wanted,
                )
            )
    return result
