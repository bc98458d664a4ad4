"""The cookie of a signed-in browser."""

from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from teamrecall.access.sign_ins import SIGNED_IN_SECONDS
from teamrecall.api.public_paths import LOGIN
from teamrecall.services import Services


def _name(request: Request) -> str:
    """Each installation has its own, since a browser gives a host's cookies to all of its ports."""
    services: Services = request.app.state.services
    return f"teamrecall_{services.signer.sign('cookie')[:8]}"


def is_secure(request: Request) -> bool:
    public = urlsplit(request.app.state.services.settings.public_url)
    is_public_host = request.url.netloc in (public.netloc, public.hostname)  # a proxy may drop the port
    is_public = public.scheme == "https" and (is_public_host or request.url.path in LOGIN)
    return is_public or "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))


def cookie_of(request: Request) -> str:
    return request.cookies.get(_name(request), "")


def take_as_sent(request: Request, cookie: str) -> None:
    """For a page that is shown by the very request that signs its reader in."""
    request.cookies[_name(request)] = cookie


def with_cookie(reply: Response, request: Request, cookie: str) -> Response:
    """An empty one signs out."""
    seconds = SIGNED_IN_SECONDS if cookie else 0
    reply.set_cookie(_name(request), cookie, seconds, secure=is_secure(request), httponly=True, samesite="lax")
    return reply
