"""The server, and the team's view of it."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from teamrecall.api.context import Using, Who, example
from teamrecall.fields import Name
from teamrecall.hooks.shapes import MomentReply, MomentRequest, WatchList
from teamrecall.index.readiness import Meaning
from teamrecall.metrics.figures import Stats
from teamrecall.metrics.service import StatsRequest
from teamrecall.reading.brief import Brief, BriefRequest
from teamrecall.reading.changes import ChangesRequest, RecentChanges

router = APIRouter(tags=["team"])


class Health(BaseModel):
    status: str = Field(default="ok", description="`degraded` while there are problems.")
    meaning: Meaning = Field(description="The state of search by meaning.")
    problems: list[str] | None = None


class Identity(BaseModel):
    owner: str | None
    scopes: list[str]
    projects: list[str] | None
    authenticated: bool


@router.get("/healthz", response_model_exclude_none=True)
def health(services: Using) -> Health:
    """503 until the words are indexed, and while the store or its database is away."""
    meaning, problems = services.monitor.health()
    return Health(status="degraded" if problems else "ok", meaning=meaning, problems=problems or None)


@router.get("/whoami")
async def whoami(caller: Who) -> Identity:
    """Whose token or sign-in this is. `owner` is null on a server without tokens."""
    projects = None if caller.projects is None else sorted(caller.projects)
    return Identity(
        owner=caller.name, scopes=sorted(caller.scopes), projects=projects, authenticated=caller.is_authenticated
    )


@router.get("/brief")
def hand_over(request: Annotated[BriefRequest, Query()], services: Using, caller: Who) -> Brief:
    """Who did what in which phase of a work unit, and the latest decisions."""
    return services.briefs.brief(request, caller.named(request.caller))


@router.get("/changes")
def changes(request: Annotated[ChangesRequest, Query()], services: Using, caller: Who) -> RecentChanges:
    """What the team has learned or changed since a date."""
    return services.catching_up.changes(request, caller.named(request.caller))


@router.post("/moments")
def moment(
    request: Annotated[MomentRequest, example(moment="start", near={"project": "shop"})], services: Using, caller: Who
) -> MomentReply:
    """What a hook tells an agent at its start, about a file, or about an error."""
    return services.moments.tell(request, caller.named(request.caller))


@router.get("/moments/files")
def watch_list(project: Name, services: Using, who: Who, caller: Name | None = None) -> WatchList:
    """The files of a project that `/moments` may have something to say about."""
    return services.moments.watch_list(project, who.named(caller))


@router.get("/stats")
def stats(request: Annotated[StatsRequest, Query()], services: Using, caller: Who) -> Stats:
    """Whether memories are found and reused. Tries on the dashboard are left out."""
    return services.metrics.exact_stats(request, caller.named(request.caller))


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(services: Using, caller: Who) -> PlainTextResponse:
    """Prometheus text."""
    from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

    from teamrecall.api.prometheus import Snapshot

    snapshot = Snapshot(*services.metrics.counters(caller), services.readiness.meaning == "ready")
    return PlainTextResponse(generate_latest(snapshot), media_type=CONTENT_TYPE_LATEST)
