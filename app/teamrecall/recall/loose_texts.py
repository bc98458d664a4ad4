"""Recall's own scoring, for texts that are not in the index, such as a notebook's knowledge."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from teamrecall.index.engine.search import Evidence, idf
from teamrecall.language.glossary import Glossary
from teamrecall.language.models.interfaces import Floats
from teamrecall.language.models.loading import Models
from teamrecall.language.scripts import is_japanese
from teamrecall.language.terms import terms
from teamrecall.recall.features import match
from teamrecall.recall.query import subqueries
from teamrecall.recall.score import rank
from teamrecall.recall.weights import shipped

_MOST_VECTORS_HELD = 5000
_MOST_EMBEDDED_AT_ONCE = 200  # the best by words; the others get their vectors in later calls


@dataclass
class TextRanker:
    models: Models
    glossary: Callable[[], Glossary]
    _vectors: dict[str, Floats] = field(default_factory=dict)

    def __call__(self, query: str, texts: Sequence[str]) -> list[int]:
        """Positions, the best first."""
        asked = subqueries(query[:130], self.glossary(), lambda _: {})
        if not asked or not texts:
            return list(range(len(texts)))
        subquery, held, positions = asked[0], [Counter(terms(text)) for text in texts], np.arange(len(texts))
        counts = np.array([[n[concept.term] for n in held] for concept in subquery.concepts], np.float32)
        synonyms = np.array(
            [
                [sum(min(n[term] for term in phrase) for phrase in concept.synonyms) for n in held]
                for concept in subquery.concepts
            ],
            np.float32,
        )
        idfs = np.array([idf(int(np.count_nonzero(row)), len(texts)) for row in counts + synonyms], np.float32)
        lengths = np.array([n.total() + 1 for n in held], np.float32)
        lengths /= lengths.mean()
        cosines = self._cosines(subquery.text, texts, np.argsort(-idfs @ (counts + synonyms > 0)).tolist())
        evidence = Evidence(
            searched=len(texts),
            searched_chunks=len(texts),
            keys=positions,
            japanese=np.array(list(map(is_japanese, texts))),
            boosted=[],
            size=lengths,
            chunks=positions,
            owner=positions,
            length=lengths,
            cosine=self.models.calibrated(cosines),
            counts=counts,
            synonym_counts=synonyms,
            chunk_idf=idfs,
            memory_idf=idfs,
            is_known=np.count_nonzero(counts, axis=1) > 0,
            background=np.zeros(0, np.float32),
        )
        return [candidate.key for candidate in rank([match(subquery, evidence)], [], shipped(), len(texts))]

    def _cosines(self, query: str, texts: Sequence[str], order: list[int]) -> Floats:
        if not (embedder := self.models.embedder):
            return np.full(len(texts), np.nan, np.float32)
        vectors = self._vectors = self._vectors if len(self._vectors) < _MOST_VECTORS_HELD else {}
        if new := [texts[position] for position in order if texts[position] not in vectors][:_MOST_EMBEDDED_AT_ONCE]:
            vectors.update(zip(new, embedder.passages(new, bulk=True), strict=True))
        asked = embedder.query(query)
        return np.array([vectors[text] @ asked if text in vectors else np.nan for text in texts], np.float32)
