"""Repositories that the team's memory is filled from. `teamrecall sync` takes these steps in order."""

from typing import Annotated

from fastapi import APIRouter

from teamrecall.api.context import Using, Who, example
from teamrecall.fields import Name
from teamrecall.sources.sync_shapes import Account, Batch, Beginning, Ending, Sources, Wanted

router = APIRouter(tags=["import and export"])
_STEP = {"project": "shop", "name": "shop", "commit": "9fceb02d0ae598e95dc970b74767f19372d61af8"}


@router.get("/sources")
def list_sources(services: Using, who: Who, project: Name | None = None, caller: Name | None = None) -> Sources:
    """Each repository, and how far it has been read."""
    return services.repositories.listing(project, who.named(caller))


@router.post("/sources/begin")
def begin_sync(
    request: Annotated[
        Beginning,
        example(**_STEP, branch="main", committed_at="2026-10-01T09:00:00Z", has_history=False, versions={}),
    ],
    services: Using,
    caller: Who,
) -> Wanted:
    """Says what a commit holds, and learns what is new in it."""
    return services.repositories.begin(request, caller.named(request.caller))


@router.post("/sources/files")
def sync_files(request: Annotated[Batch, example(**_STEP, files=[])], services: Using, caller: Who) -> Account:
    """Takes in documents and lessons as shared memories. One that cannot be taken fails alone."""
    return services.repositories.take(request, caller.named(request.caller))


@router.post("/sources/finish")
def finish_sync(request: Annotated[Ending, example(**_STEP, versions={})], services: Using, caller: Who) -> Account:
    """Retires what is gone, and replaces the links."""
    return services.repositories.finish(request, caller.named(request.caller))
