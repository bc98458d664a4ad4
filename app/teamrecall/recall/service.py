"""Answers a recall, and logs it."""

import logging
import time
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from teamrecall.access.aliases import Aliases, load_aliases
from teamrecall.clock import Clock, iso
from teamrecall.config import Settings
from teamrecall.errors import Unavailable
from teamrecall.index.follower import Follower
from teamrecall.index.index import Index
from teamrecall.index.view import View
from teamrecall.language.models import Models
from teamrecall.language.scripts import is_japanese
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Card, new_id
from teamrecall.metrics.log import EventLog
from teamrecall.metrics.reuse import flagged
from teamrecall.recall import keypoints, text
from teamrecall.recall.dates import named_period
from teamrecall.recall.freshness import age_warnings, status_warnings
from teamrecall.recall.gather import favour_near, favour_period, gather
from teamrecall.recall.glossary import glossary_of
from teamrecall.recall.keypoints import Point
from teamrecall.recall.question import aspects
from teamrecall.recall.record import Answered, as_event
from teamrecall.recall.selection import select
from teamrecall.recall.shapes import Explanation, Funnel, Hit, RecallReply, RecallRequest
from teamrecall.recall.shortlist import SHORTLIST, Entry, in_doubt, rerank, shortlist
from teamrecall.recall.turns import Turns
from teamrecall.recall.wording import Words, words_in

log = logging.getLogger(__name__)
_BUDGET_OF_A_HIT = 600


def placed(card: Card, clock: Clock) -> dict[str, Any]:
    """The fields that every reply about a memory has."""
    facts = {"id": card.id, "title": card.title, "summary": card.summary, "path": card.path}
    return facts | card.place.axes() | {"updated": iso(card.updated), "age_days": card.age_days(clock.now())}


