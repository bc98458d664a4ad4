"""Stands before every route: where the request comes from, who sends it, and how large it is."""

import logging
import time
from collections.abc import Callable
from urllib.parse import quote, urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as AsgiMessage

from teamrecall.access.gate import HOW_TO_GET_ONE, Gate
from teamrecall.api.cookies import cookie_of
from teamrecall.api.public_paths import LOGIN, OAUTH, RESOURCE_METADATA, SIGN_IN, is_public
from teamrecall.api.refusals import refusal
from teamrecall.config import Settings, is_loopback
from teamrecall.errors import Forbidden, RateLimited, TeamrecallError, TooLarge, Unauthorized, Unavailable
from teamrecall.memory.caller import Caller
from teamrecall_shared.messages import Message

log = logging.getLogger("teamrecall.requests")

_PAGES = ("/dashboard", "/docs", "/openapi.json")  # the only routes that a cookie opens
_EDIT_FORMS = ("/dashboard/new", "/dashboard/edit/")  # Back returns to what was typed; signing out clears the cache
_STATIC = ("/dashboard/static/", "/docs/static/")
MOST_OPEN_REQUESTS = 512
_SMALL_REQUEST = 300_000  # bytes; room for the longest query, however it is escaped
_LARGE_REQUEST = 3_300_000  # and for the largest body
_SIGNING_IN = 20_000  # for what anybody may send
_SMALL_ROUTES = ("/recall", "/moments", "/feedback", "/healthz")
_FORM = 10_000_000  # an edit holds its text twice, and an upload several files


def _host(address: str) -> str:
    try:
        return urlsplit(f"//{address}").hostname or ""
    except ValueError:
        return ""


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        gate: Gate,
        settings: Settings,
        catch_up: Callable[[], None],
        error_page: Callable[[Request, Exception], Response],
    ) -> None:
        self._app = app
        self._gate = gate
        self._public_url = settings.public_url
        self._catch_up = catch_up
        self._error_page = error_page
        self._on_loopback = is_loopback(settings.host)
        self._open_requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, began, status = Request(scope, receive), time.perf_counter(), 0
        path = scope["path"]

        async def sending(message: AsgiMessage) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-content-type-options", b"nosniff")]
                if not path.startswith(_STATIC):  # or else Back would show private text after signing out
                    is_edit = request.method == "POST" and path.startswith(_EDIT_FORMS)
                    message["headers"].append((b"cache-control", b"private, no-cache" if is_edit else b"no-store"))
            await send(message)

        reply: Response | None = None
        self._open_requests += 1
        try:
            if self._open_requests > MOST_OPEN_REQUESTS:
                raise Unavailable("too many requests are waiting; try again")
            scope["caller"] = None if is_public(path) else await run_in_threadpool(self._admit, request, path)
            await self._app(scope, await _with_bounded_body(request, path), sending)
        except ClientDisconnect:
            return
        except Exception as error:
            if not isinstance(error, TeamrecallError):
                log.exception("a request failed")
            wants_page = (path == "/" or path.startswith(_PAGES)) and "text/html" in request.headers.get("accept", "")
            if wants_page and isinstance(error, Unauthorized):
                reply = _to_sign_in(request)
            elif wants_page and isinstance(error, TooLarge | Unavailable | RateLimited):
                reply = self._error_page(request, error)
            else:
                reply = refusal(error)
                if isinstance(error, Unauthorized) and path == "/mcp" and self._public_url:
                    reply.headers["WWW-Authenticate"] = challenge(self._public_url)
        finally:
            self._open_requests -= 1
        if reply and not status:
            await reply(scope, receive, sending)
        if path != "/healthz":  # the route's pattern, because a path or a query string may hold users' text
            route = getattr(scope.get("route"), "path", "")
            facts = {"route": route, "status": status, "ms": round((time.perf_counter() - began) * 1000, 1)}
            if credential := getattr(scope.get("caller"), "credential", None):
                facts |= {"token": credential.token_id, "sign_in": credential.sign_in_id}
            log.info(scope["method"], extra={"facts": {"token": None} | facts})

    def _admit(self, request: Request, path: str) -> Caller:
        caller = self._identify(request, path)
        self._catch_up()
        return caller

    def _identify(self, request: Request, path: str) -> Caller:
        headers = request.headers
        if self._on_loopback and (anonymous := self._gate.anonymous()):
            # A web page can make a browser call loopback, also under a name of its own that points there.
            if not is_loopback(_host(headers.get("host", ""))):
                raise Forbidden(
                    f"without tokens this server answers only as localhost; for other names, {HOW_TO_GET_ONE}"
                )
            is_link = (
                headers.get("sec-fetch-dest") == "document" and request.method == "GET" and path.startswith(_PAGES)
            )
            foreign = headers.get("origin", f"//{headers['host']}").partition("//")[2] != headers["host"]
            if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link):
                raise Forbidden("requests from other web pages are refused; call the server from a program")
            return anonymous
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._gate.by_bearer(token.strip(), admits_apps=path == "/mcp")
        if (path == "/" or path.startswith(_PAGES)) and (cookie := cookie_of(request)):
            return self._gate.by_cookie(cookie)
        return self._gate.by_token("")


def challenge(public_url: str, error: str = "") -> str:
    """Tells an MCP client where to ask for a grant."""
    cause = error and f'error="{error}", '
    return f'Bearer {cause}resource_metadata="{public_url}{RESOURCE_METADATA}", scope="read write"'


def _to_sign_in(request: Request) -> Response:
    """A posted form is sent along, so that what was typed is kept."""
    query = request.scope["query_string"].decode("latin-1")
    target = quote(request.scope["path"]) + (query and f"?{query}")
    is_form = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': target})}", 307 if is_form else 303)


async def _with_bounded_body(request: Request, path: str) -> Receive:
    """Refuses by the stated length, or as soon as more than the limit has arrived."""
    limit = _SMALL_REQUEST if path in _SMALL_ROUTES else _LARGE_REQUEST
    if path.startswith("/dashboard/") and not is_public(path):
        limit = _FORM
    elif path in (*OAUTH, *LOGIN):
        limit = _SIGNING_IN
    advice = "send it in parts" if limit == _FORM else "a body may be 1 MB, and a query 20,000 characters"
    too_large = TooLarge(
        Message("request_too_large", "the request is over {limit:,} bytes; {advice}", limit=limit, advice=advice)
    )
    stated = request.headers.get("content-length", "")
    if stated.isdigit() and int(stated) > limit:
        raise too_large
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > limit:
            raise too_large
    if body and not path.startswith(_PAGES) and path not in OAUTH:  # `curl -d` labels JSON as a form
        others = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*others, (b"content-type", b"application/json")]
    return replaying(bytes(body), request)


def replaying(body: bytes, request: Request) -> Receive:
    """A `receive` that gives the next handler a body that has already been read."""
    waiting: list[AsgiMessage] = [{"type": "http.request", "body": body}]

    async def receive() -> AsgiMessage:
        return waiting.pop() if waiting else await request.receive()

    return receive
