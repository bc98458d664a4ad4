"""The lines that connect an agent, a person's own sign-ins and apps, and tokens."""

import json
import re
import shlex
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response

from teamrecall.access.secrets import COOKIE, TOKEN, is_same, new_secret
from teamrecall.access.tokens import may_revoke
from teamrecall.api.context import Using, Who
from teamrecall.api.cookies import cookie_of, is_secure, take_as_sent, with_cookie
from teamrecall.config import is_loopback
from teamrecall.dashboard.forms import STALE, Fields, Form, Typed, is_fresh
from teamrecall.dashboard.page import go, render, url
from teamrecall.dashboard.signing_in import browser_of
from teamrecall.errors import Forbidden, Invalid
from teamrecall.fields import listed_in, moment
from teamrecall.memory.caller import Caller
from teamrecall.runtime.clock import from_seconds
from teamrecall.services import Services

router = APIRouter()


def _for_pip(source: str) -> str:
    """pip takes a repository only as a URL, and not in the short form that git has for SSH."""
    source = source.removeprefix("git+").partition("#")[0] or "REPOSITORY_URL"
    if short := re.fullmatch(r"([^/:@]+@[^/:]+):/?(.+)", source):
        source = f"ssh://{short[1]}/{short[2]}"
    return f"git+{'file://' if source.startswith('/') else ''}{source}#subdirectory=client"


def _first_cookie(services: Services, token: str) -> str:
    return COOKIE + services.signer.sign("first token", token)


def _page(request: Request, services: Services, caller: Caller, status: int = 200, **values: object) -> Response:
    """The form holds the token that it will create, so that sending it twice creates one."""
    secret, is_first = new_secret(TOKEN), not services.gate.is_closed()
    server = services.settings.public_url or f"{'https' if is_secure(request) else 'http'}://{request.url.netloc}"
    shown = {
        "tokens": services.tokens.seen_by(caller),
        "may_revoke": may_revoke,
        "sign_ins": services.sign_ins.of(caller),
        "has_provider": bool(services.company),
        "has_oauth": bool(services.settings.public_url) and not is_first,
        "is_first": is_first,
        "secret": secret,
        "created": None,
        "was_known": False,
        "typed": Fields(),
        "server": server,
        "source": services.settings.source_url,
        "for_pip": _for_pip(services.settings.source_url),
        "is_local": is_loopback(urlsplit(server).hostname or ""),
        "quoted": shlex.quote,
        "from_seconds": from_seconds,
        "from_json": json.loads,
    }
    reply = render(request, "team", status, **shown | values)
    # The cookie opens nothing yet. Once the token exists, its maker is signed in even if that reply is lost.
    return with_cookie(reply, request, _first_cookie(services, secret)) if is_first else reply


@router.get("/team")
def team_page(request: Request, services: Using, caller: Who) -> Response:
    caller.require("read")
    return _page(request, services, caller)


@router.post("/team")
def create(request: Request, form: Typed, services: Using, caller: Who) -> Response:
    token, is_first = form["secret"], not services.gate.is_closed()
    is_repeat = is_same(_first_cookie(services, token), cookie_of(request))
    if not (is_fresh(request, form) or (is_repeat and not is_first)):
        raise Forbidden(STALE)
    caller.require_administrator()
    was_known = not is_repeat and services.names.is_somebodys(form["owner"])
    try:
        if is_first or is_repeat:
            token = services.tokens.create_first(form["owner"], token)
        else:
            token = services.tokens.create(
                form["owner"],
                listed_in(form["scopes"]),
                listed_in(form["projects"]) or None,
                moment(services.clock, "expires", form["expires"], end_of_day=True),
                issued_by=caller.name,
                token=token,
                label=form["label"],
            )
    except Invalid as error:
        return _page(request, services, caller, error.status, typed=form, problem=error)
    if not is_first:
        return _page(request, services, caller, created=(form["owner"], token), was_known=was_known)
    cookie = _first_cookie(services, token)
    services.sign_ins.start_with_token(services.gate.by_token(token), browser_of(request), cookie)
    take_as_sent(request, cookie)
    caller = request.scope["caller"] = services.gate.by_cookie(cookie)
    return with_cookie(_page(request, services, caller, created=(form["owner"], token)), request, cookie)


@router.post("/revoke")
def revoke(form: Form, services: Using, caller: Who) -> Response:
    services.tokens.revoke_for(caller, int(form["id"]) if re.fullmatch(r"\d{1,18}", form["id"]) else None)
    return go(form["back"] or url("team"), "revoked")


@router.post("/disconnect")
def disconnect(form: Form, services: Using, caller: Who) -> Response:
    services.sign_ins.end(caller, form["id"])
    return go(url("team"), "disconnected")


@router.post("/join")
def join(form: Form, services: Using, caller: Who) -> Response:
    services.joiner.by_proof(caller, form["token"])
    return go(url("team"), "joined")
