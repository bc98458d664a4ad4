"""Memories that want a person's eye, from the whole store, the most recalled first."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import groupby, islice
from typing import Literal, NamedTuple

from cachetools import LRUCache

from teamrecall.index import look_alikes
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.problems import Finding, unreadable
from teamrecall.index.readiness import Readiness
from teamrecall.index.view import View
from teamrecall.language.disagreement import differences
from teamrecall.language.models.loading import Models
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import SHARED, Place
from teamrecall.metrics.flags import Flags
from teamrecall.metrics.log import EventLog
from teamrecall.recall.corrections import Correction
from teamrecall.recall.freshness import current
from teamrecall.recall.later import are_settled, is_unsettled
from teamrecall.review.documents import corrected_documents, revised_imports
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.runtime.jobs import Job
from teamrecall.state import deliveries, disagreements, flags

_OFTEN = 3  # deliveries
_LATELY = timedelta(days=90)
_LOOKED_AT = 1000  # rows of state.db
MOST = 200  # in each list
_MOST_NAMED = 5  # on a memory's page
_AT_ONCE = 40  # pairs that are looked up together
_FEW_CHANGES = 500  # so few are compared while a person waits; more are left to the job
_MOST_CHUNKS = 200
_COMPARING, _RESTING, _IDLE = 0.08, 0.25, 10  # seconds

Doubt = Literal["reported", "disputed"]


class Pair(NamedTuple):
    newer: Metadata
    older: Metadata
    sentences: tuple[str, str] | None  # what each says, where they disagree


class BrokenFile(NamedTuple):
    path: str
    findings: list[Finding]
    memory: Metadata | None  # what could be read of it


class _Suspected(NamedTuple):
    ours: str
    theirs: str
    versions: str = ""
    sentences: str | None = None  # as JSON


@dataclass
class Review:
    old: list[tuple[Metadata, int]]
    flagged: list[tuple[Metadata, str | None, Metadata | None]]  # with the reason, and what replaces it
    unsettled: list[Pair]  # that a reader was warned of lately
    corrected: list[tuple[Metadata, list[Correction]]]  # documents that are still to be mended at their source
    revised: list[Pair]  # the older was superseded, and has changed at its source since
    disagreeing: list[Pair]
    duplicates: list[Pair]
    unreadable: list[BrokenFile]
    is_comparing: bool
    is_cut: bool  # at a limit, so that there are more


def pair_of(one: Metadata, other: Metadata, said: tuple[str, str] | None = None) -> Pair:
    return Pair(one, other, said) if one.updated >= other.updated else Pair(other, one, said and (said[1], said[0]))


@dataclass
class Reviewer:
    state: Database
    events: EventLog
    flags: Flags
    index: Index
    readiness: Readiness
    models: Models
    clock: Clock
    stale_days: int
    _says: LRUCache[object, bool] = field(default_factory=lambda: LRUCache(_LOOKED_AT * 4))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def job(self, only_if: Callable[[], bool] | None) -> Job:
        """It takes a quarter of a core at most, and nothing until somebody has opened the inbox."""

        def step() -> float:
            is_wanted = self.readiness.meaning == "ready" and look_alikes.has_begun(self.index)
            return _RESTING if is_wanted and look_alikes.compare_some(self.index, self.models, _COMPARING) else _IDLE

        return Job("comparing", step, only_if=only_if)

    def review(self, caller: Caller, only_own: bool = False) -> Review:
        """With `only_own`, about the caller's memories and those that belong to nobody."""
        caller.require("read")
        self.events.flush()
        now = self.clock.now()
        waiting = self.readiness.embedder and look_alikes.waiting(self.index)
        if waiting and (waiting <= _FEW_CHANGES or not look_alikes.has_begun(self.index)):
            waiting = look_alikes.compare_some(self.index, self.models, _COMPARING)
        with self.state.read() as connection:
            recalled = deliveries.most_frequent(connection, 1, (now - _LATELY).timestamp(), _LOOKED_AT)
            reported = sorted(flags.latest(connection, _LOOKED_AT), key=lambda each: -recalled.get(each, 0))
            rows = disagreements.latest(connection, _LOOKED_AT)
        told = [_Suspected(row.ours, row.theirs, "", row.sentences) for row in rows if row.sentences]
        warned = [_Suspected(row.ours, row.theirs) for row in rows if row.at > (now - _LATELY).timestamp()]
        delivered = {memory_id: count for memory_id, count in recalled.items() if count >= _OFTEN}
        alike = [_Suspected(*each) for each in look_alikes.all_found(self.index)]
        listed: set[frozenset[str]] = set()

        def is_wanted(*owners: str) -> bool:
            return not only_own or any(owner == SHARED or caller.is_(owner) for owner in owners)

        def first(suspected: list[_Suspected], holds: Callable[[View, _Suspected, Pair], bool]) -> list[Pair]:
            suspected.sort(key=lambda each: -recalled.get(each.ours, 0) - recalled.get(each.theirs, 0))
            wanted = [
                each
                for each in suspected
                if each.ours in owners and each.theirs in owners and is_wanted(owners[each.ours], owners[each.theirs])
            ]
            return list(islice(self._still_open(view, wanted, holds, listed), MOST))

        with self.index.view(caller) as view:
            paired = (memory_id for each in [*told, *warned, *alike] for memory_id in (each.ours, each.theirs))
            owners = view.owners_of({*delivered, *reported, *paired})
            single = [each for each in [*delivered, *reported] if each in owners and is_wanted(owners[each])]
            stale = view.keys_of(each for each in single if each in delivered)
            older = Scope(keys=stale, until=now - timedelta(self.stale_days))
            chosen = [*view.page(older, _LOOKED_AT)[0], *view.with_ids(set(single).intersection(reported)).values()]
            live = {each.id: each for each in current(view, [each for each in chosen if each.kind != "commit"], now)}
            disagreeing = first(told + [each for each in alike if each.sentences], self._still_disagree)
            duplicates = first([each for each in alike if not each.sentences], _are_unchanged)
            unsettled = first(warned, _is_unsettled)
            documents = (each for each in corrected_documents(view, self.clock) if is_wanted(each[0].place.keys.owner))
            corrected = list(islice(documents, MOST))
            revised = [pair for pair in revised_imports(view) if is_wanted(*(each.place.keys.owner for each in pair))]
            reports = self.flags.among(live[memory_id] for memory_id in reported if memory_id in live)
            successors = view.with_ids(filter(None, (report.replaced_by for report in reports.values())))
            findings = (
                each for each in unreadable(self.index, caller) if is_wanted(Place.of_path(each.path).keys.owner)
            )
            broken = _by_file(view, findings)
        flagged = [(live[each], reports[each]) for each in reported if each in reports][:MOST]
        often = [(live[memory_id], count) for memory_id, count in delivered.items() if memory_id in live]
        old = [(memory, count) for memory, count in often if memory.age_days(now) > self.stale_days][:MOST]
        lists = (old, flagged, unsettled, corrected, revised, disagreeing, duplicates, broken)
        return Review(
            old=old,
            flagged=[(memory, report.reason, successors.get(report.replaced_by or "")) for memory, report in flagged],
            unsettled=unsettled,
            corrected=corrected,
            revised=[Pair(newer, older, None) for newer, older in revised[:MOST]],
            disagreeing=disagreeing,
            duplicates=duplicates,
            unreadable=broken,
            is_comparing=bool(waiting),
            is_cut=any(len(each) >= MOST for each in lists),
        )

    def disagreeing_with(self, memory_id: str, caller: Caller) -> list[Metadata]:
        """Those with which the inbox has it waiting."""
        with self.state.read() as connection:
            rows = disagreements.of_memory(connection, memory_id)
        suspected = [_Suspected(row.ours, row.theirs, "", row.sentences) for row in rows]
        suspected += [_Suspected(*each) for each in look_alikes.found_for(self.index, memory_id)]
        with self.index.view(caller) as view:
            pairs = self._still_open(view, [each for each in suspected if each.sentences], self._still_disagree, set())
            return [pair.older if pair.newer.id == memory_id else pair.newer for pair in islice(pairs, _MOST_NAMED)]

    def doubts(self, ids: Iterable[str], caller: Caller) -> dict[str, Doubt]:
        """By id, for the few memories of a list: why each waits in the inbox, where it may be untrue."""
        self.events.flush()
        with self.index.view(caller) as view:
            memories = view.with_ids(ids)
        doubts: dict[str, Doubt] = dict.fromkeys(self.flags.among(memories.values()), "reported")
        return doubts | {each: "disputed" for each in memories if self.disagreeing_with(each, caller)}

    def _still_disagree(self, view: View, _: _Suspected, pair: Pair) -> bool:
        said = pair.sentences or ("", "")
        return all(
            self._still_says(view, memory, its) for memory, its in zip((pair.newer, pair.older), said, strict=True)
        )

    def _still_says(self, view: View, memory: Metadata, sentence: str) -> bool:
        key = (memory.version, hash(sentence))
        with self._lock:
            answer = self._says.get(key)
        if answer is None:
            answer = _still_says(view, memory, sentence)
            with self._lock:
                self._says[key] = answer
        return answer

    def _still_open(
        self,
        view: View,
        suspected: list[_Suspected],
        holds: Callable[[View, _Suspected, Pair], bool],
        listed: set[frozenset[str]],
    ) -> Iterator[Pair]:
        """Each pair once, unless either is superseded, or both were verified since or said to hold."""
        for start in range(0, len(suspected), _AT_ONCE):
            batch = suspected[start : start + _AT_ONCE]
            memories = view.with_ids(memory_id for each in batch for memory_id in (each.ours, each.theirs))
            written = [memory for memory in memories.values() if memory.kind != "commit"]
            live = {memory.id: memory for memory in current(view, written, self.clock.now())}
            for each in batch:
                ids = frozenset((each.ours, each.theirs))
                if ids in listed or not ids <= live.keys():
                    continue
                said = tuple(json.loads(each.sentences)) if each.sentences else None
                pair = pair_of(live[each.ours], live[each.theirs], said)
                both = (pair.newer, pair.older)
                are_verified = all(memory.verified and memory.verified >= pair.newer.updated for memory in both)
                if not are_verified and not are_settled(*both) and holds(view, each, pair):
                    listed.add(ids)
                    yield pair


def _by_file(view: View, findings: Iterable[Finding]) -> list[BrokenFile]:
    files = {path: list(its) for path, its in islice(groupby(findings, lambda each: each.path), MOST)}
    at_path = view.at_paths(files)
    return [BrokenFile(path, its, at_path.get(path)) for path, its in files.items()]


def _are_unchanged(_: View, suspected: _Suspected, pair: Pair) -> bool:
    return {pair.newer.version, pair.older.version} == set(suspected.versions.split())


def _is_unsettled(_: View, suspected: _Suspected, pair: Pair) -> bool:
    return pair.newer.id == suspected.ours and is_unsettled(pair.newer, pair.older)


def _still_says(view: View, memory: Metadata, sentence: str) -> bool:
    """Unless the sentence was edited away, or a later section corrects it."""
    chunks = view.last_chunks(memory, _MOST_CHUNKS)
    holding = [chunk.section for chunk in chunks if any(sentence.rstrip("…") in said for said in chunk.statements)]
    later = [said for chunk in chunks if holding and chunk.section > max(holding) for said in chunk.statements]
    return bool(holding) and not differences([sentence], later)
