"""How much a query resembles the prompts that merely steer a conversation, such as "commit this"."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from teamrecall.language.models.interfaces import Embedder, Floats
from teamrecall.language.terms import terms
from teamrecall.recall.query import SubQuery

_NEAREST = 2


@cache
def _prompts() -> list[str]:
    lines = Path(__file__).with_name("routine_prompts.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


@cache
def routine_terms() -> frozenset[str]:
    return frozenset(term for prompt in _prompts() for term in terms(prompt))


@lru_cache(2)
def routine_vectors(embedder: Embedder) -> Floats:
    return embedder.passages(_prompts())


def nearest_routine(embedder: Embedder, vector: Floats) -> Floats:
    """The cosines of the most similar ones."""
    return np.sort(routine_vectors(embedder) @ vector)[-_NEAREST:]


def is_routine(subquery: SubQuery) -> bool:
    """Whether it has no word of its own. Then whatever it matches, it matches by chance."""
    return all(concept.term in routine_terms() for concept in subquery.concepts)
