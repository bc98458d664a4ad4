"""A person's drafts, each with its evidence."""

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import REFUSALS, STALE, Typed, as_refusal, is_fresh
from teamrecall.dashboard.page import go, render, url
from teamrecall.drafts.shapes import Sharing
from teamrecall.errors import Forbidden
from teamrecall.fields import Name
from teamrecall.memory.caller import Caller

router = APIRouter()


def _page(request: Request, services: Using, caller: Caller, status: int = 200, **values: object) -> Response:
    inbox = services.inboxes.listing(caller) if caller.name and caller.can("write") else None
    return render(request, "drafts", status, **{"inbox": inbox, "owner": caller.name, "typed": {}} | values)


@router.get("/drafts")
def drafts_page(request: Request, services: Using, caller: Who, owner: Name = "") -> Response:
    """Without tokens nobody is signed in, so the page asks whose."""
    caller.require("read")
    return _page(request, services, caller.named(owner))


@router.post("/drafts")
def decide(request: Request, form: Typed, services: Using, caller: Who) -> Response:
    caller = caller.named(form["owner"])
    back = url("drafts", owner=None if caller.is_authenticated else caller.name)
    try:
        if not is_fresh(request, form):
            raise Forbidden(STALE)
        if form["do"] == "take back":
            return go(back, "partly taken back" if services.inboxes.take_back(None, caller).kept else "taken back")
        if form["do"] == "discard":
            services.inboxes.discard(form["id"], caller)
            return go(back, "discarded")
        ticked = {name: bool(form[name]) for name in ("pinned", "corrects")}
        sharing = Sharing.model_validate(
            {"title": form["title"], "body": form["body"], "other_id": form["other"] or None, **ticked}
        )
        shared = services.inboxes.share(form["id"], sharing, caller)
    except REFUSALS as error:
        refusal = as_refusal(error)
        return _page(request, services, caller, refusal.status, problem=str(refusal), typed=form)
    is_uncorrected = sharing.corrects and not shared.corrected
    return go(back, "shared, uncorrected" if is_uncorrected else "shared")
