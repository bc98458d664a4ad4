"""Answers a recall, and logs it."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cache, partial

from teamrecall.clock import Clock
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.updater import IndexUpdater
from teamrecall.index.view import View
from teamrecall.language.dates import named_period
from teamrecall.language.glossary import Glossary
from teamrecall.language.models.loading import Models
from teamrecall.language.scripts import is_japanese
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata, new_id
from teamrecall.metrics.events import Recalled
from teamrecall.metrics.flags import Flags
from teamrecall.metrics.log import EventLog
from teamrecall.recall import passages, render
from teamrecall.recall.candidates import date_boosts, gather, near_boosts
from teamrecall.recall.freshness import age_warnings, status_warnings
from teamrecall.recall.passages import Point
from teamrecall.recall.query import subqueries
from teamrecall.recall.scheduler import Scheduler
from teamrecall.recall.selection import select
from teamrecall.recall.shapes import Explanation, Funnel, Hit, RecallReply, RecallRequest, placed
from teamrecall.recall.shortlist import SHORTLIST, Entry, in_doubt, rerank, shortlist
from teamrecall.recall.wording import Words, words_in
from teamrecall_shared.text import iso

_LOGGED_OF_A_QUERY = 4000  # characters; more than is kept, so that a secret at the cut is still recognised
_BUDGET_OF_A_HIT = 600


@dataclass
class Recaller:
    index: Index
    updater: IndexUpdater
    models: Models
    events: EventLog
    flags: Flags
    glossary: Callable[[], Glossary]
    clock: Clock
    stale_days: int
    _scheduler: Scheduler = field(default_factory=Scheduler)

    def recall(self, request: RecallRequest, caller: Caller, *, logged: bool = True) -> RecallReply:
        return self.submit(request, caller, logged=logged).result()

    def submit(self, request: RecallRequest, caller: Caller, *, logged: bool = True) -> Future[RecallReply]:
        work = partial(self._recall, request, caller, logged, time.perf_counter())
        return self._scheduler.take(work, slow=request.depth == "deep")

    def _recall(self, request: RecallRequest, caller: Caller, logged: bool, began: float) -> RecallReply:
        caller.require("read")
        with self.index.view(caller) as view:
            reply, hits = self._answer(view, request)
            is_private = logged and _is_private(view, request, hits)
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
                    is_private=is_private,
                    chars=len(reply.text),
                    milliseconds=(time.perf_counter() - began) * 1000,
                )
            )
        return reply

    def _answer(self, view: View, request: RecallRequest) -> tuple[RecallReply, list[Metadata]]:
        aliases = view.caller.aliases
        now, query, meaning, recall_id = self.clock.now(), request.query, self.updater.meaning, new_id()
        scope = replace(request.scope(self.clock, aliases), unexpired_at=None if request.include_outdated else now)
        near = request.near.axes() if request.near else {}
        boosts = near_boosts({axis: aliases.keys(axis, value) for axis, value in near.items() if value})
        if len(query) < 400 and (period := named_period(query, self.clock.day())):
            boosts += date_boosts(period, self.clock)
            query = query.replace(period.relative, "").strip() or query
        asked = subqueries(query, self.glossary(), view.idfs)
        gathered = gather(view, self.updater, self.models, asked, scope, boosts)
        size = max(SHORTLIST, request.limit)
        entries = shortlist(view, gathered.candidates, size, request.include_outdated, now, self.flags.among)
        self._rerank(entries, request.depth)

        weighed = cache(partial(_weigh, view))

        def points(entry: Entry, count: int) -> list[Point]:
            best, later = weighed(entry)
            chosen = passages.choose(best, count, later)
            opened = self.clock.day(entry.metadata.created) if entry.metadata.appends else None
            return [point._replace(day=point.day or opened) for point in chosen]

        chosen, weak = select(
            entries, request.limit, request.origin == "hook", lambda entry: [p.text for p in points(entry, 1)[:1]]
        )
        for entry in chosen:
            if {entry.metadata.id, f"{entry.metadata.id}@{iso(entry.metadata.updated)}"} & set(request.shown):
                entry.dropped = "already shown"
        chosen = [entry for entry in chosen if not entry.dropped]
        words = words_in(asked[0].japanese if asked else is_japanese(query))
        shown = [
            self._hit(view, entry, points(entry, 1 if rank else 3), weak, words) for rank, entry in enumerate(chosen)
        ]
        notice = None if meaning == "ready" else getattr(words, meaning)
        notes = [notice] if notice else []
        if any(hit.age_days > self.stale_days for hit, _ in shown):
            notes.append(words.stale_once.format(days=self.stale_days))
        budget = request.budget or _BUDGET_OF_A_HIT * request.limit
        reply = RecallReply(
            recall_id=recall_id,
            hits=[hit for hit, _ in shown],
            funnel=Funnel(
                searched=gathered.searched,
                candidates=max(gathered.considered, len(chosen)),
                shortlisted=min(size, len(entries), max(gathered.considered, len(chosen))),
                returned=len(chosen),
            ),
            text=render.render([digest for _, digest in shown], notes, recall_id, budget),
            meaning=meaning,
            notice=notice,
            explain=[_explain(entry) for entry in chosen + [e for e in entries if e not in chosen]]
            if request.explain
            else None,
        )
        return reply, [entry.metadata for entry in chosen]

    def _rerank(self, entries: list[Entry], depth: str) -> None:
        reranker = self.models.reranker
        if reranker and depth != "fast" and (doubtful := in_doubt(entries, deep=depth == "deep")):
            with self._scheduler.reranking(insist=depth == "deep") as granted:
                if granted:
                    rerank(reranker, entries, doubtful)

    def _hit(
        self, view: View, entry: Entry, points: list[Point], weak: bool, words: Words
    ) -> tuple[Hit, render.Digest]:
        metadata, now = entry.metadata, self.clock.now()
        amendments = view.amendments(metadata)
        warnings = [words.weak] if weak else []
        warnings += status_warnings(metadata, entry.standing, amendments, entry.flagged, self.clock, words)
        warnings += [words.replaces.format(id=older) for older in entry.replaces[:3]]
        for other in entry.disagrees:
            warnings.append(words.disagrees.format(id=other.metadata.id, day=self.clock.day(other.metadata.checked)))
        in_order = passages.in_reading_order(points)
        hit = Hit(
            **placed(metadata, self.clock),
            key_points=[render.dated(point) for point in in_order],
            headings=list(dict.fromkeys(point.heading[:200] for point in in_order if point.heading)),
            warnings=warnings + age_warnings(metadata, self.stale_days, self.clock, words),
            score=round(entry.candidate.score, 4),
            found_by=entry.candidate.found_by,
            weak=weak,
            outdated=entry.standing.superseded or bool(metadata.lineage.status) or metadata.is_expired(now),
            replaces=entry.replaces,
        )
        age = words.age.format(days=hit.age_days) if hit.age_days else words.today
        title = " › ".join(dict.fromkeys([metadata.title, *hit.headings[:1]]))
        # A note of one sentence is its own title, and need not be said twice.
        points = [point for point in points if point.day or point.text.rstrip("。.") != title or len(title) > 30]
        return hit, render.Digest(title, f"id: {metadata.id}, {age}", warnings, points)


def _is_private(view: View, request: RecallRequest, hits: list[Metadata]) -> bool:
    if any(hit.place.private for hit in hits):
        return True
    project = request.project or (request.near.project if request.near else None)
    if not (project and view.caller.name):
        return False
    keys = view.caller.aliases.keys("project", project)
    if any(hit.place.keys.project in keys for hit in hits):
        return False
    return not view.count(Scope({"project": keys}, private=False)) and bool(view.count(Scope({"project": keys})))


def _weigh(view: View, entry: Entry) -> tuple[list[Point], list[Point]]:
    """The points of its best passages, and of its last ones where it was appended to."""
    concepts, idfs = entry.candidate.subquery.concepts, entry.candidate.idfs
    later = view.last_chunks(entry.metadata, 12) if entry.metadata.appends else []
    return passages.weigh(entry.passages, concepts, idfs), passages.weigh(later, concepts, idfs)


def _explain(entry: Entry) -> Explanation:
    return Explanation(
        id=entry.metadata.id,
        title=entry.metadata.title,
        score=round(entry.candidate.score, 4),
        signals={name: round(share, 4) for name, share in entry.candidate.signals.items()},
        fit=round(entry.fit, 4),
        dropped=entry.dropped,
    )
