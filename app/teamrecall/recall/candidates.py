"""Retrieves dozens of candidates for each sub-query, by words and by meaning."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from teamrecall.index.engine.catalog import Scope
from teamrecall.index.view import View
from teamrecall.language.models.interfaces import Embedder
from teamrecall.language.models.loading import Models
from teamrecall.recall.features import Matches, match
from teamrecall.recall.query import SubQuery
from teamrecall.recall.weights import Table


class Boost(NamedTuple):
    """Memories that are preferred. They get places of their own among the candidates."""

    signal: str
    amount: float
    scope: Scope
    axis: str | None = None


def near_boosts(near: dict[str, set[str]], preferences: Table) -> list[Boost]:
    """The caller's project comes first, and without an amount: its weight is the fitted feature `near`."""
    project = {"project": near["project"]} if "project" in near else {}
    boosts = [Boost("near", 0, Scope(project))] if project else []
    for axis in ("work_unit", "phase", "role", "owner"):
        if axis in near:
            boosts.append(Boost("near", preferences[f"near_{axis}"], Scope(project | {axis: near[axis]}), axis))
    return boosts


def retrieve(
    view: View,
    subquery: SubQuery,
    scope: Scope,
    boosts: Sequence[Boost],
    has_home: bool,
    embedder: Embedder | None,
    models: Models,
) -> Matches:
    """`has_home` says that the first boost is the caller's project."""
    vector = embedder.query(subquery.text) if embedder else None
    found = view.search(scope, subquery.concepts, vector, [boost.scope for boost in boosts], has_home=has_home)
    found = replace(found, cosine=models.calibrated(found.cosine), background=models.calibrated(found.background))
    in_ticket = next(
        (mask for boost, mask in zip(boosts, found.boosted, strict=True) if boost.axis == "work_unit"), None
    )
    return replace(match(subquery, found, has_home=has_home), in_callers_ticket=in_ticket, vector=vector)
