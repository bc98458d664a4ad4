"""The table of weights, `weights.toml`."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_name("weights.toml")
SUREST = 0.999  # a chance has log-odds only below 1
Table = Mapping[str, float]


@dataclass(frozen=True)
class Weights:
    """The file says what each table is for."""

    ranking: Table
    reranking: Table
    topic: Table
    topic_by_words: Table
    topic_reranked: Table
    confidence: Table
    confidence_by_words: Table
    passages: Table
    passages_deep: Table
    prompt: Table
    prompt_by_words: Table
    need: Mapping[str, Sequence[float]]
    voices: Table
    history_prompt: Table
    history_file: Table
    history_paths: Table
    history_voices: Table
    related: Table
    related_by_question: Table
    related_statement: Table
    append: Table
    preferences: Table
    thresholds: Table

    @property
    def sharpness(self) -> float:
        """Turns a difference between two scores into log-odds."""
        return self.reranking["sharpness"]


@cache
def shipped() -> Weights:
    tables = tomllib.loads(FILE.read_text(encoding="utf-8"))
    return Weights(**{name: tables[name] for name in Weights.__dataclass_fields__})


def weighted_sum(features: Mapping[str, float], table: Table) -> float:
    """A feature that the table lacks counts for nothing, so a new one does no harm before it is fitted."""
    return sum(table.get(name, 0.0) * value for name, value in features.items())


def probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))
