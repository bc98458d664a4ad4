"""Weighs the ranking features, and orders the candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from teamrecall.language.models.interfaces import Floats
from teamrecall.recall.candidates import Boost
from teamrecall.recall.features import SYNONYM, Matches, ranking_features
from teamrecall.recall.weights import Weights

_FOUND_BY_MEANING = 0.6  # cosine


@dataclass(frozen=True, eq=False)
class Candidate:
    key: int
    matches: Matches  # of the sub-query that it answers best
    position: int  # among that sub-query's candidates
    signals: dict[str, float]

    @cached_property
    def score(self) -> float:
        return sum(self.signals.values())

    def with_signals(self, **more: float) -> "Candidate":
        return replace(self, signals=self.signals | more)

    @property
    def own_chunks(self) -> slice:
        """Its part of the arrays that are by chunk."""
        return slice(self.matches.starts[self.position], self.matches.ends[self.position])

    @cached_property
    def best_chunks(self) -> list[int]:
        """Their ids, the best first."""
        matches, own = self.matches, self.own_chunks
        order = np.argsort(-chunk_scores(matches.chunk_cosine[own], matches.chunk_coverage[own]), kind="stable")
        ids: list[int] = matches.evidence.chunks[own][order].tolist()
        return ids

    @cached_property
    def identifiers(self) -> set[str]:
        """Those of the query that it holds."""
        subquery, held = self.matches.subquery, self.matches.held[:, self.position]
        return subquery.identifiers.intersection(
            concept.term for concept, is_held in zip(subquery.concepts, held.tolist(), strict=True) if is_held
        )

    @property
    def has_every_word(self) -> bool:
        return bool(self.matches.chunk_presence[self.own_chunks].max() >= SYNONYM - 1e-3)

    @property
    def is_at_home(self) -> bool:
        """In the caller's project."""
        return self.matches.has_home and bool(self.matches.evidence.boosted[0][self.position])

    @property
    def is_in_callers_ticket(self) -> bool:
        in_ticket = self.matches.in_callers_ticket
        return in_ticket is not None and bool(in_ticket[self.position])

    @property
    def lacks_one_word(self) -> bool:
        return int(np.count_nonzero(self.matches.held[:, self.position] == 0)) == 1

    @property
    def found_by(self) -> list[str]:
        matches = self.matches
        ways = ["words"] if matches.held[:, self.position].any() else []
        is_near = matches.chunk_cosine[self.own_chunks].max() > _FOUND_BY_MEANING
        if matches.has_vector[self.position] and (is_near or not ways):
            ways.append("meaning")
        return ways


_WORDS_IN_A_CHUNKS_SCORE = 0.15  # this only picks which chunks are read; `passages` weighs them properly


def chunk_scores(cosine: Floats, coverage: Floats) -> Floats:
    return cosine + np.float32(_WORDS_IN_A_CHUNKS_SCORE) * coverage


def signals_of(matches: Matches, boosts: Sequence[Boost], weights: Weights) -> dict[str, Floats]:
    """Each signal's share of every candidate's score."""
    signals: dict[str, Floats] = {}
    parts = [
        (name.partition("_")[0], weights.ranking.get(name, 0) * values)
        for name, values in ranking_features(matches).items()
    ]
    parts += [(boost.signal, boost.amount * mask) for boost, mask in zip(boosts, matches.evidence.boosted, strict=True)]
    if matches.subquery.pasted:
        parts.append(("pasted", np.full(len(matches.starts), weights.preferences["pasted"])))
    for signal, values in parts:
        signals[signal] = signals[signal] + values if signal in signals else values
    return signals


def rank(all_matches: Sequence[Matches], boosts: Sequence[Boost], weights: Weights, most: int) -> list[Candidate]:
    """The best first. A memory scores as its best sub-query."""
    best: dict[int, Candidate] = {}
    for matches in all_matches:
        signals = signals_of(matches, boosts, weights)
        shares = np.array(list(signals.values()))
        order = np.argsort(-shares.sum(axis=0), kind="stable")[:most]
        keys = matches.evidence.keys[order].tolist()
        for position, key, own in zip(order.tolist(), keys, shares.T[order].tolist(), strict=True):
            named = {name: value for name, value in zip(signals, own, strict=True) if value}
            candidate = Candidate(key, matches, position, named)
            if key not in best or candidate.score > best[key].score:
                best[key] = candidate
    return sorted(best.values(), key=lambda candidate: -candidate.score)
