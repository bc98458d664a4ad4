"""Answers a recall, and logs it."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.readiness import Meaning, Readiness
from teamrecall.index.view import View
from teamrecall.language.glossary import Glossary
from teamrecall.language.models.interfaces import Reranker
from teamrecall.language.models.loading import Models
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata
from teamrecall.metrics.events import Recalled
from teamrecall.metrics.flags import Flags
from teamrecall.metrics.log import EventLog
from teamrecall.recall.links import LinkStore
from teamrecall.recall.pipeline import Pipeline
from teamrecall.recall.reply import Replier
from teamrecall.recall.scheduler import Scheduler
from teamrecall.recall.shapes import RecallReply, RecallRequest
from teamrecall.recall.weights import shipped
from teamrecall.recall.wording import Words
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.turns import taking_turns

_LOGGED_OF_A_QUERY = 4000  # characters; more than is kept, so that a secret at the cut is still recognised


class Answer(NamedTuple):
    reply: RecallReply
    hits: list[Metadata]  # with those that were offered
    was_answered: bool  # by a hit that is not weak, before those already shown were left out
    offered: dict[str, list[str]]  # by id, the marks of the passages that each was offered for


def answer_question(pipeline: Pipeline, replier: Replier, meaning: Meaning) -> Answer:
    view, request = replier.view, replier.request
    retrieved = pipeline.retrieve(view, request, pipeline.scope_of(view, request))
    ranked = pipeline.rank(view, request, retrieved)
    with pipeline.reranking(True) if request.depth == "deep" else nullcontext() as reranker:
        reply = replier.reply(retrieved, ranked, meaning, reranker)
    returned = {hit.id for hit in reply.hits}
    hits = [entry.memory for entry in ranked.selection.hits if entry.memory.id in returned]
    return Answer(reply, hits, bool(ranked.selection.hits) and not ranked.selection.is_weak, {})


@dataclass
class Recaller:
    index: Index
    readiness: Readiness
    models: Models
    events: EventLog
    flags: Flags
    glossary: Callable[[], Glossary]
    clock: Clock
    stale_days: int
    scheduler: Scheduler
    links: LinkStore
    answer_prompt: Callable[[Pipeline, Replier, Meaning], Answer]  # for a hook, which asks nothing

    def recall(
        self, request: RecallRequest, caller: Caller, *, logged: bool = True, words: Words | None = None
    ) -> RecallReply:
        """`words` gives the language of its warnings, which otherwise is the query's."""
        return self.submit(request, caller, logged=logged, words=words).result()

    def submit(
        self, request: RecallRequest, caller: Caller, *, logged: bool = True, words: Words | None = None
    ) -> Future[RecallReply]:
        work = partial(self._recall, request, caller, logged, time.perf_counter(), words)
        return self.scheduler.take(work, slow=request.depth == "deep")

    def _recall(
        self, request: RecallRequest, caller: Caller, logged: bool, began: float, words: Words | None
    ) -> RecallReply:
        caller.require("read")
        with taking_turns(), self.index.view(caller) as view:
            reply, hits, was_answered, offered = self._answer(view, request, words)
            project = request.project or (request.near.project if request.near else None)
            is_private = logged and gives_away_private(view, project, hits)
        if logged:
            near = request.near or request
            self.events.add(
                Recalled(
                    id=reply.recall_id,
                    at=self.clock.now(),
                    caller=caller,
                    session=request.session,
                    origin=request.origin,
                    style=request.style,
                    query=request.query[:_LOGGED_OF_A_QUERY],
                    projects=[request.project, near.project],
                    work_unit=request.near.work_unit if request.near else None,
                    phase=near.phase or request.phase,
                    hits=hits,
                    paths=request.paths if request.origin == "agent" else [],
                    offered=offered,
                    warned=[(later.id, hit.id) for hit in reply.hits for later in hit.later],
                    is_private=is_private,
                    was_answered=was_answered,
                    chars=len(reply.text) + sum(len(offer.line) for offer in reply.offers),
                    milliseconds=(time.perf_counter() - began) * 1000,
                )
            )
        return reply

    def _answer(self, view: View, request: RecallRequest, words: Words | None) -> Answer:
        meaning = self.readiness.meaning
        pipeline = Pipeline(
            self.models,
            self.readiness.embedder,
            self._reranking,
            self.glossary(),
            self.flags,
            self.clock,
            shipped(),
            self.links,
        )
        answer = self.answer_prompt if request.origin == "hook" else answer_question
        return answer(pipeline, Replier(view, request, shipped(), self.clock, self.stale_days, words), meaning)

    @contextmanager
    def _reranking(self, insist: bool) -> Iterator[Reranker | None]:
        with self.scheduler.reranking(insist=insist) as is_granted:
            yield self.models.reranker if is_granted else None


def gives_away_private(view: View, project: str | None, hits: list[Metadata]) -> bool:
    """Whether counting it for the team would show a private memory, or a project that holds only such."""
    if any(hit.place.private for hit in hits):
        return True
    if not (project and view.caller.name):
        return False
    keys = view.caller.aliases.keys("project", project)
    if any(hit.place.keys.project in keys for hit in hits):
        return False
    return not view.count(Scope({"project": keys}, private=False)) and bool(view.count(Scope({"project": keys})))
