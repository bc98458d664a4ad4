"""Signing in and out. Whoever had to sign in comes back to their page, and to what they had typed."""

import re
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from teamrecall.api.context import Using
from teamrecall.api.cookies import cookie_of, with_cookie
from teamrecall.api.public_paths import SIGN_IN
from teamrecall.dashboard.forms import STALE, Fields, Typed, is_fresh
from teamrecall.dashboard.page import HOME, go, own_page, render, url
from teamrecall.errors import Forbidden, TeamrecallError, Unauthorized
from teamrecall.services import Services
from teamrecall_shared.messages import Message

router = APIRouter()
company_router = APIRouter()  # outside /dashboard
Next = Annotated[str, Query(alias="next")]
_TOKEN_COOKIE = "teamrecall_token"  # earlier releases kept the token itself in it
_TICKET_SECONDS = 3600
_LONGEST_TARGET = 2600  # characters; a cookie holds 4,096 bytes
_BROWSERS = {"Edg/": "Edge", "Firefox/": "Firefox", "Chrome/": "Chrome", "Safari/": "Safari"}
_SYSTEMS = {"Windows": "Windows", "Android": "Android", "iP(hone|ad)": "iOS", "Mac OS": "macOS", "Linux": "Linux"}


def browser_of(request: Request) -> str:
    """Enough for a person to tell their own sign-ins apart."""
    agent = request.headers.get("user-agent", "")
    found = [
        next((name for sign, name in each.items() if re.search(sign, agent)), "") for each in (_BROWSERS, _SYSTEMS)
    ]
    return ", ".join(filter(None, found))


def _ask(request: Request, target: str, form: Fields, refusal: TeamrecallError | None = None) -> Response:
    """Typed text comes along, to be previewed. Nothing is done for somebody who has only signed in."""
    services: Services = request.app.state.services
    carried = {name: value for name, value in form.items() if name not in ("token", "form_key")}
    carried = carried | {"do": "preview"} if "body" in form else {}
    after = HOME if carried else own_page(target)
    login = services.company and f"{services.settings.public_url}/login?{urlencode({'next': after})}"
    shown = {"target": own_page(target), "carried": carried, "login": login, "problem": refusal}
    return render(request, "sign-in", refusal.status if refusal else 200, **shown)


def _start(request: Request, services: Services, token: str, reply: Response) -> Response:
    try:
        caller = services.gate.by_token(token)
    except Unauthorized:
        raise Unauthorized(Message("token_unusable", "that token is unknown, expired or revoked")) from None
    return with_cookie(reply, request, services.sign_ins.start_with_token(caller, browser_of(request)))


@router.get("/sign-in")
def sign_in_page(request: Request, services: Using, target: Next = "") -> Response:
    if not services.gate.is_closed():
        return go(target)
    with suppress(Unauthorized, Forbidden):
        if token := request.cookies.get(_TOKEN_COOKIE):
            reply = _start(request, services, token, go(target))
            reply.delete_cookie(_TOKEN_COOKIE)
            return reply
    return _ask(request, target, Fields())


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
        services.sign_ins.end_browser(cookie_of(request))
        reply = with_cookie(go(SIGN_IN), request, "")
        reply.headers["Clear-Site-Data"] = '"cache"'
        return reply
    try:
        return _start(request, services, token, RedirectResponse(own_page(target), 307 if "body" in form else 303))
    except (Unauthorized, Forbidden) as refusal:
        return _ask(request, target, form, refusal)


def _ticket_name(state: str) -> str:
    """One for each attempt, so that two tabs can sign in at once."""
    return f"teamrecall_login_{re.sub('[^0-9a-f]', '', state[:8])}"


@company_router.get("/login")
def leave_for_provider(request: Request, services: Using, target: Next = "") -> Response:
    target = own_page(target) if len(target) <= _LONGEST_TARGET else HOME
    if not services.company:
        return go(url("sign-in", next=target))
    try:
        address, state, ticket = services.company.begin(target)
    except TeamrecallError as refusal:
        return _ask(request, target, Fields(), refusal)
    reply, secure = RedirectResponse(address, 302), services.settings.public_url.startswith("https")
    reply.set_cookie(_ticket_name(state), ticket, _TICKET_SECONDS, path="/login", secure=secure, httponly=True)
    return reply


@company_router.get("/login/callback")
def come_back(request: Request, services: Using) -> Response:
    if not services.company:
        return go(SIGN_IN)
    name = _ticket_name(request.query_params.get("state", ""))
    try:
        (services.replica or services.store).catch_up()
        cookie, target, name_was_taken = services.company.finish(
            request.cookies.get(name, ""), request.query_params, browser_of(request)
        )
        reply = with_cookie(go(target, "name taken" if name_was_taken else ""), request, cookie)
    except TeamrecallError as refusal:
        reply = _ask(request, services.company.target_of(request.cookies.get(name, "")), Fields(), refusal)
    reply.delete_cookie(name, path="/login")
    return reply
