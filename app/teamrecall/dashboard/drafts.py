"""Sharing and discarding a draft from the inbox."""

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import REFUSALS, STALE, Typed, as_refusal, is_fresh
from teamrecall.dashboard.inbox import Position, inbox_page
from teamrecall.dashboard.page import go, url
from teamrecall.drafts.shapes import Sharing
from teamrecall.errors import Forbidden
from teamrecall.fields import Name

router = APIRouter()


@router.get("/drafts")
def drafts_page(request: Request, services: Using, caller: Who, owner: Name = "") -> Response:
    return inbox_page(request, services, caller, Position(section="drafts", owner=owner))


@router.post("/drafts")
def decide(request: Request, form: Typed, services: Using, caller: Who) -> Response:
    caller, owner = caller.named(form["owner"]), "" if caller.is_authenticated else form["owner"]
    back = form["back"] or url("drafts", owner=owner)
    try:
        if not is_fresh(request, form):
            raise Forbidden(STALE)
        if form["do"] == "take back":
            taken = services.drafts.take_back(None, caller)
            return go(back, "not taken back" if not taken.ids else "partly taken back" if taken.kept else "taken back")
        if form["do"] == "discard":
            services.drafts.discard(form["id"], caller, form["body"])
            return go(back, "discarded", form["id"])
        ticked = {name: bool(form[name]) for name in ("pinned", "corrects")}
        sharing = Sharing.model_validate(
            {"title": form["title"], "body": form["body"], "other_id": form["other"] or None, **ticked}
        )
        shared = services.drafts.share(form["id"], sharing, caller)
    except REFUSALS as error:
        refusal, position = as_refusal(error), Position(section="drafts", owner=owner, item=form["id"])
        return inbox_page(request, services, caller, position, refusal.status, problem=refusal, typed=form)
    is_uncorrected = sharing.corrects and not shared.corrected
    return go(back, "shared, uncorrected" if is_uncorrected else "shared", shared.id)
