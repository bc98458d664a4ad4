"""A recall's stages, in order. Each takes the values of those before it and returns new ones."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from teamrecall.clock import Clock
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.view import View
from teamrecall.language.dates import named_period
from teamrecall.language.glossary import Glossary
from teamrecall.language.models.interfaces import Embedder, Reranker
from teamrecall.language.models.loading import Models
from teamrecall.metrics.flags import Flags
from teamrecall.recall.candidates import Boost, date_boosts, near_boosts, retrieve
from teamrecall.recall.confidence import READ_FOR_TOPIC, Assessment, assess
from teamrecall.recall.features import Matches
from teamrecall.recall.feedback import penalties
from teamrecall.recall.query import LONGEST_SHORT_QUERY, subqueries
from teamrecall.recall.routine import is_routine
from teamrecall.recall.score import rank
from teamrecall.recall.selection import Selection, select
from teamrecall.recall.shapes import RecallRequest
from teamrecall.recall.shortlist import SHORTLIST, Entry, demoted, reranked, shortlist
from teamrecall.recall.weights import Weights, probability

_KEPT = 36  # candidates of each sub-query


@dataclass(frozen=True)
class Retrieved:
    matches: list[Matches]  # of each sub-query that found anything
    boosts: list[Boost]
    searched: int
    is_small_talk: bool

    @property
    def considered(self) -> int:
        return len({key for matches in self.matches for key in matches.evidence.keys.tolist()})


@dataclass(frozen=True)
class Ranked:
    entries: list[Entry]  # the shortlist, with those that were dropped
    assessment: Assessment
    selection: Selection


@dataclass(frozen=True)
class Pipeline:
    models: Models
    embedder: Embedder | None
    reranking: Callable[[bool], AbstractContextManager[Reranker | None]]  # takes whether to wait for it
    glossary: Glossary
    flags: Flags
    clock: Clock
    weights: Weights

    def scope_of(self, view: View, request: RecallRequest) -> Scope:
        scope = request.scope(self.clock, view.caller.aliases)
        return scope if request.include_outdated else replace(scope, unexpired_at=self.clock.now())

    def retrieve(self, view: View, request: RecallRequest, scope: Scope) -> Retrieved:
        query, preferences = request.query, self.weights.preferences
        axes = request.near.axes() if request.near else {}
        near = {axis: view.caller.aliases.keys(axis, value) for axis, value in axes.items() if value}
        boosts = near_boosts(near, preferences)
        if about_files := view.about_paths(request.paths):
            boosts.append(Boost("near", preferences["near_paths"], Scope(keys=about_files)))
        if len(query) < LONGEST_SHORT_QUERY and (period := named_period(query, self.clock.day())):
            boosts += date_boosts(period, self.clock, preferences)
            query = query.replace(period.relative, "").strip() or query
        asked = subqueries(query, self.glossary, view.idfs)
        if request.origin == "hook" and all(map(is_routine, asked)):
            asked = []
        found = [
            retrieve(view, each, scope, boosts, has_home="project" in near, embedder=self.embedder, models=self.models)
            for each in asked
        ]
        searched = found[0].evidence.searched if found else view.count(scope)
        return Retrieved([each for each in found if len(each.starts)], boosts, searched, is_small_talk=not found)

    def shortlist(self, view: View, request: RecallRequest, retrieved: Retrieved) -> list[Entry]:
        now = self.clock.now()
        candidates = rank(retrieved.matches, retrieved.boosts, self.weights, _KEPT)
        entries = shortlist(view, candidates, max(SHORTLIST, request.limit), request.include_outdated, now)
        reports, dismissals = self.flags.said_of([entry.memory for entry in entries])
        feedback = penalties(dismissals, request.query, view.caller, self.weights.preferences)
        return demoted(entries, reports, feedback, now, self.weights)

    def rank(self, view: View, request: RecallRequest, retrieved: Retrieved) -> Ranked:
        entries = self.shortlist(view, request, retrieved)
        assessment = assess(entries, self.weights)
        if doubtful := self._to_rerank(entries, assessment, request.depth):
            with self.reranking(request.depth == "deep") as reranker:
                if reranker:
                    entries = reranked(reranker, entries, doubtful, self.weights)
                    assessment = assess(entries, self.weights)
        selection = select(entries, assessment, request.limit, request.origin == "hook", self.weights)
        return Ranked(entries, assessment, selection)

    def _to_rerank(self, entries: Sequence[Entry], assessment: Assessment, depth: str) -> list[Entry]:
        live, thresholds = [entry for entry in entries if not entry.dropped], self.weights.thresholds
        on_topic = probability(assessment.on_topic)
        if depth == "deep":
            return live[:SHORTLIST]
        is_in_doubt = thresholds["topic_in_doubt_from"] <= on_topic < thresholds["topic_in_doubt_to"]
        return live[:READ_FOR_TOPIC] if depth == "auto" and is_in_doubt else []
