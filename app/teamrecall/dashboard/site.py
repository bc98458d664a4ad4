"""Puts the pages together, with the page for errors."""

from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from teamrecall.api.refusals import refusal
from teamrecall.dashboard import (
    browsing,
    consenting,
    drafts,
    editing,
    gaps,
    history,
    inbox,
    overview,
    people,
    projects,
    rules,
    search,
    settling,
    signing_in,
    sources,
    team,
    trash,
    writing,
)
from teamrecall.dashboard.forms import REFUSALS, as_refusal
from teamrecall.dashboard.page import HOME, go, own_page, render
from teamrecall.errors import NotFound, Unavailable
from teamrecall_shared.messages import Message

_PAGES = (
    *(overview, search, projects, browsing, rules, inbox, drafts, settling, gaps),
    *(writing, editing, history, trash, sources, team, people, consenting, signing_in),
)
ROUTERS = [pages.router for pages in _PAGES]


def error_page(request: Request, error: Exception) -> Response:
    if not request.url.path.startswith(HOME):
        return refusal(error)
    if isinstance(error, HTTPException):
        if error.status_code != NotFound.status:
            return refusal(error)
        error = NotFound(Message("no_such_page", "there is no such page; choose one above"))
    return refusal_page(request, error)


def refusal_page(request: Request, error: Exception) -> Response:
    refused = as_refusal(error)
    try:
        earlier = urlsplit(request.headers.get("referer", ""))._replace(scheme="", netloc="").geturl()
        return render(request, "error", refused.status, problem=refused, came_from=earlier and own_page(earlier))
    except Unavailable:  # a page needs the database too
        return refusal(error)


def install(app: FastAPI) -> None:
    for kind in (*REFUSALS, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, error_page)
    for pages in ROUTERS:
        app.include_router(pages, prefix=HOME, include_in_schema=False)
    app.include_router(signing_in.company_router, include_in_schema=False)
    app.mount(f"{HOME}/static", StaticFiles(directory=Path(__file__).with_name("static")))

    @app.get("/", include_in_schema=False)
    def root() -> Response:
        return go(HOME)
