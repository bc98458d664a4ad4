"""Deleting a memory, and the trash."""

from itertools import islice

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.page import go, memory_url, own_page, render, url, words_for
from teamrecall.errors import NotFound

router = APIRouter()
_TRASH_PAGE = 50


@router.get("/delete/{memory_id:path}")
def delete_page(request: Request, memory_id: str, services: Using, caller: Who, back: str = "") -> Response:
    stored = services.reader.open(memory_id, caller)
    caller.require_change(stored.place)
    memory = services.reader.detail(stored, caller)
    older = [] if memory.superseded_by else memory.supersedes
    revived = list(services.browser.described(older, caller, words_for(request)).values())
    return render(request, "delete", memory=memory, revived=revived, back=own_page(back or url("browse")))


@router.post("/delete/{memory_id:path}")
def delete(memory_id: str, form: Form, services: Using, caller: Who) -> Response:
    try:
        services.editor.delete(memory_id, form["version"] or None, caller)
    except NotFound:
        if not services.restorer.is_in_trash(memory_id, caller):  # or else it was a double click
            raise
    return go(form["back"], "deleted", undo=memory_id)


@router.get("/trash")
def trash_page(request: Request, services: Using, caller: Who, skip: int = 0) -> Response:
    skip = max(skip, 0)
    deleted = list(islice(services.restorer.deleted(caller), skip, skip + _TRASH_PAGE + 1))
    shown = [(each, services.histories.deleted_by(each.memory.id, caller)) for each in deleted[:_TRASH_PAGE]]
    return render(request, "trash", deleted=shown, more=deleted[_TRASH_PAGE:] and skip + _TRASH_PAGE)


@router.post("/trash")
def undelete_or_erase(form: Form, services: Using, caller: Who) -> Response:
    if form["action"] == "erased":
        services.eraser.erase_deleted(form["id"], caller)
        return go(url("trash"), "erased")
    restored = services.restorer.undelete(form["id"], caller)
    return go(form["back"] if form["back"].startswith(url("inbox")) else memory_url(restored.id), "undeleted")
