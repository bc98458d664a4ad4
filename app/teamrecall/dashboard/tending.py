"""The Gaps, Review, Search and Notebooks pages."""

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.page import Form, go, render, url
from teamrecall.errors import Invalid
from teamrecall.fields import Name
from teamrecall.index.engine.catalog import Scope
from teamrecall.recall.shapes import RecallRequest
from teamrecall.saving.shapes import Changes, SettleRequest, Verdict
from teamrecall.upkeep.review import COMPARED

router = APIRouter()
_VERDICTS: dict[str, Verdict] = {"superseded": "replaces", "merged": "repeats", "kept": "both_hold"}


@router.get("/gaps")
def gaps_page(request: Request, services: Using, caller: Who) -> Response:
    return render(request, "gaps", gaps=services.gaps.listed(caller)[:100], query_days=services.settings.query_days)


@router.post("/gaps")
def dismiss(form: Form, services: Using, caller: Who) -> Response:
    services.gaps.dismiss(form["recalls"].split(), caller)
    return go(url("gaps"), "dismissed")


@router.get("/review")
def review_page(request: Request, services: Using, caller: Who, after: int | None = None) -> Response:
    found = services.reviewer.review(caller, after)
    return render(
        request, "review", review=found, compared=COMPARED, has_meaning=services.updater.meaning != "unavailable"
    )


@router.post("/act")
def act(form: Form, services: Using, caller: Who) -> Response:
    action, memory_id, other = form["action"], form["id"].strip(), form["other"].strip()
    if action == "verified":
        for each in filter(None, (memory_id, other)):
            services.editor.edit(each, Changes(verified=True), None, caller)
    elif action == "deleted":
        services.editor.delete(memory_id, form["version"] or None, caller)
    elif action in _VERDICTS:
        services.settler.settle(SettleRequest(memory_id=memory_id, other_id=other, verdict=_VERDICTS[action]), caller)
    else:
        raise Invalid("this form names no action; go back and reload the page")
    return go(form["back"], action)


@router.get("/search")
def search_page(
    request: Request, services: Using, caller: Who, q: str = "", project: Name = "", depth: str = "auto"
) -> Response:
    caller.require("read")
    asked = {"query": q, "project": project, "depth": depth, "explain": True, "origin": "person"}
    reply = services.recaller.recall(RecallRequest.model_validate(asked), caller) if q.strip() else None
    with services.index.view(caller) as view:
        projects = sorted(view.axis_counts(Scope(), "project"))
    marked = services.questions.listed(caller)
    return render(
        request, "search", q=q, project=project, depth=depth, projects=projects, reply=reply, questions=marked
    )


@router.post("/questions")
def mark(form: Form, services: Using, caller: Who) -> Response:
    if form["forget"].isdecimal():
        services.questions.forget(int(form["forget"]), caller)
        return go(form["back"])
    services.questions.mark(RecallRequest(query=form["q"], project=form["project"]), form["id"].strip(), caller)
    return go(form["back"], "marked")


@router.get("/notebooks")
def notebooks_page(request: Request, services: Using, caller: Who) -> Response:
    books = [services.notebooks.run(name, "check", caller) for name in services.notebooks.names(caller)]
    return render(request, "notebooks", books=books)
