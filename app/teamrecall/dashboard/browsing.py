"""Browse, a memory's page, and editing it."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.page import Form, go, memory_url, render
from teamrecall.errors import Changed
from teamrecall.memory.place import AXES, Place
from teamrecall.reading.shapes import ListRequest, MemoryDetail, ReadRequest
from teamrecall.saving.shapes import Changes

router = APIRouter()
_BROWSING = ReadRequest(origin="person")
_MOST_VALUES = 12


class BrowseRequest(ListRequest):
    done: str = ""
    expand: str = ""


@router.get("/browse")
def browse(request: Request, asked: Annotated[BrowseRequest, Query()], services: Using, caller: Who) -> Response:
    listing = services.reader.page(asked.model_copy(update={"limit": 30, "caller": None}), caller)
    scope = asked.scope(services.clock, caller.aliases)
    with services.index.view(caller) as view:
        total = view.count(scope)
        axes = {axis: view.axis_counts(scope, axis, 500 if axis == asked.expand else _MOST_VALUES + 1) for axis in AXES}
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


@router.get("/memory/{memory_id:path}")
def memory_page(request: Request, memory_id: str, services: Using, caller: Who) -> Response:
    from teamrecall.dashboard.markdown import to_html  # slow to import

    memory = services.reader.read(memory_id, _BROWSING, caller)
    reuse_count, reuses = services.metrics.reuses_of(memory.id, caller)
    return render(
        request,
        "memory",
        memory=memory,
        html=to_html(memory.body, {link.name: link.id for link in memory.links}),
        may_change=caller.may_change(Place(owner=memory.owner)),
        versions=services.histories.of(memory_id, caller).items,
        reuse_count=reuse_count,
        reuses=reuses,
    )


def _as_typed(memory: MemoryDetail) -> dict[str, str]:
    return {"title": memory.title, "summary": memory.summary, "tags": ", ".join(memory.tags), "body": memory.body}


@router.get("/edit/{memory_id:path}")
def edit_page(request: Request, memory_id: str, services: Using, caller: Who) -> Response:
    memory = services.reader.read(memory_id, _BROWSING, caller)
    return render(request, "edit", memory=memory, typed=_as_typed(memory), conflict=False)


@router.post("/edit/{memory_id:path}")
def edit(request: Request, memory_id: str, form: Form, services: Using, caller: Who) -> Response:
    memory = services.reader.read(memory_id, _BROWSING, caller)
    before = _as_typed(memory)
    typed = {name: form[name].replace("\r\n", "\n") for name in before}
    changes: dict[str, object] = {name: text for name, text in typed.items() if text != before[name]}
    if "tags" in changes:
        changes["tags"] = [tag for tag in map(str.strip, typed["tags"].replace("、", ",").split(",")) if tag]
    if not changes:
        return go(memory_url(memory_id), "saved")
    try:
        edited = services.editor.edit(memory_id, Changes.model_validate(changes), form["version"] or "none", caller)
    except Changed:
        return render(
            request, "edit", 409, memory=services.reader.read(memory_id, _BROWSING, caller), typed=typed, conflict=True
        )
    return go(memory_url(memory_id), "redacted" if edited.redacted else "saved")
