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


class Hit(Placed):
    key_points: list[str]
    headings: list[str]
    score: float
    confidence: float
    weak: bool


class Memory(Placed):
    body: str
    tags: list[str]


class Recalled(TypedDict):
    recall_id: str
    hits: list[Hit]
    text: str
    notice: str | None


class Related(TypedDict):
    id: str
    title: str
    owner: str
    path: str
    differs: list[dict[str, str]]


class Saved(TypedDict):
    action: str
    id: str
    path: str
    reason: str
    related: list[Related]
    redacted: list[str]


class Brief(TypedDict):
    text: str
