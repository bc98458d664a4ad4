"""Puts the pages together, with the page for errors."""

from pathlib import Path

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
    going_back,
    overview,
    people,
    reviewing,
    rules,
    signing_in,
    sources,
    team,
    tending,
    writing,
)
from teamrecall.dashboard.forms import REFUSALS, as_refusal
from teamrecall.dashboard.page import HOME, go, render
from teamrecall.errors import NotFound, Unavailable

_PAGES = (
    *(overview, tending, reviewing, drafts, browsing, writing, editing, going_back),
    *(rules, sources, team, people, consenting, signing_in),
)
ROUTERS = [pages.router for pages in _PAGES]


def error_page(request: Request, error: Exception) -> Response:
    if not request.url.path.startswith(HOME):
        return refusal(error)
    if isinstance(error, HTTPException):
        if error.status_code != NotFound.status:
            return refusal(error)
        error = NotFound("there is no such page; choose one above")
    return refusal_page(request, error)


def refusal_page(request: Request, error: Exception) -> Response:
    refused = as_refusal(error)
    try:
        return render(request, "error", refused.status, problem=str(refused))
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