@dataclass
class Recaller:
    index: Index
    follower: Follower
    models: Models
    events: EventLog
    settings: Settings
    clock: Clock
    _turns: Turns = field(default_factory=Turns)

    def recall(self, request: RecallRequest, caller: Caller, *, logged: bool = True) -> RecallReply:
        return self.submit(request, caller, logged=logged).result()

    def submit(self, request: RecallRequest, caller: Caller, *, logged: bool = True) -> Future[RecallReply]:
        work = partial(self._recall, request, caller, logged, time.perf_counter())
        return self._turns.take(work, slow=request.depth == "deep")

    def _recall(self, request: RecallRequest, caller: Caller, logged: bool, began: float) -> RecallReply:
        aliases = self.aliases()
        caller = caller.named(aliases.current("owner", request.caller))
        caller.require("read")
        with self.index.view(caller) as view:
            reply, cards = self._answer(view, request, aliases)
        if logged:
            answered = Answered(request, caller, reply, cards, self.clock.now(), (time.perf_counter() - began) * 1000)
            self.events.add(as_event(answered, aliases, keep_query=self.settings.query_days > 0))
        return reply

    def aliases(self) -> Aliases:
        try:
            return load_aliases(self.events.state)
        except Unavailable as error:
            log.error("former names are not resolved: %s", error)
            return Aliases({})

    def flagged(self, cards: list[Card]) -> set[str]:
        try:
            return flagged(self.events.state, cards)
        except Unavailable as error:
            log.error("reports of outdated memories are not shown: %s", error)
            return set()

    def _answer(self, view: View, request: RecallRequest, aliases: Aliases) -> tuple[RecallReply, list[Card]]:
        now, query, meaning, recall_id = self.clock.now(), request.query, self.follower.meaning, new_id()
        scope = replace(request.scope(self.clock, aliases), unexpired_at=None if request.include_outdated else now)
        near = request.near.axes() if request.near else {}
        favours = favour_near({axis: aliases.keys(axis, value) for axis, value in near.items() if value})
        if len(query) < 400 and (period := named_period(query, self.clock.day())):
            favours += favour_period(period, self.clock)
            query = query.replace(period.relative, "").strip() or query
        asked = aspects(query, glossary_of(self.index.store.root), view.rarities)
        gathered = gather(view, self.follower, self.models, asked, scope, favours)
        size = max(SHORTLIST, request.limit)
        entries = shortlist(view, gathered.candidates, size, request.include_outdated, now, self.flagged)
        self._rerank(entries, request.depth)

        weighed = cache(partial(_weigh, view))

        def points(entry: Entry, count: int) -> list[Point]:
            best, later = weighed(entry)
            chosen = keypoints.choose(best, count, later)
            opened = self.clock.day(entry.card.created) if entry.card.appends else None
            return [point._replace(day=point.day or opened) for point in chosen]

        chosen, weak = select(
            entries, request.limit, request.origin == "hook", lambda entry: [p.text for p in points(entry, 1)[:1]]
        )
        for entry in chosen:
            if {entry.card.id, f"{entry.card.id}@{iso(entry.card.updated)}"} & set(request.shown):
                entry.dropped = "already shown"
        chosen = [entry for entry in chosen if not entry.dropped]
        words = words_in(asked[0].japanese if asked else is_japanese(query))
        shown = [self._hit(entry, points(entry, 1 if rank else 3), weak, words) for rank, entry in enumerate(chosen)]
        notice = None if meaning == "ready" else getattr(words, meaning)
        notes = [notice] if notice else []
        if any(hit.age_days > self.settings.stale_days for hit, _ in shown):
            notes.append(words.stale_once.format(days=self.settings.stale_days))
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
            text=text.render([digest for _, digest in shown], notes, recall_id, budget),
            meaning=meaning,
            notice=notice,
            explain=[_explain(entry) for entry in chosen + [e for e in entries if e not in chosen]]
            if request.explain
            else None,
        )
        return reply, [entry.card for entry in chosen]

    def _rerank(self, entries: list[Entry], depth: str) -> None:
        reranker = self.models.reranker
        if reranker and depth != "fast" and (doubtful := in_doubt(entries, deep=depth == "deep")):
            with self._turns.reranking(insist=depth == "deep") as granted:
                if granted:
                    rerank(reranker, entries, doubtful)

    def _hit(self, entry: Entry, points: list[Point], weak: bool, words: Words) -> tuple[Hit, text.Digest]:
        card, now = entry.card, self.clock.now()
        warnings = [words.weak] * weak + status_warnings(card, entry.standing, entry.flagged, self.clock, words)
        warnings += [words.replaces.format(id=older) for older in entry.replaces[:3]]
        for other in entry.disagrees:
            warnings.append(words.disagrees.format(id=other.card.id, day=self.clock.day(other.card.checked)))
        in_order = keypoints.in_reading_order(points)
        hit = Hit(
            **placed(card, self.clock),
            key_points=[text.dated(point) for point in in_order],
            headings=list(dict.fromkeys(point.heading[:200] for point in in_order if point.heading)),
            warnings=warnings + age_warnings(card, self.settings.stale_days, self.clock, words),
            score=round(entry.candidate.score, 4),
            found_by=entry.candidate.found_by,
            weak=weak,
            outdated=entry.standing.superseded or card.is_expired(now),
            replaces=entry.replaces,
        )
        age = words.age.format(days=hit.age_days) if hit.age_days else words.today
        title = " › ".join(dict.fromkeys([card.title, *hit.headings[:1]]))
        # A note of one sentence is its own title, and need not be said twice.
        points = [point for point in points if point.day or point.text.rstrip("。.") != title or len(title) > 30]
        return hit, text.Digest(title, f"id: {card.id}, {age}", warnings, points)


def _weigh(view: View, entry: Entry) -> tuple[list[Point], list[Point]]:
    """The points of its best passages, and of its last ones where it was appended to."""
    concepts, rarities = entry.candidate.aspect.concepts, entry.candidate.rarities
    later = view.passages_of(entry.card, 12) if entry.card.appends else []
    return keypoints.weigh(entry.passages, concepts, rarities), keypoints.weigh(later, concepts, rarities)


def _explain(entry: Entry) -> Explanation:
    return Explanation(
        id=entry.card.id,
        title=entry.card.title,
        score=round(entry.candidate.score, 4),
        signals={name: round(share, 4) for name, share in entry.candidate.signals.items()},
        fit=round(entry.fit, 4),
        dropped=entry.dropped,
    )
