"""Scheduler evidence into scores. Scores are added, not ranks: words cannot match across languages, and
rank fusion would punish every memory in the other language for that. docs/ranking.md gives the reasons.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teamrecall.index.engine.search import Evidence
from teamrecall.language.models.interfaces import Floats
from teamrecall.recall.query import SubQuery

COVERAGE = 0.10
PRESENCE = 0.08
BREADTH = 0.4  # the share of a memory's meaning that is the mean of all its chunks, rather than its best
SYNONYM = 0.9
IDENTIFIER = 0.04
PASTED = -0.03
RERANKER = 0.01  # a logit
_K1, _B = 1.2, 0.75
_LENDERS = 2

SURE = 0.04  # a fit between 0 and this is weak
UNASKED = 0.06  # a hook interrupts, and so needs this much
_FLOOR = 0.47
_FIT_OF_A_LOGIT = 0.015
_USUAL_LOGIT = -3.0  # of a doubtful hit; stands in where the reranker has not run


@dataclass
class Candidate:
    key: int
    subquery: SubQuery
    signals: dict[str, float]
    chunks: list[int]  # the best two
    idfs: dict[str, float]
    found_by: list[str]
    named: set[str]  # the query's identifiers that it holds
    fit_unread: float  # before the reranker
    has_every_word: bool
    logit: float | None = None

    @property
    def score(self) -> float:
        return sum(self.signals.values())

    @property
    def fit(self) -> float:
        """Whether it answers at all, as against how it ranks. Below 0 it does not."""
        return self.fit_unread + (0 if self.logit is None else _FIT_OF_A_LOGIT * (self.logit - _USUAL_LOGIT))


def _coverage(counts: Floats, synonyms: Floats, length: Floats, idf: Floats) -> Floats:
    """BM25 over the query's summed IDF: near 1 when its rare words are all there, whatever the query."""

    def saturated(times: Floats) -> Floats:
        return np.asarray(times * (_K1 + 1) / (times + _K1 * (1 - _B + _B * length)))

    return _share(np.maximum(saturated(counts), SYNONYM * saturated(counts + synonyms)), idf)


def _share(by_concept: Floats, idf: Floats) -> Floats:
    return np.asarray(np.einsum("i,ij->j", idf, by_concept) / max(float(idf.sum()), 1e-9))


def _chance(searched: int, presence: Floats) -> Floats:
    """The best of many unrelated memories looks better than the best of a few.

    A small store gets that benefit of the doubt only for memories that share some of the query's words.
    """
    fewest = 30 * 12 ** (1 - np.minimum(presence / 0.15, 1))
    return np.asarray(0.03 * np.log(np.clip(searched, fewest, 5000)))


def fuse(
    subquery: SubQuery, found: Evidence, cosine: Floats, boosts: Sequence[tuple[str, float]], most: int
) -> list[Candidate]:
    """The best candidates first. `boosts` names and weighs each of the evidence's boosted masks."""
    if not len(found.keys):
        return []
    starts = np.searchsorted(found.owner, np.arange(len(found.keys)))
    ends = np.append(starts[1:], len(found.chunks))

    def best(by_chunk: Floats) -> Floats:
        return np.asarray(np.maximum.reduceat(by_chunk, starts, axis=-1))

    def total(by_chunk: Floats) -> Floats:
        return np.asarray(np.add.reduceat(by_chunk, starts, axis=-1))

    present = np.maximum(found.counts > 0, np.float32(SYNONYM) * (found.synonym_counts > 0))
    chunk_presence, held = _share(present, found.chunk_idf), best(present)
    chunk_coverage = _coverage(found.counts, found.synonym_counts, found.length, found.chunk_idf)
    whole_coverage = _coverage(total(found.counts), total(found.synonym_counts), found.size, found.memory_idf)
    words = COVERAGE * (best(chunk_coverage) + whole_coverage) / 2 + PRESENCE * best(chunk_presence) ** 2

    # A chunk without a vector is taken to be about as near as its words suggest.
    embedded = ~np.isnan(cosine)
    cosine = np.where(embedded, cosine, 0.5 + 0.3 * chunk_presence)
    nearest, has_vector = best(cosine), total(embedded.astype(np.float32)) > 0
    signals = {"meaning": (1 - BREADTH) * nearest + BREADTH * total(cosine) / (ends - starts), "words": words}

    # A memory in the other language borrows what words earned the nearest memories in the query's own.
    same = found.japanese == subquery.japanese
    if same.any() and not same.all():
        lenders = np.flatnonzero(same)[np.argsort(-nearest[same])[:_LENDERS]]
        behind = nearest[lenders].mean() - nearest  # the loan fades for one that is much further off than they are
        loan = words[lenders].mean() * np.clip(1.3 - behind / 0.1, 0, 1)
        signals["lent"] = np.where(same | ~has_vector, 0, np.maximum(loan - words, 0))
    names = [row for row, concept in enumerate(subquery.concepts) if concept.term in subquery.identifiers]
    if names:
        signals["identifier"] = IDENTIFIER * held[names].mean(axis=0)
    boost = np.zeros(len(found.keys))
    for (name, amount), mask in zip(boosts, found.boosted, strict=True):
        signals[name] = signals.get(name, 0) + amount * mask
        boost += amount * mask
    if subquery.pasted:
        signals["pasted"] = np.full(len(found.keys), PASTED)

    # The embedder puts any two Japanese texts closer together, and a translation further off, than two English ones.
    language = np.where(same, -0.08 * subquery.japanese, 0.04) * has_vector
    # A small store lacks most words, so there a missing word says less than its IDF would have it.
    weights = found.chunk_idf + np.float32(max(0, np.log(200 / found.searched_chunks)))
    presence = _share(held, weights * np.array(subquery.emphasis, np.float32))
    fit = nearest + 0.25 * presence + language + boost / 2 + _FIT_OF_A_LOGIT * _USUAL_LOGIT
    fit += 2 * PASTED * subquery.pasted - _chance(found.searched, presence) - _FLOOR

    idfs = dict(zip((concept.term for concept in subquery.concepts), found.chunk_idf.tolist(), strict=True))
    shares = {name: values.tolist() for name, values in signals.items()}
    ranked_chunks = found.chunks[np.lexsort((-(cosine + 0.15 * chunk_coverage), found.owner))].tolist()
    holds = {subquery.concepts[row].term: held[row].tolist() for row in names}
    by_words, by_meaning = presence > 0, has_vector & ((nearest > 0.6) | (presence == 0))
    every_word = best(chunk_presence) >= SYNONYM - 1e-3
    order = np.argsort(-sum(signals.values(), np.zeros(len(starts))), kind="stable")[:most]
    columns = (found.keys, starts, np.minimum(starts + 2, ends), by_words, by_meaning, fit, every_word)
    return [
        Candidate(
            key=key,
            subquery=subquery,
            signals={name: values[i] for name, values in shares.items() if values[i]},
            chunks=ranked_chunks[start:end],
            idfs=idfs,
            found_by=[way for way, found_so in (("words", worded), ("meaning", meant)) if found_so],
            named={term for term, values in holds.items() if values[i]},
            fit_unread=fit_unread,
            has_every_word=has_every_word,
        )
        for i, key, start, end, worded, meant, fit_unread, has_every_word in zip(
            order.tolist(), *(column[order].tolist() for column in columns), strict=True
        )
    ]
