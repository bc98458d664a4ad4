"""Turns the chosen hits into a reply: their passages, their warnings, the text and the explanation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from teamrecall.index.readiness import Meaning
from teamrecall.index.view import View
from teamrecall.language.models.interfaces import Reranker
from teamrecall.language.scripts import is_japanese
from teamrecall.memory.model import Metadata, new_id
from teamrecall.recall import render
from teamrecall.recall.corrections import Corrections, corrections_of
from teamrecall.recall.freshness import age_warnings, as_seen, status_warnings
from teamrecall.recall.later import Later, later_than
from teamrecall.recall.marks import is_told_whole, mark_of, marks_of
from teamrecall.recall.passages import SHORT_NOTE, Quote, choose, is_read_whole, read_passages, weigh
from teamrecall.recall.periods import is_missed
from teamrecall.recall.pipeline import Ranked, Retrieved
from teamrecall.recall.shapes import (
    CorrectedStatement,
    Explanation,
    Funnel,
    Hit,
    LaterMemory,
    PassageExplanation,
    RecallReply,
    RecallRequest,
    placed,
)
from teamrecall.recall.shortlist import SHORTLIST, Entry
from teamrecall.recall.weights import Weights, probability
from teamrecall.recall.wording import Words, words_in
from teamrecall.runtime.clock import Clock
from teamrecall_shared.text import iso, truncate

BUDGET_OF_A_HIT = 600  # characters
_BUDGET_UNASKED = 950  # a quote that does not help costs the agent all of this
_MOST_KEY_POINTS = 5
_MOST_REPLACED_NAMED = 3
_FEATURES_EXPLAINED = 3


Pairs = list[tuple[Entry, Entry]]


def _corrections_first(hits: list[Entry], corrections: dict[Entry, Corrections]) -> tuple[list[Entry], Pairs]:
    """A hit goes ahead of one whose best chunk it corrects. Also gives those pairs."""
    ordered, pairs = list(hits), []
    for older in hits:
        marked = " ".join(corrections[older].marked_block(each.block).text for each in older.matched.blocks)
        correctors = {each.by.id for each in corrections[older].due(marked) if each.by}
        for newer in (hit for hit in hits if hit.memory.id in correctors):
            pairs.append((older, newer))
            if ordered.index(newer) > ordered.index(older):
                ordered.remove(newer)
                ordered.insert(ordered.index(older), newer)
    return ordered, pairs


def _marked(quotes: Sequence[Quote], corrections: Corrections) -> list[Quote]:
    return [
        replace(quote, passage=replace(quote.passage, block=corrections.marked_block(quote.passage.block)))
        for quote in quotes
    ]


@dataclass(frozen=True)
class Replier:
    view: View
    request: RecallRequest
    weights: Weights
    clock: Clock
    stale_days: int
    words: Words | None = None

    def reply(self, retrieved: Retrieved, ranked: Ranked, meaning: Meaning, reranker: Reranker | None) -> RecallReply:
        """With a reranker, it also reads the hits' best chunks."""
        request, selection, recall_id = self.request, ranked.selection, new_id()
        in_japanese = retrieved.matches[0].subquery.japanese if retrieved.matches else is_japanese(request.query)
        words = self.words or words_in(in_japanese)
        shown = [entry for entry in selection.hits if is_told_whole(entry.memory, request.shown)]
        hits = [entry for entry in selection.hits if entry not in shown]
        corrections = {entry: self.corrections_of(entry.memory) for entry in hits}
        hits, correcting = _corrections_first(hits, corrections)
        incomplete = None if meaning == "ready" else getattr(words, meaning)
        remarks = self._remarks(retrieved, selection.hits, words)
        later = later_than(self.view, hits, ranked.entries, self.weights, self.clock)
        named = [each for its in later.values() for each in its if not each.warns and request.origin != "hook"]
        later = {memory_id: [each for each in its if each.warns] for memory_id, its in later.items()}
        warnings = [self._warnings(entry, ranked, later[entry.memory.id], words) for entry in hits]
        passages = [read_passages(self.view, entry, entry is hits[0], reranker) for entry in hits]
        table = self.weights.passages_deep if reranker else self.weights.passages
        weighed = [self._untold(weigh(each, table, self.weights)) for each in passages]

        digests = [
            render.Digest(
                title=corrections[entry].marked(entry.memory.title),
                corrections=corrections[entry],
                facts=self._facts(entry.memory, words),
                warnings=its_warnings,
                opened=self._opened(entry.memory),
                positions=[passage.position for passage in its_passages],
                is_read_whole=is_read_whole(entry, entry is hits[0]),
                later=self._later_lines(later[entry.memory.id], selection.hits),
            )
            for entry, its_warnings, its_passages in zip(hits, warnings, passages, strict=True)
        ]
        is_old = any(entry.memory.age_days(self.clock.now()) > self.stale_days for entry in hits)
        age_note = words.stale_once.format(days=self.stale_days) if is_old else None
        notes = list(
            filter(None, [incomplete, age_note, *(words.newer + line for line in self._later_lines(named, []))])
        )
        budget = request.budget or (_BUDGET_UNASKED if request.origin == "hook" else BUDGET_OF_A_HIT * request.limit)
        opening = "".join(f"{line}\n" for line in [words.weak_reply] * selection.is_weak + remarks)
        opening = opening if budget > 2 * len(opening) else ""
        framed = render.frame(digests, notes, recall_id, budget - len(opening), words)
        room = budget - len(opening) - len(framed.text(words))
        chosen = self._quotes(hits, ranked, weighed, later, correcting, room)
        quotes = [_marked(its, corrections[entry]) for entry, its in zip(hits, chosen, strict=True)]

        text = opening + render.render(framed, quotes, budget - len(opening), words) if hits else ""

        candidates = max(retrieved.considered, len(hits))
        dropped = selection.dropped | {entry.memory.id: "already shown" for entry in shown}
        return RecallReply(
            recall_id=recall_id,
            hits=[
                self._hit(entry, ranked, its or all_its[:1], warned, later[entry.memory.id], corrections[entry], words)
                for entry, its, all_its, warned in zip(hits, chosen, weighed, warnings, strict=True)
            ],
            funnel=Funnel(
                searched=retrieved.searched,
                candidates=candidates,
                shortlisted=min(max(SHORTLIST, request.limit), len(ranked.entries), candidates),
                returned=len(hits),
            ),
            text=text,
            told=self._told(hits, weighed, quotes, text) if request.origin == "hook" else [],
            meaning=meaning,
            notice=" ".join(filter(None, [*remarks, incomplete])) or None,
            age_note=age_note,
            explain=self._explain(ranked, dict(zip(hits, quotes, strict=True)), dropped) if request.explain else None,
            silence=self._why_silent(retrieved, ranked) if request.explain and not hits else None,
        )

    def corrections_of(self, memory: Metadata) -> Corrections:
        return corrections_of(self.view, memory, self.clock, self.words)

    def _remarks(self, retrieved: Retrieved, hits: list[Entry], words: Words) -> list[str]:
        """On how the query was read."""
        remarks = [words.respelled.format(typed=typed, meant=meant) for typed, meant in retrieved.respelled.items()]
        if period := retrieved.period:
            days = " – ".join(dict.fromkeys(map(str, (period.first, period.last))))
            if retrieved.listed == 0:
                remarks.append(words.nothing_then.format(period=days))
            elif retrieved.listed and retrieved.listed > len(hits):
                remarks.append(words.more_then.format(count=retrieved.listed, period=days))
            elif is_missed(period, [hit.memory for hit in hits], self.clock):
                remarks.append(words.nothing_on_this_then.format(period=days))
        return remarks

    def _untold(self, quotes: list[Quote]) -> list[Quote]:
        shown = set(self.request.shown)
        return [quote for quote in quotes if mark_of(quote.passage.block) not in shown] if shown else quotes

    def _told(self, hits: list[Entry], weighed: list[list[Quote]], quotes: list[list[Quote]], text: str) -> list[str]:
        """A passage that was cut to fit counts as told."""
        told = []
        for entry, all_its, chosen in zip(hits, weighed, quotes, strict=True):
            said = {quote.passage.position for quote in chosen if quote.passage.block.text in text}
            blocks = [quote.passage.block for quote in all_its if quote.passage.position in said]
            told += marks_of(
                entry.memory, blocks, is_whole=entry.memory.size <= SHORT_NOTE and len(said) == len(all_its)
            )
        return told

    def _quotes(
        self,
        hits: list[Entry],
        ranked: Ranked,
        weighed: list[list[Quote]],
        later: dict[str, list[Later]],
        correcting: Pairs,
        room: int,
    ) -> list[list[Quote]]:
        thresholds, sharpness = self.weights.thresholds, self.weights.sharpness
        best = max((entry.score for entry in ranked.selection.hits), default=0)
        odds = {entry: math.exp(sharpness * (entry.score - best)) for entry in ranked.selection.hits}
        by_id = {entry.memory.id: entry for entry in hits}
        changing = [(hit, by_id[new.id]) for hit in hits for new, *_ in later[hit.memory.id] if new.id in by_id]
        for pair in ranked.selection.disagreeing + changing + correcting:  # the reader must see both sides
            odds |= {entry: max(odds.get(each, 0) for each in pair) for entry in pair if entry in odds}
        shares = [odds[entry] / sum(odds.values()) for entry in hits]
        worth = thresholds["worth_quoting_hook" if self.request.origin == "hook" else "worth_quoting"]
        if ranked.selection.is_weak:
            worth *= thresholds["weak_costs"]
        if self.request.budget or self.request.limit > RecallRequest.model_fields["limit"].default:
            worth *= min(1, (3 * BUDGET_OF_A_HIT / max(room, 1)) ** 2)  # the caller asked for more
        return choose(weighed, shares, [entry.memory.size for entry in hits], room, worth)

    def _facts(self, memory: Metadata, words: Words) -> str:
        """Whose it is and when. The project and ticket are named where they are not the caller's."""
        request, aliases = self.request, self.view.caller.aliases
        facts = [f"id: {memory.id}", memory.place.owner, str(self.clock.day(memory.updated))]
        for axis in ("project", "work_unit"):
            own = (request.near and getattr(request.near, axis)) or getattr(request, axis)
            value = getattr(memory.place, axis)
            if value and not (own and getattr(memory.place.keys, axis) in aliases.keys(axis, own)):
                facts.append(getattr(words, f"other_{axis}" if own else axis).format(name=value))
        return ", ".join(facts)

    def _opened(self, memory: Metadata) -> date | None:
        return self.clock.day(memory.created) if memory.appends else None

    def _later_lines(self, later: list[Later], hits: list[Entry]) -> list[str]:
        """One that is a hit itself gets a warning instead."""
        lines = []
        for memory, excerpt, _ in later:
            if all(memory.id != hit.memory.id for hit in hits):
                title = "" if excerpt.startswith(memory.title.rstrip("…")) else f"{truncate(memory.title, 80)} "
                lines.append(
                    f"{title}(id: {memory.id}, {memory.place.owner}, {self.clock.day(memory.updated)}) {excerpt}"
                )
        return lines

    def _warnings(self, entry: Entry, ranked: Ranked, later: list[Later], words: Words) -> list[str]:
        amendments, report = self.view.amendments(entry.memory), as_seen(self.view, entry.report)
        warnings = status_warnings(entry.memory, entry.standing, amendments, report, self.clock, words)
        warnings += [words.other_version.format(name=entry.other_version)] if entry.other_version else []
        warnings += [words.replaces.format(id=older) for older in entry.replaces[:_MOST_REPLACED_NAMED]]
        for pair in ranked.selection.disagreeing:
            for other in (each.memory for each in pair if entry in pair and each is not entry):
                warnings.append(words.disagrees.format(id=other.id, day=self.clock.day(other.checked)))
        told = {each.memory.id for pair in ranked.selection.disagreeing if entry in pair for each in pair}
        untold = {hit.memory.id for hit in ranked.selection.hits} - told
        return warnings + [words.later_is_a_hit.format(id=memory.id) for memory, *_ in later if memory.id in untold]

    def _hit(
        self,
        entry: Entry,
        ranked: Ranked,
        quotes: Sequence[Quote],
        warnings: list[str],
        later: list[Later],
        corrections: Corrections,
        words: Words,
    ) -> Hit:
        memory, is_weak = entry.memory, ranked.selection.is_weak
        points = _marked(quotes[:_MOST_KEY_POINTS], corrections)
        # What merely introduces the next point is part of that one.
        leads = {
            line.strip().removeprefix("- ")
            for quote in points
            if quote.passage.block.kind != "code"
            for line in quote.passage.block.lead_in
        }
        points = [quote for quote in points if quote.passage.block.text not in leads]
        key_points = [render.key_point(each, self._opened(memory), words) for each in render.in_reading_order(points)]
        innermost = (quote.passage.block.headings[-1] for quote in quotes if quote.passage.block.headings)
        headings = list(map(corrections.marked, dict.fromkeys(innermost)))
        due = corrections.due(
            " ".join([*key_points, *headings, *map(corrections.marked, (memory.title, memory.summary))])
        )
        of_age = age_warnings(memory, self.stale_days, self.clock, words)
        leading = corrections.lines(corrections.due(" ".join([*key_points, *headings])))
        return Hit(
            **placed(memory, self.clock, corrections),
            key_points=leading + key_points,
            markdown="\n\n".join([*leading, render.as_markdown(points, words)]),
            headings=headings,
            corrections=list(map(CorrectedStatement.of, due)),
            warnings=([words.weak] if is_weak else []) + warnings + of_age,
            score=round(entry.score, 4),
            confidence=round(probability(ranked.assessment.answers[memory.id]), 3),
            found_by=entry.candidate.found_by,
            weak=is_weak,
            outdated=entry.standing.superseded or bool(memory.lineage.status) or memory.is_expired(self.clock.now()),
            replaces=list(entry.replaces),
            later=[
                LaterMemory(id=each.id, title=each.title, updated=iso(each.updated), excerpt=excerpt)
                for each, excerpt, _ in later
            ],
            commit=memory.ties.commit,
            fingerprints=memory.ties.fingerprints,
            paths=memory.ties.paths,
            age_warning=next(iter(of_age), None),
        )

    def _explain(self, ranked: Ranked, quotes: dict[Entry, list[Quote]], dropped: dict[str, str]) -> list[Explanation]:
        fit = probability(ranked.assessment.on_topic) - self.weights.thresholds["off_topic_below"]
        return [
            Explanation(
                id=entry.memory.id,
                title=entry.memory.title,
                score=round(entry.score, 4),
                signals={name: round(share, 4) for name, share in entry.candidate.signals.items()},
                fit=round(fit, 4),
                confidence=round(probability(ranked.assessment.answers[entry.memory.id]), 3),
                dropped=dropped.get(entry.memory.id),
                passages=[self._explain_quote(quote) for quote in quotes.get(entry, ())],
            )
            for entry in [*quotes, *(entry for entry in ranked.entries if entry not in quotes)]
        ]

    def _explain_quote(self, quote: Quote) -> PassageExplanation:
        shares = {name: self.weights.passages.get(name, 0) * value for name, value in quote.passage.features.items()}
        helping = sorted(
            (name for name in shares if shares[name] > 0 and name != "length"), key=lambda name: -shares[name]
        )
        return PassageExplanation(
            text=truncate(quote.passage.block.text, 80),
            chance=round(quote.chance, 3),
            why=quote.why,
            features=helping[:_FEATURES_EXPLAINED],
        )

    def _why_silent(self, retrieved: Retrieved, ranked: Ranked) -> str | None:
        if retrieved.is_small_talk:
            return "the query is small talk"
        if ranked.selection.hits:
            return "every hit was already shown"
        if all(entry.dropped for entry in ranked.entries):
            return "no current memory in scope matches"
        return ranked.selection.silence
