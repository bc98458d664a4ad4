"""Drafts from a person's conversations. `teamrecall learn` proposes them, and their owner decides."""

from typing import Annotated

from fastapi import APIRouter

from teamrecall.api.context import Using, Who, example
from teamrecall.drafts.shapes import Inbox, Intake, Proposals, Shared, Sharing, TakenBack, TakingBack
from teamrecall.fields import Name, moment

router = APIRouter(tags=["drafts"])
_PROPOSAL = {"body": "Refunds go through the ledger.", "quote": "always refund through the ledger"}


@router.post("/drafts")
def propose(
    request: Annotated[Proposals, example(project="shop", conversation="c1", memories=[_PROPOSAL], caller="sample")],
    services: Using,
    caller: Who,
) -> Intake:
    """Files each as a private draft, unless it is known already or was discarded before."""
    return services.proposer.propose(request, caller.named(request.caller))


@router.get("/drafts")
def list_drafts(services: Using, who: Who, caller: Name | None = None) -> Inbox:
    """The caller's own, with their evidence."""
    return services.drafts.listing(who.named(caller))


@router.post("/drafts/take-back")
def take_back(request: Annotated[TakingBack, example(caller="sample")], services: Using, caller: Who) -> TakenBack:
    """Makes drafts again of the caller's memories that were shared automatically."""
    return services.drafts.take_back(moment(services.clock, "since", request.since), caller.named(request.caller))


@router.post("/drafts/{memory_id}/share")
def share_draft(
    memory_id: Name, request: Annotated[Sharing, example(caller="sample")], services: Using, caller: Who
) -> Shared:
    """It keeps its id. The evidence stays private."""
    return services.drafts.share(memory_id, request, caller.named(request.caller))


@router.delete("/drafts/{memory_id}", status_code=204)
def discard_draft(memory_id: Name, services: Using, who: Who, caller: Name | None = None) -> None:
    """Moves it to the trash. The same is not proposed to this person again."""
    services.drafts.discard(memory_id, who.named(caller))
