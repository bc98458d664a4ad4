"""A new memory, typed or uploaded, and the notes that it may replace or repeat."""

import base64
import hashlib
from pathlib import PureWindowsPath

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import (
    REFUSALS,
    STALE,
    Fields,
    Form,
    Typed,
    as_refusal,
    is_fresh,
    lines_in,
    require_own_page,
    require_usable_globs,
)
from teamrecall.dashboard.markdown import preview_of
from teamrecall.dashboard.page import go, memory_url, render, url
from teamrecall.errors import Forbidden, Invalid
from teamrecall.fields import LONGEST_QUESTION, listed_in
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import UPLOADS, digest, new_id
from teamrecall.memory.place import AXES, SHARED, Place
from teamrecall.recall.later import are_settled
from teamrecall.review.reviewer import Pair
from teamrecall.saving.shapes import SaveRequest
from teamrecall.services import Services
from teamrecall.sources.shapes import ImportRequest, SourceFile
from teamrecall_shared.messages import Message

router = APIRouter()
_FROM_A_LINK = (*AXES, "pinned", "gap", "question", "back")


def _place(form: Fields, caller: Caller) -> dict[str, str]:
    """Once somebody is signed in, a memory is their own, or else nobody's."""
    axes = {
        axis: form[axis] for axis in AXES if form[axis].strip() and not (axis == "owner" and caller.is_authenticated)
    }
    if form["shared"] and not form["private"]:
        axes["owner"] = SHARED
    return axes | {"visibility": "private" if form["private"] else "team"}


def _form_page(request: Request, template: str, typed: Fields, status: int = 200, **values: object) -> Response:
    caller = request.scope["caller"]
    projects = request.app.state.services.reader.values_of("project", caller) if caller.can("read") else []
    shown = {"typed": typed, "projects": projects, "preview": preview_of(request, typed), "is_preview": False}
    return render(request, template, status, **shown | values)


@router.get("/new")
def new_page(request: Request, services: Using, caller: Who) -> Response:
    caller.require("create")
    typed = Fields({name: request.query_params.get(name, "") for name in _FROM_A_LINK}, nonce=new_id())
    if gap := services.gaps.with_recall(typed["gap"], caller):
        typed["question"] = " ".join(gap.question.split())[:LONGEST_QUESTION]
        key = typed["project"] or min(gap.projects, default="")
        typed["project"] = services.reader.spellings("project", caller).get(key, key)
    return _form_page(request, "new", typed)


@router.post("/preview")
def preview(request: Request, form: Form, caller: Who) -> Response:
    """For the editor's script."""
    caller.require("create")
    return render(request, "preview", typed=form, preview=preview_of(request, form))


@router.post("/new")
def write(request: Request, form: Typed, services: Using, caller: Who) -> Response:
    if form["do"] == "preview" or not is_fresh(request, form):
        return _form_page(request, "new", form, is_preview=True)
    key = digest(repr(sorted(form.items())))  # so that a double click saves once
    globs = lines_in(form["applies_to"])
    described = {
        "body": form["body"],
        "title": form["title"].strip() or None,
        "tags": listed_in(form["tags"]),
        "questions": [form["question"]] if form["question"].strip() else None,
        "pinned": bool(form["pinned"] or (form["everywhere"] and not globs)) or None,
        "applies_to": globs or None,
        "everywhere": bool(form["everywhere"]) or None,
    }
    try:
        require_usable_globs(globs)
        if (form["pinned"] or globs) and not (form["project"].strip() or form["everywhere"]):
            raise Invalid(Message("rule_needs_project", "a rule is told to the agents of one project; name it"))
        asked = SaveRequest.model_validate(
            described | _place(form, caller) | {"mode": "create", "idempotency_key": key}
        )
        saved = services.saver.save(asked, caller)
    except REFUSALS as error:
        refused = as_refusal(error)
        return _form_page(request, "new", form, refused.status, problem=refused)
    services.gaps.answered(form["gap"], Place.of(asked.axes(), bool(form["private"])), caller)
    done = "redacted" if saved.redacted else "duplicate" if saved.action == "duplicate" else "saved"
    return go(
        url("related", save=key, back=form["back"]) if saved.related else form["back"] or memory_url(saved.id), done
    )


@router.get("/related")
def related_page(request: Request, save: str, services: Using, caller: Who, back: str = "") -> Response:
    """Those that are settled drop out, and after the last comes the memory itself."""
    if not (saved := services.receipts.reply_to(save, caller)):
        return go(url("browse"))
    live = services.reader.current_among([saved.id, *(each.id for each in saved.related)], caller)
    pairs = []
    for each in saved.related:
        if saved.id in live and each.id in live and not are_settled(live[saved.id], live[each.id]):
            said = (each.differs[0].ours, each.differs[0].theirs) if each.differs else None
            pairs.append(Pair(live[saved.id], live[each.id], said or (live[saved.id].summary, each.excerpt)))
    if not pairs:
        return go(
            back or memory_url(saved.id), request.query_params.get("done", ""), request.query_params.get("undo", "")
        )
    return render(request, "related", memory=live[saved.id], pairs=pairs)


@router.get("/upload")
def upload_page(request: Request, caller: Who) -> Response:
    caller.require("create")
    return _form_page(request, "upload", Fields(request.query_params), items=[])


def _source(name: str, content: bytes) -> SourceFile:
    """The same file twice is one memory. Another file of that name updates it only if the two are much alike."""
    source = f"{UPLOADS}/{hashlib.sha256(content).hexdigest()[:8]}/{PureWindowsPath(name).name}"
    return SourceFile(source=source, content=base64.b64encode(content).decode())


def _take_in(
    request: Request, form: Fields, files: list[tuple[str, bytes]], services: Services, caller: Caller
) -> Response:
    if not is_fresh(request, form):
        raise Forbidden(STALE)
    try:
        if not files:
            raise Invalid(Message("no_files_chosen", "choose one or more Markdown files"))
        asked = ImportRequest.model_validate(_place(form, caller) | {"files": [_source(*file) for file in files]})
        return _form_page(request, "upload", form, items=services.importer.take_in(asked, caller).items)
    except REFUSALS as error:
        refused = as_refusal(error)
        return _form_page(request, "upload", form, refused.status, items=[], problem=refused)


@router.post("/upload")
async def upload(request: Request, services: Using, caller: Who) -> Response:
    require_own_page(request)
    async with request.form() as posted:
        form = Fields((name, value) for name, value in posted.items() if isinstance(value, str))
        chosen = [file for file in posted.getlist("files") if isinstance(file, UploadFile)]
        files = [(file.filename, await file.read()) for file in chosen if file.filename]
    return await run_in_threadpool(_take_in, request, form, files, services, caller)
