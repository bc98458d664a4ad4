"""Reads a posted form, and checks that it came from one of our pages."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from pydantic import ValidationError

from teamrecall.access.secrets import is_same
from teamrecall.api.cookies import cookie_of
from teamrecall.dashboard.translation import fault_in_plain_words
from teamrecall.errors import Forbidden, Invalid, TeamrecallError
from teamrecall.language.globs import Globs
from teamrecall_shared.messages import Message
from teamrecall_shared.text import with_plain_line_ends

REFUSALS = (TeamrecallError, ValidationError)
STALE = Message(
    "form_not_ours", "this form did not come from the dashboard, or is out of date; go back and reload the page"
)


class Fields(dict[str, str]):
    def __missing__(self, _: str) -> str:
        return ""


def form_key(request: Request) -> str:
    """Every worker and replica gives the same key, also after a restart."""
    services = request.app.state.services
    key: str = services.signer.sign("form", cookie_of(request) if services.gate.is_closed() else "")
    return key


def is_fresh(request: Request, fields: Fields) -> bool:
    return is_same(fields["form_key"], form_key(request))


def require_own_page(request: Request) -> None:
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise Forbidden(STALE)


async def _typed(request: Request) -> Fields:
    require_own_page(request)
    pairs = parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True)
    return Fields((name, with_plain_line_ends(value)) for name, value in pairs)


Typed = Annotated[Fields, Depends(_typed)]  # the route asks `is_fresh` itself, so that it can keep the text


def _checked(request: Request, fields: Typed) -> Fields:
    if not is_fresh(request, fields):
        raise Forbidden(STALE)
    return fields


Form = Annotated[Fields, Depends(_checked)]


def as_refusal(error: Exception) -> TeamrecallError:
    if isinstance(error, TeamrecallError):
        return error
    return Invalid(fault_in_plain_words(error.errors()[0]))  # type: ignore[attr-defined]


def lines_in(typed: str) -> list[str]:
    return list(filter(None, map(str.strip, typed.splitlines())))


def require_usable_globs(typed: list[str]) -> None:
    """The API takes them with a warning, but a person is still at the form and can mend them."""
    for problem in Globs(tuple(typed)).problems():
        raise Invalid(problem)
