"""Whether the store knows the query's topic, and whether the best memory answers. Logistic regressions decide.

One floor on the cosine cannot do it: unrelated texts score from 0.5 to 0.75, and a store always has a nearest memory.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teamrecall.index.engine.search import idf
from teamrecall.recall.score import Candidate
from teamrecall.recall.shortlist import SHORTLIST, Entry
from teamrecall.recall.weights import Weights, log_odds, weighted_sum

_LARGEST_FITTED_STORE = 4000  # memories; a larger one counts as this
_SMALLEST_FITTED_STORE = 8
_USUAL_COSINE, _USUAL_CHUNKS = 0.52, 5  # what the background is taken to be, until a store has a few chunks
_COSINE_OF_A_TRANSLATION = 0.7
_LONGEST_LEAD = 0.2
READ_FOR_TOPIC = 2  # entries that the reranker reads where the topic is in doubt
_JUDGED = 3  # entries
_PREFERENCES = ("near", "date", "reranker", "outdated", "feedback")  # signals that say nothing about the text


@dataclass(frozen=True)
class Assessment:
    """In log-odds."""

    on_topic: float  # that the store holds anything on the matter
    answers: dict[str, float]  # by memory id

    @property
    def best(self) -> float:
        return max(self.answers.values(), default=-math.inf)


def confidence_features(candidate: Candidate, others: Sequence[Candidate]) -> dict[str, float]:
    """`others` are the rest of the candidates, the best first."""
    matches, position, own = candidate.matches, candidate.position, candidate.own_chunks
    subquery, found = matches.subquery, matches.evidence
    terms = [concept.term for concept in subquery.concepts]
    # IDF as a share of the highest possible, so that it means the same in any store.
    rareness = found.chunk_idf / idf(0, max(found.searched_chunks, 1))
    is_name = np.array([term in subquery.names for term in terms])
    held = matches.held[:, position]
    unknown = ~found.is_known
    same_language = float(matches.same_language[position])
    size = math.log(min(max(found.searched, _SMALLEST_FITTED_STORE), _LARGEST_FITTED_STORE) / 100)
    background = (found.background.sum() + _USUAL_COSINE * _USUAL_CHUNKS) / (len(found.background) + _USUAL_CHUNKS)
    cosine = float(matches.chunk_cosine[own].max())
    unknown_share = float(rareness @ unknown / rareness.sum())
    in_chunk = float(matches.chunk_presence[own].max())
    in_memory = float(rareness @ held / rareness.sum())
    is_name_unknown, is_name_missing = float((is_name & unknown).any()), float((is_name & (held == 0)).any())
    both_japanese = same_language * subquery.japanese
    lead_over_tenth = _lead(candidate, others[: SHORTLIST - 1][-1:])
    features = {
        "bias": 1.0,
        "cosine": cosine,
        "cosine_of_whole": float(matches.chunk_cosine[own].mean()),
        "cosine_of_background": float(background),
        "lead_over_second": _lead(candidate, others[:1]),
        "lead_over_tenth": lead_over_tenth,
        "words_in_chunk": in_chunk,
        "words_in_memory": in_memory,
        "words_in_small_store": in_chunk * max(-size, 0),
        "rare_words_matched": math.log1p(float(rareness @ held)),
        "words_unknown": unknown_share * same_language,
        "words_unknown_in_large_store": unknown_share * same_language * max(size, 0),
        "name_unknown": is_name_unknown,
        "name_missing": is_name_missing,
        "name_matched": float((is_name * held * rareness).max()),
        "other_language": 1 - same_language,
        "other_language_cosine": (1 - same_language) * (cosine - _COSINE_OF_A_TRANSLATION),
        "other_language_lead": (1 - same_language) * lead_over_tenth,
        "other_language_name_unknown": (1 - same_language) * is_name_unknown,
        "both_japanese": both_japanese,  # the embedder puts any two Japanese texts closer than two English ones
        "both_japanese_words": both_japanese * in_memory,
        "both_japanese_name_missing": both_japanese * is_name_missing,
        "in_another_project": float(matches.has_home and not candidate.is_at_home),
        "store_size": size,
        "points_at_conversation": float(subquery.points_back),
    }
    if not matches.has_vector[position]:
        return {name: value for name, value in features.items() if "cosine" not in name}
    return features


def _lead(candidate: Candidate, others: Sequence[Candidate]) -> float:
    """By what the texts earn. With nothing to compare with, it counts as half the longest."""
    if not others:
        return _LONGEST_LEAD / 2
    return float(np.clip(earned(candidate) - earned(others[0]), -_LONGEST_LEAD, _LONGEST_LEAD))


def earned(candidate: Candidate) -> float:
    """The part of its score that its text earns."""
    return sum(share for signal, share in candidate.signals.items() if signal not in _PREFERENCES)


def distinct_others(entry: Entry, entries: Sequence[Entry]) -> list[Candidate]:
    """A copy of the answer, or what it superseded, is no rival."""
    return [
        other.candidate for other in entries if other is not entry and not other.dropped and not entry.is_copy_of(other)
    ]


def assess(entries: Sequence[Entry], weights: Weights) -> Assessment:
    """The best entry is judged, and the others by how far they trail it."""
    live = [entry for entry in entries if not entry.dropped]
    if not live:
        return Assessment(-math.inf, {entry.memory.id: -math.inf for entry in entries})
    best = max(live, key=lambda entry: (not entry.other_version, _score_when_current(entry)))
    features = confidence_features(best.candidate, distinct_others(best, entries))
    by_meaning = "cosine" in features
    on_topic = weighted_sum(features, weights.topic if by_meaning else weights.topic_by_words)
    if by_meaning and (logits := [entry.logit for entry in live[:READ_FOR_TOPIC] if entry.logit is not None]):
        on_topic = weighted_sum(reranked_topic_features(on_topic, logits), weights.topic_reranked)
    benefit = weights.preferences["callers_ticket"] * best.candidate.is_in_callers_ticket
    floor = max(_at_least(entry, weights) for entry in live[:_JUDGED])
    judged = weighted_sum(features, weights.confidence if by_meaning else weights.confidence_by_words)
    judged = max(judged + benefit, floor)
    answers = {
        entry.memory.id: judged
        + weights.sharpness * min(_score_when_current(entry) - _score_when_current(best), 0)
        + weights.sharpness * entry.candidate.signals.get("feedback", 0)
        for entry in entries
    }
    for entry in entries:
        if entry.other_version:
            answers[entry.memory.id] = min(answers[entry.memory.id], log_odds(weights.thresholds["other_version"]))
    return Assessment(max(on_topic + benefit, floor), answers)


def reranked_topic_features(on_topic: float, logits: Sequence[float]) -> dict[str, float]:
    return {"bias": 1.0, "before": on_topic, "logit": max(logits)}


def _score_when_current(entry: Entry) -> float:
    """An outdated memory ranks lower, but is no less about the query; it comes with a warning."""
    return sum(share for signal, share in entry.candidate.signals.items() if signal not in ("outdated", "feedback"))


def _at_least(entry: Entry, weights: Weights) -> float:
    """A memory that holds the very thing that was named is an answer, however far off its meaning seems."""
    candidate, thresholds = entry.candidate, weights.thresholds
    subquery = candidate.matches.subquery
    if candidate.identifiers & subquery.tickets or (candidate.identifiers and candidate.has_every_word):
        return log_odds(thresholds["exact_match"])
    if entry.other_version and candidate.lacks_one_word:
        return log_odds(thresholds["other_version"])
    if candidate.has_every_word and not subquery.points_back:
        return log_odds(thresholds["every_word"])
    return -math.inf
