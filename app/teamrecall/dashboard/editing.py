"""Editing a memory. The form holds what it was opened on, so that others' changes since can be merged with it.

Its address names that version. So whatever text a browser restores there, after Back or a reload, meets its own base.
"""

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import REFUSALS, Fields, Typed, as_refusal, is_fresh
from teamrecall.dashboard.markdown import preview_of
from teamrecall.dashboard.page import go, memory_url, render
from teamrecall.errors import NotFound
from teamrecall.saving.typed_edits import UNKNOWN, as_typed, save_typed
from teamrecall_shared.messages import Message

router = APIRouter()
_BASE = TypeAdapter(dict[str, str])
_GONE = Message(
    "memory_gone", "this memory is no longer there; restore it from the trash in another tab, then save again"
)


def _form_page(request: Request, memory_id: str, typed: Fields, status: int = 200, **values: object) -> Response:
    shown: dict[str, object] = {
        "memory_id": memory_id,
        "typed": typed,
        "preview": preview_of(request, typed),
        "is_preview": False,
        "questions": [],
        "projects": [],
        "is_behind": False,
    }
    return render(request, "edit", status, **shown | values)


@router.get("/edit/{memory_id:path}")
def edit_page(
    request: Request, memory_id: str, services: Using, caller: Who, base: str = "", back: str = ""
) -> Response:
    memory = services.reader.open(memory_id, caller)
    caller.require_change(memory.place)
    if not base:
        services.histories.versions.keep(memory, author=None)  # it may have been edited on disk, and be so again
        if "text/html" in request.headers.get("accept", ""):  # a browser restores typed text by the address
            return go(memory_url(memory_id, "edit", base=memory.version, back=back))
        base = memory.version
    try:
        typed = Fields(as_typed(memory if base == memory.version else services.histories.open(memory_id, base, caller)))
        typed["base"] = _BASE.dump_json(typed).decode()
    except NotFound:  # without a base, every difference is asked about
        typed = Fields(as_typed(memory))
        typed["base"] = _BASE.dump_json(dict.fromkeys(typed, UNKNOWN)).decode()
    if not caller.is_(memory.place.owner):
        del typed["visibility"]  # which is the owner's to choose
    typed["back"] = back
    projects = services.reader.values_of("project", caller)
    return _form_page(request, memory_id, typed, projects=projects, is_behind=base != memory.version)


@router.post("/edit/{memory_id:path}")
def edit(request: Request, memory_id: str, form: Typed, services: Using, caller: Who) -> Response:
    if form["do"] == "preview" or not is_fresh(request, form):
        return _form_page(request, memory_id, form, is_preview=True)
    try:
        outcome = save_typed(services.editor, memory_id, _BASE.validate_json(form["base"] or "{}"), form, caller)
    except REFUSALS as error:
        refused = as_refusal(error)
        problem = _GONE if isinstance(refused, NotFound) else refused
        return _form_page(request, memory_id, form, refused.status, problem=problem)
    if isinstance(outcome, str):
        return go((outcome == "saved" and form["back"]) or memory_url(memory_id), outcome)
    return _form_page(request, memory_id, form, 409, questions=outcome)
