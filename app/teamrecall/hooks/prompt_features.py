"""What speaks for and against a note's helping with a prompt. `scripts/benchmark fit` weighs these."""

import math

import numpy as np

from teamrecall.hooks.hearing import Heard
from teamrecall.index.engine.search import idf
from teamrecall.language.terms import terms
from teamrecall.recall.confidence import confidence_features
from teamrecall.recall.score import Candidate
from teamrecall.recall.shortlist import Entry
from teamrecall.recall.weights import Weights, weighted_sum

_CONFIDENCE_RANGE = (-5, 4)  # log-odds
_SMALLEST_FITTED_NOTE = 2000  # characters; a smaller one counts as this


def prompt_features(
    entry: Entry, rivals: list[Candidate], heard: Heard, score_in_context: float, weights: Weights
) -> dict[str, float]:
    """The search was within the project, so a word that is all over it has no rareness."""
    candidate, memory = entry.candidate, entry.memory
    matches, found = candidate.matches, candidate.matches.evidence
    asked = [concept.term for concept in matches.subquery.concepts]
    rareness = found.chunk_idf / idf(0, max(found.searched_chunks, 1))
    in_chunks = found.counts[:, candidate.own_chunks] + found.synonym_counts[:, candidate.own_chunks] > 0
    is_new = np.array([term not in heard.known_terms for term in asked])
    file_name = memory.origin.rpartition("/")[2]
    in_title = np.isin(asked, terms(f"{memory.title} {file_name}"))
    judged = confidence_features(candidate, rivals)
    by_meaning = "cosine" in judged
    confidence = weighted_sum(judged, weights.confidence if by_meaning else weights.confidence_by_words)
    features = {
        "bias": 1.0,
        "confidence": float(np.clip(confidence, *_CONFIDENCE_RANGE)),
        "score_in_context": score_in_context,
        "rare_words": math.log1p(float((rareness @ in_chunks).max())),
        "new_words": math.log1p(float((rareness * is_new @ in_chunks).max())),
        "words_in_title": float(rareness @ in_title / rareness.sum()),
        "name_matched": judged["name_matched"],
        "prompt_length": math.log(len(asked)),
        "prompt_points_back": judged["points_at_conversation"],
        "prompt_mentions_a_file": float(heard.mentions_a_file),
        "prompt_merely_assents": float(heard.merely_assents),
        "turn": math.log1p(heard.turn),
        "note_length": math.log(max(memory.size, _SMALLEST_FITTED_NOTE) / _SMALLEST_FITTED_NOTE),
        "rule_or_lesson": float(memory.kind in ("rule", "lesson")),
        "plan_pitch_or_archive": float(memory.kind in ("plan", "finished", "pitch", "archive")),
    }
    if by_meaning:
        features["cosine_over_background"] = judged["cosine"] - judged["cosine_of_background"]
    return features
