"""Tokens, and the lines that connect an agent."""

import hmac
import json
import shlex

from fastapi import APIRouter, Request, Response

from teamrecall.access.tokens import may_administer, new_token
from teamrecall.api.context import Using, Who
from teamrecall.api.guard import COOKIE
from teamrecall.clock import from_seconds
from teamrecall.dashboard.forms import STALE, Fields, Form, Typed, is_fresh, listed_in
from teamrecall.dashboard.page import go, render, url
from teamrecall.dashboard.signing_in import is_secure, signed_in
from teamrecall.errors import Forbidden, Invalid
from teamrecall.fields import moment
from teamrecall.memory.caller import Caller
from teamrecall.services import Services

router = APIRouter()


def _page(request: Request, services: Services, caller: Caller, status: int = 200, **values: object) -> Response:
    """The form holds the token that it will create, so that sending it twice creates one."""
    secret, is_first = new_token(), not services.tokens.required()
    server = f"{'https' if is_secure(request) else 'http'}://{request.url.netloc}"
    shown = {
        "tokens": services.tokens.seen_by(caller),
        "is_admin": may_administer(caller),
        "is_first": is_first,
        "secret": secret,
        "created": None,
        "typed": Fields(),
        "server": server,
        "source": services.settings.source_url,
        "quoted": shlex.quote,
        "from_seconds": from_seconds,
        "from_json": json.loads,
    }
    reply = render(request, "team", status, **shown | values)
    # The cookie opens nothing yet. Once the token exists, its maker is signed in even if that reply is lost.
    return signed_in(reply, request, secret) if is_first else reply


@router.get("/team")
def team_page(request: Request, services: Using, caller: Who) -> Response:
    caller.require("read")
    return _page(request, services, caller)


@router.post("/team")
def create(request: Request, form: Typed, services: Using, caller: Who) -> Response:
    token, is_first = form["secret"], not services.tokens.required()
    is_repeat = bool(token) and hmac.compare_digest(token.encode(), request.cookies.get(COOKIE, "").encode())
    if not (is_fresh(request, form) or (is_repeat and not is_first)):
        raise Forbidden(STALE)
    if not may_administer(caller):
        raise Forbidden("only an administrator whose token has no limits can create tokens")
    try:
        if is_first or is_repeat:
            token = services.tokens.create(form["owner"], ["admin"], issued_by=form["owner"].strip(), token=token)
        else:
            token = services.tokens.create(
                form["owner"],
                listed_in(form["scopes"]),
                listed_in(form["projects"]) or None,
                moment(services.clock, "expires", form["expires"], end_of_day=True),
                issued_by=caller.name,
                token=token,
            )
    except Invalid as error:
        return _page(request, services, caller, error.status, typed=form, problem=str(error).removeprefix("--"))
    if is_first:
        request.cookies[COOKIE] = token
        caller = request.scope["caller"] = services.tokens.identify(token)
    reply = _page(request, services, caller, created=(form["owner"], token))
    return signed_in(reply, request, token) if is_first else reply


@router.post("/revoke")
def revoke(form: Form, services: Using, caller: Who) -> Response:
    if form["id"].isdecimal():
        services.tokens.revoke_for(caller, int(form["id"]))
    return go(url("team"), "revoked")
