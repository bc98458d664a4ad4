"""Asks each labelled query under several conditions, so that the weights hold beyond the sets as they are."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from benchmarks.corpus import Row
from benchmarks.fitting.sets import LabelledSet
from benchmarks.quality import is_prompt
from teamrecall.memory.caller import anonymous
from teamrecall.recall.pipeline import Retrieved
from teamrecall.recall.shapes import RecallRequest
from teamrecall.recall.weights import shipped

AS_LABELLED = "as labelled"
FOLDS = 6
_FEWEST_TO_HOLD_OUT = 5  # projects; a set with fewer is divided by its queries
# How much each condition counts.
_CONDITIONS = {
    AS_LABELLED: 1.0,
    "without near": 0.25,
    "near another project": 0.08,
    "in a small store": 0.3,
    "in a small store without the answer": 0.2,
    "from another set": 0.2,
    "from another set, in a small store": 0.1,
    "by words": 1.0,
    "by words, from another set": 0.2,
    "by words, from another set, in a small store": 0.1,
    "by words, in a small store": 0.5,
    "by words, in a small store without the answer": 0.3,
}
_CONVERSATIONS = 0.3  # of another set's weight; with more, their long prompts pull the ranking away from questions
_ON_TOPIC = ("near-miss", "routine")  # kinds of query without an answer
_SMALL_STORES = (3, 10, 10, 30, 100)
_MOST_VARIED = 200  # queries of a set; the others are asked only as labelled


@dataclass(frozen=True, eq=False)
class Example:
    set: LabelledSet
    query: Row
    condition: str
    wanted: frozenset[str]
    request: RecallRequest
    retrieved: Retrieved
    weight: float
    fold: int  # a project's queries share one

    @property
    def by_words(self) -> bool:
        return self.condition.startswith("by words")

    @property
    def is_off_topic(self) -> bool:
        """A near miss, or a store that only lacks the answer, is neither this nor answerable."""
        return "another set" in self.condition or not (self.query["wanted"] or self.query.get("kind") in _ON_TOPIC)


def fold_of(project: str, projects: Sequence[str]) -> int:
    return projects.index(project) % FOLDS


def examples_of(labelled: LabelledSet, foreign: Sequence[Row]) -> Iterator[Example]:
    """`foreign` are other sets' queries, which are taken to be off this one's topic."""
    chance = random.Random(0)
    projects = labelled.projects
    has_near = any("near" in query for query in labelled.queries)
    weight = (_CONVERSATIONS if labelled.talks else 1) / max(len(labelled.queries), _MOST_VARIED // 2)
    varied = set(chance.sample(range(len(labelled.queries)), min(_MOST_VARIED + 50 * has_near, len(labelled.queries))))
    for number, query in enumerate(labelled.queries):
        project = query.get("near") or query.get("project")
        fold = fold_of(project, projects) if project and len(projects) >= _FEWEST_TO_HOLD_OUT else number % FOLDS
        for condition, share in _CONDITIONS.items():
            if condition != AS_LABELLED and (number not in varied or labelled.talks):
                continue
            if condition != AS_LABELLED:
                share *= len(labelled.queries) / len(varied)
            asking = query
            if "another set" in condition:
                if not foreign or is_prompt(query):
                    continue
                asking = query | {"query": chance.choice(foreign)["query"], "wanted": []}
            if asked := _under(condition, labelled, asking, projects, chance):
                request, wanted, keys = asked
                pipeline = labelled.pipeline(shipped(), by_words=condition.startswith("by words"))
                with labelled.services.index.view(anonymous()) as view:
                    retrieved = pipeline.retrieve(view, request, replace(pipeline.scope_of(view, request), keys=keys))
                yield Example(labelled, asking, condition, wanted, request, retrieved, weight * share, fold)


def _under(
    condition: str, labelled: LabelledSet, query: Row, projects: Sequence[str], chance: random.Random
) -> tuple[RecallRequest, frozenset[str], tuple[int, ...] | None] | None:
    """The request, what it should find, and the memories that the store is cut down to."""
    near, wanted, keys = query.get("near"), frozenset(query["wanted"]), None
    if "near" in condition.split():
        others = [project for project in projects if project != near]
        if not (near and others):
            return None
        near = chance.choice(others) if "another" in condition else None
    if "small store" in condition:
        project = near or query.get("project")
        pool = [name for name, its in labelled.project_of.items() if name not in wanted and project in (None, its)]
        if "without the answer" in condition:
            if not wanted:
                return None
            wanted = frozenset()
        kept = chance.sample(pool, min(chance.choice(_SMALL_STORES), len(pool))) + sorted(wanted)[:1]
        keys = tuple(labelled.keys[name] for name in kept)
        near = chance.choice([None, near or query.get("project") or labelled.project_of[kept[-1]]])
    fields = {"query": query["query"], "project": query.get("project"), "near": near and {"project": near}}
    return RecallRequest.model_validate(fields), wanted, keys
