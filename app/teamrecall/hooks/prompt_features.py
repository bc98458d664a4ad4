"""What speaks for and against a note's helping with a prompt. `scripts/benchmark fit` weighs these."""

import math

import numpy as np

from teamrecall.hooks.prompt_search import Found
from teamrecall.index.engine.search import idf
from teamrecall.recall.confidence import confidence_features, earned
from teamrecall.recall.score import Candidate
from teamrecall.recall.shortlist import Entry
from teamrecall.recall.weights import Weights, weighted_sum

_CONFIDENCE_RANGE = (-5, 4)  # log-odds
_FITTED_LENGTHS = (20, 3000)  # characters of a prompt; a shorter or longer one counts as these


def need_of(found: Found, weights: Weights) -> float:
    """Above 0 for a prompt that reads like those which a note helped, and below for one like "fix the lint errors"."""
    direction = weights.need["direction"]
    return float(found.vector @ np.array(direction)) if found.vector is not None and direction else 0.0


def prompt_features(entry: Entry, rivals: list[Candidate], found: Found, weights: Weights) -> dict[str, float]:
    """The search was within the project, so a word that is all over it has no rareness."""
    candidate, memory, heard = entry.candidate, entry.memory, found.heard
    matches, evidence = candidate.matches, candidate.matches.evidence
    asked = [concept.term for concept in matches.subquery.concepts]
    rareness = evidence.chunk_idf / idf(0, max(evidence.searched_chunks, 1))
    in_chunks = evidence.counts[:, candidate.own_chunks] + evidence.synonym_counts[:, candidate.own_chunks] > 0
    is_new = np.array([term not in heard.known_terms for term in asked])
    judged = confidence_features(candidate, rivals)
    by_meaning = "cosine" in judged
    confidence = weighted_sum(judged, weights.confidence if by_meaning else weights.confidence_by_words)
    features = {
        "bias": 1.0,
        "confidence": float(np.clip(confidence, *_CONFIDENCE_RANGE)),
        "score_in_context": earned(candidate),  # until the agent's last words are searched for too
        "rare_words": math.log1p(float((rareness @ in_chunks).max())),
        "new_words": math.log1p(float((rareness * is_new @ in_chunks).max())),
        "prompt_length": math.log(np.clip(len(heard.subject), *_FITTED_LENGTHS)),
        "prompt_merely_assents": float(heard.merely_assents),
        "turn": math.log1p(heard.turn),
        "plan_pitch_or_archive": float(memory.kind in ("plan", "finished", "pitch", "archive")),
    }
    if by_meaning:
        features["cosine_over_background"] = judged["cosine"] - judged["cosine_of_background"]
        features["need"] = need_of(found, weights)
    return features
