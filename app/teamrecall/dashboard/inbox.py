"""The inbox: one item at a time, beside the list of all."""

from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Fields
from teamrecall.dashboard.page import render, url
from teamrecall.fields import Name
from teamrecall.memory.caller import Caller
from teamrecall.review.inbox import SECTIONS
from teamrecall.services import Services

router = APIRouter()
_LISTED = 50  # around the item that is shown


class Position(BaseModel):
    section: str = ""
    whose: Literal["mine", "all"] = "mine"
    owner: Name = ""  # on a server where nobody signs in
    item: str = ""
    at: int = Field(default=0, ge=0)  # where that item was, so that the next takes its place once it is decided


def inbox_page(
    request: Request, services: Services, caller: Caller, asked: Position, status: int = 200, **values: object
) -> Response:
    caller = caller.named(asked.owner or services.sample_reader)
    queue = services.inbox.queue(caller, only_own=bool(caller.name) and asked.whose == "mine")
    items = [item for item in queue.items if asked.section in (item.section, "") or asked.section not in SECTIONS]
    at = next((at for at, item in enumerate(items) if item.key == asked.item), min(asked.at, max(len(items) - 1, 0)))
    item = items[at] if items else None
    kept = {"section": asked.section, "whose": asked.whose == "all" and "all", "owner": asked.owner}

    def address(to: int | None = None, **changes: object) -> str:
        return url("inbox", **kept | changes | ({} if to is None else {"item": items[to].key, "at": to}))

    first = max(0, min(at - _LISTED // 2, len(items) - _LISTED))
    shown = {
        "queue": queue,
        "counts": Counter(each.section for each in queue.items),
        "total": len(items),
        "listed": list(enumerate(items))[first : first + _LISTED],
        "at": at,
        "item": item,
        "draft": services.drafts.described(item.key, caller) if item and item.kind == "draft" else None,
        "asked": asked,
        "acting_as": caller.name or "",
        "address": address,
        "here": address(at if item else None),
        "decided": address(item=asked.item, at=asked.at),  # where Undo leads
        "typed": Fields(),
    }
    return render(request, "inbox", status, **shown | values)


@router.get("/inbox")
def inbox(request: Request, asked: Annotated[Position, Query()], services: Using, caller: Who) -> Response:
    return inbox_page(request, services, caller, asked)


@router.get("/review")
def everybodys(request: Request, services: Using, caller: Who) -> Response:
    return inbox_page(request, services, caller, Position(whose="all"))
