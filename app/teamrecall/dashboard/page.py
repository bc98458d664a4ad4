"""What every page shares: its language, its headers, and the check on forms."""

import hashlib
import hmac
import secrets
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from teamrecall.api.guard import COOKIE
from teamrecall.errors import Forbidden

HOME = "/dashboard"
_SECRET = secrets.token_hex(16)  # stands in for the token where there is none
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none';"
        " frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "Vary": "Accept-Language",
}


def memory_url(memory_id: str, page: str = "memory") -> str:
    return f"{HOME}/{page}/{quote(memory_id, safe='')}"


def url(page: str = "", **given: object) -> str:
    query = urlencode({name: value for name, value in given.items() if value})
    return f"{HOME}{page and f'/{page}'}{query and f'?{query}'}"


@cache
def japanese() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("ja.toml").read_text(encoding="utf-8"))


@cache
def _templates(language: str) -> Environment:
    def translate(text: str, **values: object) -> str:
        text = japanese().get(text, text) if language == "ja" else text
        return text.format(**values) if values else text

    loader = PackageLoader("teamrecall.dashboard")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, auto_reload=False
    )
    templates.globals.update(_=translate, language=language, url=url, memory_url=memory_url)
    templates.filters["number"] = "{:,}".format
    return templates


def _language(request: Request) -> str:
    """Browsers list languages in order of preference."""
    wanted = (entry.strip()[:2].lower() for entry in request.headers.get("accept-language", "").split(","))
    return next((language for language in wanted if language in ("en", "ja")), "en")


def _form_key(request: Request) -> str:
    return hashlib.sha256(f"form {request.cookies.get(COOKIE) or _SECRET}".encode(errors="replace")).hexdigest()


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    services = request.app.state.services
    here = request.url.path + (
        f"?{urlencode(kept)}" if (kept := [p for p in request.query_params.items() if p[0] != "done"]) else ""
    )
    html = (
        _templates(_language(request))
        .get_template(f"{template}.html")
        .render(
            page=template,
            who=request.scope.get("caller"),
            form_key=_form_key(request),
            here=here,
            done=request.query_params.get("done"),
            clock=services.clock,
            is_sample=services.is_sample,
            has_notebooks=bool((who := request.scope.get("caller")) and services.notebooks.names(who)),
            **values,
        )
    )
    return HTMLResponse(html, status, _HEADERS)


def go(target: str, done: str = "") -> RedirectResponse:
    """After a form. Only to one of our own pages."""
    target = target if target.startswith(HOME) and target.isprintable() else HOME
    return RedirectResponse(target + (f"{'&' if '?' in target else '?'}done={done}" if done else ""), 303)


class Fields(dict[str, str]):
    def __missing__(self, _: str) -> str:
        return ""


async def _checked_form(request: Request) -> Fields:
    fields = Fields(parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True))
    from_elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if from_elsewhere or not hmac.compare_digest(fields["form_key"].encode(), _form_key(request).encode()):
        raise Forbidden("this form did not come from the dashboard, or is out of date; go back and reload the page")
    return fields


Form = Annotated[Fields, Depends(_checked_form)]
