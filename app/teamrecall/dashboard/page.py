"""What every page shares: its templates, its headers, and its addresses."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from teamrecall.dashboard.forms import form_key
from teamrecall.dashboard.marking import as_summary, as_title, differing
from teamrecall.dashboard.translation import language_of, translate, translate_message, translate_plural
from teamrecall.language.scripts import fold
from teamrecall.memory.place import USUAL_PHASES
from teamrecall.recall.wording import Words, words_in
from teamrecall_shared.messages import message_of

HOME = "/dashboard"
_SAID_ONCE = ("done", "undo")  # parameters that tell what a form did
_POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; connect-src 'self';"
_POLICY += " base-uri 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; form-action 'self'",
    "Referrer-Policy": "same-origin",
    "Vary": "Accept-Language",
}


def url(page: str = "", /, **given: object) -> str:
    query = urlencode({name: value for name, value in given.items() if value})
    return f"{HOME}{page and f'/{page}'}{query and f'?{query}'}"


def memory_url(memory_id: str, page: str = "memory", **given: object) -> str:
    return url(f"{page}/{quote(memory_id, safe='')}", **given)


def words_for(request: Request) -> Words:
    """People are not told a correction's id, which only agents can use."""
    words = words_in(language_of(request) == "ja")
    return words._replace(correction=words.correction.replace("id: {id}, ", ""))


@cache
def _templates(language: str) -> Environment:
    loader = PackageLoader("teamrecall.dashboard")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, auto_reload=False
    )
    templates.globals.update(
        _=partial(translate, language),
        ngettext=partial(translate_plural, language),
        differing=differing,
        language=language,
        url=url,
        memory_url=memory_url,
        own_page=own_page,
        phases=USUAL_PHASES,
    )
    templates.filters.update(
        number="{:,}".format,
        as_title=as_title,
        as_summary=as_summary,
        message=partial(translate_message, language),
        phase=lambda phase: translate(language, phase) if phase in USUAL_PHASES else phase,
    )
    return templates


def _spelled(spellings: Callable[[str], dict[str, str]], axis: str, key: str) -> str:
    """Figures keep a project or a person in small letters. Pages show it as it was typed."""
    return spellings(axis).get(fold(key), key)


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    services, who = request.app.state.services, request.scope.get("caller")
    kept = urlencode([pair for pair in request.query_params.items() if pair[0] not in _SAID_ONCE])
    shared = {
        "page": template,
        "who": who,
        "form_key": form_key(request),
        "here": quote(request.scope["path"]) + (kept and f"?{kept}"),
        "done": request.query_params.get("done"),
        "undo": request.query_params.get("undo"),
        "problem": None,
        "clock": services.clock,
        "is_sample": bool(services.sample_reader),
        "q": "",
        "acting_as": "",  # the name that somebody gave in the inbox, on a server where nobody signs in
        "spelled": partial(_spelled, cache(lambda axis: services.reader.spellings(axis, who))),
    }
    if isinstance(values.get("problem"), Exception):
        values["problem"] = message_of(values["problem"])
    html = _templates(language_of(request)).get_template(f"{template}.html").render(shared | values)
    return HTMLResponse(html, status, _HEADERS)


def letting_forms_leave(page: HTMLResponse) -> HTMLResponse:
    """Browsers hold every redirect after a form to `form-action`, and an app's may lead anywhere."""
    page.headers["Content-Security-Policy"] = _POLICY
    return page


def own_page(target: str) -> str:
    return target if target.startswith((HOME, "/docs")) and target.isprintable() else HOME


def go(target: str, done: str = "", undo: str = "") -> RedirectResponse:
    """After a form. Only to one of our own pages."""
    said = urlencode({name: value for name, value in zip(_SAID_ONCE, (done, undo), strict=True) if value})
    target = own_page(target)
    return RedirectResponse(target + (said and f"{'&' if '?' in target else '?'}{said}"), 303)
