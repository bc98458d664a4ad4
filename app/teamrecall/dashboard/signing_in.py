"""Signing in and out. Whoever had to sign in comes back to their page, and to what they had typed."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from teamrecall.api.context import Using
from teamrecall.api.guard import COOKIE, SIGN_IN
from teamrecall.dashboard.forms import STALE, Fields, Typed, is_fresh
from teamrecall.dashboard.page import go, own_page, render
from teamrecall.errors import Forbidden, Unauthorized

router = APIRouter()
_SIGNED_IN_SECONDS = 30 * 86400
Next = Annotated[str, Query(alias="next")]


def is_secure(request: Request) -> bool:
    return "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))


def signed_in(reply: Response, request: Request, token: str) -> Response:
    reply.set_cookie(COOKIE, token, _SIGNED_IN_SECONDS, secure=is_secure(request), httponly=True, samesite="lax")
    return reply


def _ask(request: Request, target: str, form: Fields, *, failed: bool = False) -> Response:
    """Typed text comes along, to be previewed. Nothing is done for somebody who has only signed in."""
    carried = {name: value for name, value in form.items() if name not in ("token", "form_key")}
    carried = carried | {"do": "preview"} if "body" in form else {}
    return render(request, "sign-in", 401 if failed else 200, failed=failed, target=own_page(target), carried=carried)


@router.get("/sign-in")
def sign_in_page(request: Request, services: Using, target: Next = "") -> Response:
    return _ask(request, target, Fields()) if services.tokens.required() else go(target)


@router.post("/sign-in")
def sign_in(request: Request, form: Typed, services: Using, target: Next = "") -> Response:
    """An empty token signs out. A form without one was sent on by the guard."""
    if "token" not in form and target:
        return _ask(request, target if "body" in form else form["back"], form)
    if not is_fresh(request, form):
        if not form["token"]:
            raise Forbidden(STALE)
        return _ask(request, target, form)
    if not (token := form["token"].strip()):
        reply = go(SIGN_IN)
        reply.delete_cookie(COOKIE)
        reply.headers["Clear-Site-Data"] = '"cache"'
        return reply
    try:
        services.tokens.identify(token).require("read")
    except Unauthorized:
        return _ask(request, target, form, failed=True)
    return signed_in(RedirectResponse(own_page(target), 307 if "body" in form else 303), request, token)
