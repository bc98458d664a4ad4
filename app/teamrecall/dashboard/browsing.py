"""Browse, What changed, and a memory's page."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.markdown import document_of
from teamrecall.dashboard.page import render, words_for
from teamrecall.fields import Name
from teamrecall.memory.place import AXES
from teamrecall.reading.changes import ChangesRequest
from teamrecall.reading.shapes import ListRequest

router = APIRouter()
_PAGE_SIZE = 30
_MOST_VALUES, _MOST_EXPANDED = 12, 500  # of an axis
_MOST_CHANGES = 100


class BrowseRequest(ListRequest):
    model_config = ConfigDict(extra="ignore")
    expand: str = ""


@router.get("/browse")
def browse(request: Request, asked: Annotated[BrowseRequest, Query()], services: Using, caller: Who) -> Response:
    listing = services.reader.page(
        asked.model_copy(update={"limit": _PAGE_SIZE, "caller": None}), caller, words_for(request)
    )
    most = {axis: _MOST_EXPANDED if axis == asked.expand else _MOST_VALUES + 1 for axis in AXES}
    total, axes = services.browser.facets(asked, most, caller)
    chosen = {axis: value for axis, value in (asked.axes() | {"type": asked.type}).items() if value}
    return render(
        request,
        "browse",
        listing=listing,
        total=total,
        statuses=services.browser.out_of_force((item.id for item in listing.items), caller),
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
        changes=services.catching_up.changes(asked, caller, words_for(request)),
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
    neighbours = services.browser.neighbours(stored, caller, words_for(request))
    corrections = neighbours.corrections
    coded = {warning: warning for warning in services.reader.rule_warnings(stored, caller, words_for(request))}
    warnings = [coded.get(each, each) for each in memory.warnings if each not in corrections.warnings()]
    return render(
        request,
        "memory",
        memory=memory,
        stored=stored,
        title=corrections.marked(memory.title),
        warnings=warnings,  # without corrections, which are in place
        opponents=services.reviewer.disagreeing_with(memory.id, caller),
        is_old=memory.age_days > services.settings.stale_days,
        document=document_of(request, memory, corrections),
        may_change=caller.may_change(stored.place),
        versions=services.histories.of(memory_id, caller).items,
        ties=neighbours.ties,
        reuse_count=reuse_count,
        reuses=reuses,
    )
