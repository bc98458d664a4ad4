"""Puts the pages together, with signing in and the page for errors."""

from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from teamrecall.api.context import Using
from teamrecall.api.guard import COOKIE, SIGN_IN
from teamrecall.api.refusals import refusal
from teamrecall.dashboard import browsing, overview, tending
from teamrecall.dashboard.page import HOME, Form, go, render
from teamrecall.errors import Invalid, TeamrecallError, Unauthorized
from teamrecall.fields import describe_faults

router = APIRouter()
ROUTERS = (overview.router, tending.router, browsing.router, router)
_SIGNED_IN_SECONDS = 30 * 86400


@router.get("/sign-in")
def sign_in_page(request: Request, services: Using) -> Response:
    return render(request, "sign-in", failed=False) if services.tokens.required() else go(HOME)


@router.post("/sign-in")
def sign_in(request: Request, form: Form, services: Using) -> Response:
    """An empty token signs out."""
    if not (token := form["token"].strip()):
        (reply := go(SIGN_IN)).delete_cookie(COOKIE)
        reply.headers["Clear-Site-Data"] = '"cache"'
        return reply
    try:
        services.tokens.identify(token).require("read")
    except Unauthorized:
        return render(request, "sign-in", 401, failed=True)
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    (reply := go(HOME)).set_cookie(COOKIE, token, _SIGNED_IN_SECONDS, secure=secure, httponly=True, samesite="lax")
    return reply


def install(app: FastAPI) -> None:
    async def show_refusal(request: Request, error: Exception) -> Response:
        if not request.url.path.startswith(HOME):
            return refusal(error)
        if not isinstance(error, TeamrecallError):
            error = Invalid(describe_faults(error.errors()))  # type: ignore[attr-defined]
        return render(request, "error", error.status, message=str(error))

    for kind in (TeamrecallError, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, show_refusal)
    for pages in ROUTERS:
        app.include_router(pages, prefix=HOME, include_in_schema=False)
    app.mount(f"{HOME}/static", StaticFiles(directory=Path(__file__).with_name("static")))

    @app.get("/", include_in_schema=False)
    def root() -> Response:
        return go(HOME)
