"""Memories that want a person's eye."""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from teamrecall.index.catalog import Scope
from teamrecall.index.problems import Finding, unreadable
from teamrecall.index.view import View
from teamrecall.language.sentences import sentences
from teamrecall.language.tokens import tickets
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Card
from teamrecall.recall.disagreement import differences
from teamrecall.recall.freshness import current
from teamrecall.recall.service import Recaller

COMPARED = 200  # memories a page, each against the whole store
_OFTEN = 3  # deliveries
_MOST = 30
_ALIKE, _NEAR_DUPLICATE = 0.85, 0.92  # cosines


class Pair(NamedTuple):
    newer: Card
    older: Card
    sentences: tuple[str, str] | None  # what each says, where they disagree


@dataclass
class Review:
    old: list[tuple[Card, int]]
    flagged: list[Card]
    disagreeing: list[Pair]
    duplicates: list[Pair]
    unreadable: list[tuple[Finding, Card | None]]
    next: int | None  # where comparing goes on


def _pair(one: Card, other: Card, said: tuple[str, str] | None) -> Pair:
    return Pair(one, other, said) if one.updated >= other.updated else Pair(other, one, said and (said[1], said[0]))


def review(recaller: Recaller, caller: Caller, after: int | None = None) -> Review:
    caller.require("read")
    now, stale_days = recaller.clock.now(), recaller.settings.stale_days
    recaller.events.flush()
    with recaller.events.state.read() as connection:
        query = "SELECT memory_id, count FROM deliveries WHERE count >= ? AND last > ? ORDER BY count DESC LIMIT 1000"
        lately = (now - timedelta(90)).timestamp()
        delivered = {row.memory_id: row[1] for row in connection.exec_driver_sql(query, (_OFTEN, lately))}
        reported = connection.exec_driver_sql("SELECT memory_id FROM flags ORDER BY at DESC LIMIT 1000").scalars().all()
        told = connection.exec_driver_sql("SELECT * FROM disagreements ORDER BY at DESC LIMIT 300").all()
    with recaller.index.view(caller) as view:
        cards = view.with_ids([*delivered, *reported, *(row.ours for row in told), *(row.theirs for row in told)])
        pairs = [
            _pair(cards[row.ours], cards[row.theirs], tuple(json.loads(row.sentences)))
            for row in told
            if row.ours in cards
            and row.theirs in cards
            and max(cards[row.ours].updated, cards[row.theirs].updated).timestamp() <= row.at
        ]
        recent, following = view.page(Scope(unexpired_at=now), COMPARED, after)
        pairs += _look_alikes(view, recaller, recent)
        live = {
            card.id for card in current(view, [*cards.values(), *(card for pair in pairs for card in pair[:2])], now)
        }
        findings = unreadable(recaller.index, caller)[: _MOST * 3]
        at_path = view.at_paths(finding.path for finding in findings)
    open_pairs: dict[frozenset[str], Pair] = {}
    for pair in pairs:
        both_verified = all(card.verified and card.verified >= pair.newer.updated for card in pair[:2])
        if {pair.newer.id, pair.older.id} <= live and not both_verified:
            open_pairs.setdefault(frozenset((pair.newer.id, pair.older.id)), pair)
    flagged = recaller.flagged([cards[name] for name in reported if name in cards and name in live])
    return Review(
        old=[
            (cards[i], n)
            for i, n in delivered.items()
            if i in cards and i in live and cards[i].age_days(now) > stale_days
        ][:_MOST],
        flagged=[cards[name] for name in reported if name in flagged][:_MOST],
        disagreeing=[pair for pair in open_pairs.values() if pair.sentences][:_MOST],
        duplicates=[pair for pair in open_pairs.values() if not pair.sentences][:_MOST],
        unreadable=[(finding, at_path.get(finding.path)) for finding in findings],
        next=following,
    )


def _look_alikes(view: View, recaller: Recaller, cards: list[Card]) -> list[Pair]:
    pairs = []
    for card, twin, cosine, ours, theirs in view.nearest_others(cards, recaller.models.calibrated, _ALIKE):
        if card.place.private == twin.place.private and tickets(ours.text) == tickets(theirs.text):
            differing = differences(sentences(ours.text), sentences(theirs.text))
            if differing or cosine >= _NEAR_DUPLICATE:
                pairs.append(_pair(card, twin, differing[0][:2] if differing else None))
    return pairs
