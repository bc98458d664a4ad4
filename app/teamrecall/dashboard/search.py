"""Search, and the team's own questions that are marked there."""

import re
from datetime import timedelta
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup
from pydantic import BaseModel, Field

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.markdown import to_html, with_marks
from teamrecall.dashboard.marking import as_title, without_labels
from teamrecall.dashboard.page import go, memory_url, render, words_for
from teamrecall.dashboard.translation import language_of
from teamrecall.fields import Name
from teamrecall.language.terms import terms
from teamrecall.recall.shapes import RecallRequest

router = APIRouter()
_FOOTNOTE_MARK = re.compile(r"\[\^\w{1,40}\](?=[\s.,。、]|$)")  # a passage comes without its footnotes
_NAMED = re.compile(r"\bid: ([0-9A-Za-z_-]+)")
_FIRST, _MOST = 5, 20  # results


def _with_titles(titles: dict[str, str], warning: str) -> Markup:
    """A warning is worded for agents, and names another memory by its id."""
    pieces: list[str] = _NAMED.split(warning)
    for at in range(1, len(pieces), 2):
        link = Markup('<a href="{}">{}</a>').format(
            memory_url(pieces[at]), as_title(titles.get(pieces[at], pieces[at]))
        )
        pieces[at] = link
    return Markup("").join(pieces)


class Search(BaseModel):
    q: str = ""
    project: Name = ""
    owner: Name = ""
    type: str = ""
    days: Annotated[int, Field(ge=0, le=9999)] = 0
    outdated: bool = False
    depth: str = "auto"
    more: bool = False


@router.get("/search")
def search_page(request: Request, asked: Annotated[Search, Query()], services: Using, caller: Who) -> Response:
    choices = {axis: services.reader.values_of(axis, caller) for axis in ("project", "owner")}
    shown: dict[str, object] = {"q": asked.q, "asked": asked, "choices": choices, "reply": None}
    if asked.q.strip():
        since = str(services.clock.day() - timedelta(asked.days)) if asked.days else None
        filters = {"project": asked.project, "owner": asked.owner, "type": asked.type or None, "since": since}
        options = {"limit": _MOST if asked.more else _FIRST, "include_outdated": asked.outdated, "depth": asked.depth}
        recall = RecallRequest.model_validate(
            {"query": asked.q, "explain": True, "origin": "person"} | filters | options
        )
        words = words_for(request)
        reply, wanted = services.recaller.recall(recall, caller, words=words), frozenset(terms(asked.q))
        dropped = [row for row in reply.explain or () if row.id not in {hit.id for hit in reply.hits}]
        shown |= {
            "reply": reply,
            "with_that_id": services.browser.described([asked.q.strip()], caller, words).get(asked.q.strip()),
            "why": {row.id: row for row in reply.explain or ()},
            "dropped": dropped,
            "others": services.browser.described((row.id for row in dropped), caller, words) if asked.more else {},
            "statuses": services.browser.out_of_force((row.id for row in reply.explain or ()), caller),
            "passages": {
                hit.id: to_html(
                    without_labels(_FOOTNOTE_MARK.sub("", hit.markdown or hit.summary)),
                    {},
                    language=language_of(request),
                    wanted=wanted,
                ).html
                for hit in reply.hits
            },
            "with_marks": lambda text: with_marks(text, wanted),
            "with_titles": partial(_with_titles, {row.id: row.title for row in reply.explain or ()}),
            "notice": getattr(words, reply.meaning) if reply.meaning != "ready" else reply.notice,
        }
    return render(request, "search", 200, **shown)


@router.get("/questions")
def questions_page(request: Request, services: Using, caller: Who) -> Response:
    caller.require("read")
    return render(request, "questions", questions=services.questions.listed(caller))


@router.post("/questions")
def mark(form: Form, services: Using, caller: Who) -> Response:
    if form["forget"].isdecimal():
        services.questions.forget(int(form["forget"]), caller)
        return go(form["back"])
    services.questions.mark(RecallRequest(query=form["q"], project=form["project"]), form["id"].strip(), caller)
    return go(form["back"], "marked")
