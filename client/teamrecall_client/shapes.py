"""The replies' types. The server may add fields."""

from __future__ import annotations

from typing import TypedDict


class Placed(TypedDict):
    id: str
    title: str
    summary: str
    project: str
    role: str
    owner: str
    work_unit: str | None
    phase: str | None
    path: str
    updated: str
    age_days: int
    warnings: list[str]


class Later(TypedDict):
    id: str
    title: str
    updated: str
    excerpt: str


class Correction(TypedDict):
    text: str
    id: str | None
    statement: str
    settlement_id: str | None


class Hit(Placed):
    key_points: list[str]
    headings: list[str]
    score: float
    confidence: float
    weak: bool
    later: list[Later]
    corrections: list[Correction]
    commit: str | None
    paths: list[str]
    fingerprints: dict[str, str]
    age_warning: str | None


class Memory(Placed):
    body: str
    relevant_passages: str | None
    corrections: list[Correction]
    tags: list[str]


class Offer(TypedDict):
    id: str
    title: str
    line: str


class Recalled(TypedDict):
    recall_id: str
    hits: list[Hit]
    text: str
    offers: list[Offer]
    told: list[str]
    leads: dict[str, float]
    notice: str | None
    age_note: str | None


class Related(TypedDict):
    id: str
    title: str
    owner: str
    path: str
    differs: list[dict[str, str]]
    excerpt: str
    statements: list[str]
    updated: str
    why: str
    file: str | None


class Saved(TypedDict):
    action: str
    id: str
    path: str
    reason: str
    related: list[Related]
    redacted: list[str]
    advice: str | None
    idempotency_key: str | None
    warnings: list[str]


class Settled(TypedDict):
    settlement_id: str
    memory_id: str
    other_id: str
    verdict: str
    notice: str | None


class Brief(TypedDict):
    text: str


class Change(Placed):
    change: str
    at: str
    replaces: list[dict[str, str]]
    corrects: list[dict[str, str]]
    spent: list[dict[str, str]]


class Changes(TypedDict):
    items: list[Change]
    omitted: int
    text: str
