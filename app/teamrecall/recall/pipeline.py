"""A recall's stages, in order. Each takes the values of those before it and returns new ones."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from teamrecall.index.engine.catalog import Scope
from teamrecall.index.engine.search import CANDIDATES
from teamrecall.index.view import View
from teamrecall.language.dates import Period, named_period
from teamrecall.language.glossary import Concept, Glossary
from teamrecall.language.models.interfaces import Embedder, Reranker
from teamrecall.language.models.loading import Models
from teamrecall.language.sentences import shorten
from teamrecall.language.terms import terms
from teamrecall.memory.model import Metadata
from teamrecall.metrics.flags import Flags
from teamrecall.recall.about_files import files_asked_about, linked_to, path_boosts, story_of
from teamrecall.recall.candidates import Boost, near_boosts, retrieve
from teamrecall.recall.confidence import READ_FOR_TOPIC, Assessment, assess
from teamrecall.recall.features import Matches
from teamrecall.recall.feedback import penalties
from teamrecall.recall.links import LinkStore
from teamrecall.recall.negation import ruled_out
from teamrecall.recall.periods import asks_only_for_the_period, date_boosts, is_missed, within
from teamrecall.recall.query import LONGEST_SHORT_QUERY, subqueries
from teamrecall.recall.score import Candidate, rank
from teamrecall.recall.selection import Selection, select
from teamrecall.recall.shapes import RecallRequest
from teamrecall.recall.shortlist import SHORTLIST, Entry, demoted, reranked, shortlist
from teamrecall.recall.spelling import respellings
from teamrecall.recall.weights import Weights, log_odds, probability
from teamrecall.runtime.clock import Clock

_GIST = 300  # the weight of what a listed memory is searched for by
_KEPT = 36  # candidates of each sub-query


@dataclass(frozen=True)
class Retrieved:
    matches: list[Matches]  # of each sub-query that found anything
    boosts: list[Boost]
    searched: int
    is_small_talk: bool
    period: Period | None = None  # one that is named from today, such as "last week"
    listed: int | None = None  # how many memories a period or a file has, where the query asks for nothing else
    order: Sequence[str] = ()  # of a file's, by id
    respelled: Mapping[str, str] = field(default_factory=dict)
    contrast: tuple[str, Matches] | None = None  # a word that the query rules out, and the matches of the rest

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
    links: LinkStore

    def scope_of(self, view: View, request: RecallRequest) -> Scope:
        scope = request.scope(self.clock, view.caller.aliases)
        return scope if request.include_outdated else replace(scope, unexpired_at=self.clock.now())

    def retrieve(self, view: View, request: RecallRequest, scope: Scope) -> Retrieved:
        query, preferences = request.query, self.weights.preferences
        axes = request.near.axes() if request.near else {}
        near = {axis: view.caller.aliases.keys(axis, value) for axis, value in axes.items() if value}
        boosts = near_boosts(near, preferences)
        project, is_short = request.project or axes.get("project"), len(query) < LONGEST_SHORT_QUERY
        asked_about = files_asked_about(view, query, request.paths, project) if is_short else []
        if paths := asked_about or request.paths:
            linked = linked_to(view, self.links, project, paths, self.weights, self.clock.now())
            at_home = replace(scope, axes={axis: near[axis] for axis in near.keys() & {"project"}} | scope.axes)
            if asked_about and (story := story_of(view, at_home, paths, linked, self.clock.now())):
                return self._story(view, scope, story[: request.limit])
            boosts += path_boosts(view, paths, linked, self.weights)
        period = named_period(query, self.clock.day()) if is_short else None
        if period:
            boosts += date_boosts(period, self.clock, preferences)
            period = period if period.relative else None
        if period:
            query = unicodedata.normalize("NFKC", query).replace(period.relative, " ")
            if asks_only_for_the_period(query):
                return self._listing(view, scope, period, near, request.limit)
        is_deliberate = request.origin != "hook"
        respelled = respellings(query, view.idfs) if is_deliberate else {}
        for typed, meant in respelled.items():
            query = query.replace(typed, meant)

        def search(text: str) -> list[Matches]:
            return [
                retrieve(view, each, scope, boosts, "project" in near, self.embedder, self.models)
                for each in subqueries(text, self.glossary, view.idfs)
            ]

        found, contrast = search(query), None
        if is_deliberate and len(found) == 1 and (word := ruled_out(found[0].subquery)):
            contrast = next(((word, each) for each in search(query.replace(word, " ")) if len(each.starts)), None)
        searched = found[0].evidence.searched if found else view.count(scope)
        matches = [each for each in found if len(each.starts)]
        return Retrieved(matches, boosts, searched, not found, period, respelled=respelled, contrast=contrast)

    def _listing(self, view: View, scope: Scope, period: Period, near: dict[str, set[str]], most: int) -> Retrieved:
        """The period's latest memories, of the caller's project if it has any."""
        dated = replace(scope, touched=within(period, self.clock).touched)
        at_home = replace(dated, axes={axis: near[axis] for axis in near.keys() & {"project"}} | dated.axes)
        dated = at_home if view.count(at_home) else dated
        matches = self._by_their_summaries(view, dated, view.latest(dated, most))
        return Retrieved(matches, [], view.count(scope), False, period, listed=view.count(dated))

    def _story(self, view: View, scope: Scope, ids: list[str]) -> Retrieved:
        matches = self._by_their_summaries(view, scope, view.with_keys(view.keys_of(ids)))
        return Retrieved(matches, [], view.count(scope), False, listed=len(matches), order=ids)

    def _by_their_summaries(self, view: View, scope: Scope, memories: dict[int, Metadata]) -> list[Matches]:
        matches = [
            retrieve(view, each, replace(scope, keys=(key,)), [], False, None, self.models)
            for key, memory in memories.items()
            for each in subqueries(shorten(f"{memory.title} {memory.summary}", _GIST), self.glossary, view.idfs)[:1]
        ]
        return [each for each in matches if len(each.starts)]

    def shortlist(self, view: View, request: RecallRequest, retrieved: Retrieved) -> list[Entry]:
        return self._shortlist_of(view, request, rank(retrieved.matches, retrieved.boosts, self.weights, _KEPT))

    def _shortlist_of(self, view: View, request: RecallRequest, candidates: list[Candidate]) -> list[Entry]:
        now = self.clock.now()
        entries = shortlist(view, candidates, max(SHORTLIST, request.limit), request.include_outdated, now)
        reports, dismissals = self.flags.said_of([entry.memory for entry in entries])
        feedback = penalties(dismissals, request.query, view.caller, self.weights.preferences)
        return demoted(entries, reports, feedback, now, self.weights)

    def rank(self, view: View, request: RecallRequest, retrieved: Retrieved) -> Ranked:
        entries = self.shortlist(view, request, retrieved)
        if retrieved.listed is not None:
            hits = sorted((each for each in entries if not each.dropped), key=lambda each: each.recency, reverse=True)
            hits.sort(key=lambda each: [*retrieved.order, each.memory.id].index(each.memory.id))
            sure = log_odds(self.weights.thresholds["exact_match"])
            assessment = Assessment(sure, {entry.memory.id: sure for entry in entries})
            return Ranked(entries, assessment, Selection(hits[: request.limit], False, {}, []))
        assessment = assess(entries, self.weights)
        if doubtful := self._to_rerank(entries, assessment, request.depth):
            with self.reranking(request.depth == "deep") as reranker:
                if reranker:
                    entries = reranked(reranker, entries, doubtful, self.weights)
                    assessment = assess(entries, self.weights)
        selection = select(entries, assessment, request.limit, self.weights)
        if is_missed(retrieved.period, [hit.memory for hit in selection.hits], self.clock):
            selection = replace(selection, is_weak=True)
        return self._with_contrast(view, request, retrieved, Ranked(entries, assessment, selection))

    def _with_contrast(self, view: View, request: RecallRequest, retrieved: Retrieved, ranked: Ranked) -> Ranked:
        """Gives the second place to the best memory that lacks what the query rules out."""
        hits = ranked.selection.hits
        if not retrieved.contrast or not hits or request.limit == 1:
            return ranked
        word, matches = retrieved.contrast
        candidates = rank([matches], retrieved.boosts, self.weights, CANDIDATES)
        among = Scope(keys=tuple(candidate.key for candidate in candidates))
        holders = view.search(among, [Concept(terms(word)[0], ())], None).keys.tolist()
        lacking = [each for each in candidates if each.key not in holders and "words" in each.found_by]
        entries = self._shortlist_of(view, request, lacking)
        best = next((entry for entry in entries if not entry.dropped), None)
        if not best or any(hit.memory.id == best.memory.id for hit in hits):
            return ranked
        hits, left_out = [hits[0], best, *hits[1 : request.limit - 1]], hits[request.limit - 1 :]
        dropped = {name: why for name, why in ranked.selection.dropped.items() if name != best.memory.id}
        dropped |= {entry.memory.id: "over the limit" for entry in left_out}
        answers = ranked.assessment.answers | {best.memory.id: assess(entries, self.weights).answers[best.memory.id]}
        return Ranked(
            [best, *(entry for entry in ranked.entries if entry.memory.id != best.memory.id)],
            replace(ranked.assessment, answers=answers),
            replace(ranked.selection, hits=hits, dropped=dropped),
        )

    def _to_rerank(self, entries: Sequence[Entry], assessment: Assessment, depth: str) -> list[Entry]:
        live, thresholds = [entry for entry in entries if not entry.dropped], self.weights.thresholds
        on_topic = probability(assessment.on_topic)
        if depth == "deep":
            return live[:SHORTLIST]
        is_in_doubt = thresholds["topic_in_doubt_from"] <= on_topic < thresholds["topic_in_doubt_to"]
        return live[:READ_FOR_TOPIC] if depth == "auto" and is_in_doubt else []
