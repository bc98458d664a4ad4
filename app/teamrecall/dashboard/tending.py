"""The Gaps, Search and Notebooks pages."""

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.page import go, render, url, words_for
from teamrecall.fields import Name
from teamrecall.recall.shapes import RecallRequest

router = APIRouter()


@router.get("/gaps")
def gaps_page(request: Request, services: Using, caller: Who) -> Response:
    return render(request, "gaps", gaps=services.gaps.listed(caller)[:100], query_days=services.settings.query_days)


@router.post("/gaps")
def dismiss(form: Form, services: Using, caller: Who) -> Response:
    services.gaps.dismiss(form["recalls"].split(), caller)
    return go(url("gaps"), "dismissed")


@router.get("/search")
def search_page(
    request: Request, services: Using, caller: Who, q: str = "", project: Name = "", depth: str = "auto"
) -> Response:
    caller.require("read")
    asked = {"query": q, "project": project, "depth": depth, "explain": True, "origin": "person"}
    reply = services.recaller.recall(RecallRequest.model_validate(asked), caller) if q.strip() else None
    projects = services.reader.values_of("project", caller)
    notice = (
        getattr(words_for(request), reply.meaning) if reply and reply.meaning != "ready" else reply and reply.notice
    )
    marked = services.questions.listed(caller)
    return render(
        request,
        "search",
        q=q,
        project=project,
        depth=depth,
        projects=projects,
        reply=reply,
        notice=notice,
        questions=marked,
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
