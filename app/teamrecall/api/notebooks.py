"""A notebook's routes. None of them writes outside its work/ folder."""

from typing import Annotated, Any

from fastapi import APIRouter

from teamrecall.api.context import Using, Who, example
from teamrecall.notebooks import shapes

router = APIRouter(prefix="/notebooks/{name}", tags=["notebooks"])


@router.get("/brief", response_model=shapes.NotebookBrief)
def notebook_brief(name: str, services: Using, caller: Who) -> Any:
    """All that a fresh run needs: rules, knowledge, progress, the next task and open follow-ups."""
    return services.notebooks.run(name, "brief", caller)


@router.post("/tasks/claim", response_model=shapes.Claimed)
def claim(name: str, request: Annotated[shapes.Claim, example(worker="nightly")], services: Using, caller: Who) -> Any:
    """The first unfinished task; null while another worker holds it, or when none is left."""
    return services.notebooks.run(name, "claim", caller, **request.model_dump())


@router.post("/tasks/{task_id:path}/done", status_code=204)
def done(name: str, task_id: str, request: shapes.Done, services: Using, caller: Who) -> None:
    """Finishing twice is harmless."""
    services.notebooks.run(name, "done", caller, id=task_id, **request.model_dump())


@router.post("/sift", response_model=shapes.Items, response_model_exclude_unset=True)
def sift(name: str, request: shapes.Items, services: Using, caller: Who) -> Any:
    """The items not seen lately, the weightiest topic first. It marks nothing."""
    return services.notebooks.run(name, "sift", caller, **request.model_dump(exclude_unset=True))


@router.post("/seen", status_code=204)
def seen(name: str, request: shapes.Keys, services: Using, caller: Who) -> None:
    services.notebooks.run(name, "seen", caller, **request.model_dump())


@router.post("/followups", response_model=shapes.Created)
def add_followup(name: str, request: shapes.NewFollowup, services: Using, caller: Who) -> Any:
    return services.notebooks.run(name, "followup", caller, **request.model_dump())


@router.delete("/followups/{followup_id}", status_code=204)
def close_followup(name: str, followup_id: str, services: Using, caller: Who) -> None:
    services.notebooks.run(name, "close", caller, id=followup_id)


@router.post("/runs", response_model=shapes.Created)
def log_run(name: str, request: shapes.Run, services: Using, caller: Who) -> Any:
    return services.notebooks.run(name, "log", caller, **request.model_dump())


@router.post("/outbox", response_model=shapes.Created)
def put_message(name: str, request: shapes.Message, services: Using, caller: Who) -> Any:
    """Queues a message. `teamrecall notebook deliver` sends it."""
    return services.notebooks.run(name, "outbox", caller, **request.model_dump())


@router.get("/check", response_model=shapes.Checked)
def check(name: str, services: Using, caller: Who) -> Any:
    """Whether the expected run left a log, and whether mail is stuck."""
    return services.notebooks.run(name, "check", caller)
