"""What history says for a note's bearing on a change. `scripts/benchmark fit-history` weighs these."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from operator import add
from typing import NamedTuple

from teamrecall.index.view import View
from teamrecall.language.glossary import topic_of
from teamrecall.memory.model import Metadata
from teamrecall.recall.links import Links, Shares, resolved
from teamrecall.recall.weights import Table, Weights, probability, weighted_sum
from teamrecall_shared.repository_paths import folders_of

_JUDGED = 20  # notes, by each kind of link
_SLIGHT = 0.02  # a share from which a link begins to count
_SLIGHT_CHANCE = 0.005
_DOUBT_OF_A_WORD = 2  # commits
_READ_OF_A_PROMPT = 400  # characters


class Judged(NamedTuple):
    memory: Metadata
    features: dict[str, float]

    @property
    def is_known_to_history(self) -> bool:
        return bool(self.features["decision_or_cited"])

    def chance(self, table: Table) -> float:
        return probability(weighted_sum(self.features, table))


def _joined(shares: Iterable[Shares], join: Callable[[float, float], float]) -> Shares:
    joined: Shares = {}
    for each in shares:
        for note, share in each.items():
            joined[note] = join(joined.get(note, 0), share)
    return joined


def _judged(
    view: View, links: Links, shares: dict[str, Shares], others: Iterable[Metadata], now: datetime
) -> dict[str, Judged]:
    """The leading notes by each kind of link, and the others, with a feature for each kind."""
    leading = {note for its in shares.values() for note in sorted(its, key=lambda note: -its[note])[:_JUDGED]}
    notes = resolved(view, leading, now) | {memory.origin: memory for memory in others}
    names: dict[str, list[str]] = {}
    for name, memory in notes.items():
        names.setdefault(memory.id, []).append(name)
    judged = {}
    for memory in notes.values():
        own = {kind: sum(its.get(name, 0) for name in names[memory.id]) for kind, its in shares.items()}
        features = {kind: math.log1p(share / _SLIGHT) for kind, share in own.items()}
        is_decision = memory.type == "decision"
        is_cited = not links.cited.isdisjoint(names[memory.id])
        features |= {"bias": 1.0, "decision": float(is_decision), "decision_or_cited": float(is_decision or is_cited)}
        judged[memory.id] = Judged(memory, features)
    return judged


def judged_by_prompt(
    view: View, links: Links, prompt: str, alike: Sequence[tuple[Metadata, float]], need: float, now: datetime
) -> list[Judged]:
    """`alike` are the notes that a search found, each with its lead, and `need` is the prompt's own feature."""
    words = topic_of(prompt[:_READ_OF_A_PROMPT])
    summed = _joined((links.words.shares(word, _DOUBT_OF_A_WORD) for word in words), add)
    shares = {"subjects": {note: share / len(words) for note, share in summed.items()}}
    judged = _judged(view, links, shares, (memory for memory, _ in alike), now)
    leads = {memory.id: lead for memory, lead in alike}
    return [
        each._replace(features={**each.features, "need": need, "text": leads.get(memory_id, 0)})
        for memory_id, each in judged.items()
    ]


def judged_by_files(
    view: View, links: Links, paths: Sequence[str], by_prompt: Mapping[str, float], now: datetime
) -> list[Judged]:
    """`by_prompt` holds each note's chance as of the prompt, by id."""
    folders = {folder for path in paths for folder in folders_of(path)}
    shares = {
        "files": _joined(map(links.files.shares, paths), add),
        "folders": _joined(map(links.folders.shares, folders), max),
    }
    judged = _judged(view, links, shares, view.with_ids(by_prompt).values(), now)
    best = max(by_prompt.values(), default=0)
    return [
        each._replace(
            features={
                **each.features,
                "prompt": math.log1p(by_prompt.get(memory_id, 0) / _SLIGHT_CHANCE),
                "prompts_best": math.log1p(best / _SLIGHT_CHANCE),
            }
        )
        for memory_id, each in judged.items()
    ]


def chance_by_files(note: Judged, table: Table, weights: Weights) -> float:
    """The fit knows only cited decisions. Any note that goes with most of a file's commits is worth a line."""
    goes_along = note.features["files"] >= math.log1p(weights.thresholds["goes_with_a_file"] / _SLIGHT)
    return max(note.chance(table), weights.history_voices["file_line"] if goes_along else 0)
