"""What fills the memory by itself: repositories, and unattended jobs."""

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.page import render

router = APIRouter()


@router.get("/sources")
def sources_page(request: Request, services: Using, caller: Who) -> Response:
    caller.require("read")
    return render(request, "sources", sources=services.repositories.listing(None, caller).items)


@router.get("/notebooks")
def notebooks_page(request: Request, services: Using, caller: Who) -> Response:
    return render(request, "notebooks", books=services.notebooks.checks(caller))
