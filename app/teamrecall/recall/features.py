"""The ranking features: from a search's evidence to named numbers for each candidate.

To add a signal, add a line to `ranking_features` and run `scripts/benchmark fit`. The part of a name before the first
underscore is the signal under which `explain` shows it.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from teamrecall.index.engine.arrays import Ints, Mask
from teamrecall.index.engine.search import BM25_B, BM25_K1, Evidence
from teamrecall.language.models.interfaces import Floats
from teamrecall.recall.query import SubQuery

SYNONYM = 0.9  # of the term itself
UNRELATED_COSINE, _COSINE_OF_ALL_WORDS = 0.5, 0.8
_LENDERS = 2
_LOAN_WHOLE_WITHIN, _LOAN_GONE_AT = 0.03, 0.13  # cosine behind the lenders

Share = TypeVar("Share", float, Floats)


@dataclass(frozen=True)
class Matches:
    """How one sub-query matches its candidates and their chunks."""

    subquery: SubQuery
    evidence: Evidence
    has_home: bool
    starts: Ints  # by candidate: where its chunks begin
    ends: Ints
    chunk_cosine: Floats  # by chunk, as are the next two
    chunk_coverage: Floats  # BM25 over the query's summed IDF: near 1 when its rare words are all there
    chunk_presence: Floats  # the share of the query's IDF that occurs at all
    held: Floats  # by concept and candidate: 1, SYNONYM or 0
    has_vector: Mask  # by candidate, as are the next two
    same_language: Mask
    in_callers_ticket: Mask | None = None
    vector: Floats | None = None  # the sub-query's

    def best(self, by_chunk: Floats) -> Floats:
        return np.asarray(np.maximum.reduceat(by_chunk, self.starts, axis=-1))

    def total(self, by_chunk: Floats) -> Floats:
        return np.asarray(np.add.reduceat(by_chunk, self.starts, axis=-1))


def cosine_by_words(share: Share) -> Share:
    """Stands in for the cosine of a text that has no vector, from the share of the wanted words that it holds."""
    return UNRELATED_COSINE + (_COSINE_OF_ALL_WORDS - UNRELATED_COSINE) * share


def match(subquery: SubQuery, found: Evidence, *, has_home: bool = False) -> Matches:
    starts = np.searchsorted(found.owner, np.arange(len(found.keys)))
    present = np.maximum(found.counts > 0, np.float32(SYNONYM) * (found.synonym_counts > 0))
    presence = share(present, found.chunk_idf)
    embedded = ~np.isnan(found.cosine)
    return Matches(
        subquery=subquery,
        evidence=found,
        has_home=has_home,
        starts=starts,
        ends=np.append(starts[1:], len(found.chunks)),
        chunk_cosine=np.where(embedded, found.cosine, cosine_by_words(presence)),
        chunk_coverage=_coverage(found.counts, found.synonym_counts, found.length, found.chunk_idf),
        chunk_presence=presence,
        held=np.maximum.reduceat(present, starts, axis=-1),
        has_vector=np.logical_or.reduceat(embedded, starts),
        same_language=found.japanese == subquery.japanese,
    )


def ranking_features(matches: Matches) -> dict[str, Floats]:
    """Each is by candidate. They are added, and not their ranks: keywords cannot match across languages, so fusing
    ranks would punish every memory in the other language."""
    found, subquery = matches.evidence, matches.subquery
    counts, synonyms = matches.total(found.counts), matches.total(found.synonym_counts)
    nearest = matches.best(matches.chunk_cosine)
    in_best_chunk = matches.best(matches.chunk_coverage)
    in_whole = _coverage(counts, synonyms, found.size, found.memory_idf)
    identifiers = [row for row, concept in enumerate(subquery.concepts) if concept.term in subquery.identifiers]
    none = np.zeros(len(nearest), np.float32)
    return {
        "meaning_best": nearest,
        "meaning_mean": matches.total(matches.chunk_cosine) / (matches.ends - matches.starts),
        "meaning_translated": (matches.has_vector & ~matches.same_language).astype(np.float32),
        "words_chunk": in_best_chunk,
        "words_whole": in_whole,
        "words_anywhere": share(matches.held, found.chunk_idf),
        "lent": _loan(matches, nearest, (in_best_chunk + in_whole) / 2),
        "identifier": matches.held[identifiers].mean(axis=0) if identifiers else none,
        "length": np.log(matches.ends - matches.starts),
        "near": found.boosted[0].astype(np.float32) if matches.has_home else none,
    }


def share(by_concept: Floats, idf: Floats) -> Floats:
    return np.asarray(np.einsum("i,ij->j", idf, by_concept) / max(float(idf.sum()), 1e-9))


def _coverage(counts: Floats, synonyms: Floats, length: Floats, idf: Floats) -> Floats:
    def saturated(times: Floats) -> Floats:
        return np.asarray(times * (BM25_K1 + 1) / (times + BM25_K1 * (1 - BM25_B + BM25_B * length)))

    return share(np.maximum(saturated(counts), SYNONYM * saturated(counts + synonyms)), idf)


def _loan(matches: Matches, nearest: Floats, coverage: Floats) -> Floats:
    """Keywords cannot match across languages, so such a memory borrows the keyword score of the closest memories in
    the query's language. The further it is behind them in meaning, the less it gets."""
    same = matches.same_language
    if not same.any():
        return np.zeros(len(same), np.float32)
    lenders = np.flatnonzero(same)[np.argsort(-nearest[same])[:_LENDERS]]
    behind = nearest[lenders].mean() - nearest
    loan = coverage[lenders].mean() * np.interp(behind, (_LOAN_WHOLE_WITHIN, _LOAN_GONE_AT), (1, 0))
    return np.where(same | ~matches.has_vector, 0, np.maximum(loan - coverage, 0))
