"""Browse, What changed, and a memory's page."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.markdown import memory_html
from teamrecall.dashboard.page import render, words_for
from teamrecall.fields import Name
from teamrecall.memory.place import AXES
from teamrecall.reading.changes import ChangesRequest
from teamrecall.reading.shapes import ListRequest
from teamrecall.recall.corrections import corrections_of

router = APIRouter()
_PAGE_SIZE = 30
_MOST_VALUES, _MOST_EXPANDED = 12, 500  # of an axis
_MOST_CHANGES = 100


class BrowseRequest(ListRequest):
    model_config = ConfigDict(extra="ignore")
    expand: str = ""


@router.get("/browse")
def browse(request: Request, asked: Annotated[BrowseRequest, Query()], services: Using, caller: Who) -> Response:
    listing = services.reader.page(asked.model_copy(update={"limit": _PAGE_SIZE, "caller": None}), caller)
    scope = asked.scope(services.clock, caller.aliases)
    with services.index.view(caller) as view:
        total = view.count(scope)
        axes = {
            axis: view.axis_counts(scope, axis, _MOST_EXPANDED if axis == asked.expand else _MOST_VALUES + 1)
            for axis in AXES
        }
    chosen = {axis: value for axis, value in asked.axes().items() if value}
    return render(
        request,
        "browse",
        listing=listing,
        total=total,
        axes=axes,
        chosen=chosen,
        expand=asked.expand,
        most=_MOST_VALUES,
    )


@router.get("/changes")
def changes_page(
    request: Request,
    services: Using,
    caller: Who,
    project: Name = "",
    owner: Name = "",
    days: Annotated[int, Query(ge=1, le=9999)] = 7,
) -> Response:
    asked = ChangesRequest(since=f"{days}d", project=project or None, owner=owner or None, limit=_MOST_CHANGES)
    return render(
        request,
        "changes",
        changes=services.catching_up.changes(asked, caller),
        project=project,
        owner=owner,
        days=days,
        projects=services.reader.values_of("project", caller),
        owners=services.reader.values_of("owner", caller),
    )


@router.get("/memory/{memory_id:path}")
def memory_page(request: Request, memory_id: str, services: Using, caller: Who) -> Response:
    stored = services.reader.open(memory_id, caller)
    memory = services.reader.detail(stored, caller, words_for(request))
    reuse_count, reuses = services.metrics.reuses_of(memory.id, caller)
    with services.index.view(caller) as view:
        others = view.with_ids([*memory.supersedes, *(each.other_id for each in stored.ties.settlements)])
        corrections = corrections_of(view, stored, services.clock)
    corrections = replace(corrections, words=words_for(request))
    memory.warnings = [each for each in memory.warnings if each not in corrections.warnings()]  # they are in place
    settled = [(others[each.other_id], each) for each in stored.ties.settlements if each.other_id in others]
    linked = [(other, None) for other in others.values() if all(other is not each for each, _ in settled)]
    return render(
        request,
        "memory",
        memory=memory,
        html=memory_html(memory, corrections),
        may_change=caller.may_change(stored.place),
        versions=services.histories.of(memory_id, caller).items,
        ties=settled + linked,
        reuse_count=reuse_count,
        reuses=reuses,
    )
