"""Save, recall, and the memories themselves."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from teamrecall import fields
from teamrecall.api.context import Using, Who, example, unless_abandoned
from teamrecall.recall.shapes import RecallOptions, RecallReply, RecallRequest
from teamrecall.saving.history import History, history
from teamrecall.saving.reading import Feedback, ListRequest, ReadRequest
from teamrecall.saving.shapes import Changes, Page, SaveReply, SaveRequest, Whole

router = APIRouter()
IfMatch = Annotated[str | None, Header(description="The ETag that you read; the change is refused if it is stale.")]


class RecallInUrl(RecallOptions):
    q: fields.Query


@router.post("/save", tags=["save and recall"])
async def save(
    request: Annotated[SaveRequest, example(body="決済APIは冪等キー付きで最大3回までリトライする。", project="shop")],
    services: Using,
    caller: Who,
) -> SaveReply:
    """Creates a memory, appends to a like one in the same place, or reports a duplicate, and says why."""
    return await run_in_threadpool(services.saver.save, request, caller)


@router.post("/recall", tags=["save and recall"])
async def recall(
    request: Annotated[RecallRequest, example(query="支払いの再試行は何回？", near={"project": "shop"})],
    services: Using,
    caller: Who,
    http: Request,
) -> RecallReply:
    """A few short hits, or none when nothing fits. `text` is ready for a prompt."""
    return await unless_abandoned(services.recaller.submit(request, caller), http)


@router.get("/recall", tags=["save and recall"])
async def recall_by_url(
    request: Annotated[RecallInUrl, Query()], services: Using, caller: Who, http: Request
) -> RecallReply:
    """The same as POST, with the query in `q`."""
    return await recall(RecallRequest(query=request.q, **request.model_dump(exclude={"q"})), services, caller, http)


@router.post("/feedback", status_code=204, tags=["save and recall"])
def feedback(
    request: Annotated[Feedback, example(recall_id="7Q0M3ZB5K1XA", memory_id="01JFX3K8Q2M7", verdict="used")],
    services: Using,
    caller: Who,
) -> None:
    """Says what a hit was worth. `outdated` demotes and flags the memory until it is edited or verified."""
    services.reader.feedback(request, caller)


@router.get("/memories", tags=["memories"])
def list_memories(request: Annotated[ListRequest, Query()], services: Using, caller: Who) -> Page:
    """The most recently updated first, superseded and expired ones included."""
    return services.reader.page(request, caller)


@router.get("/memories/{memory_id:path}/history", tags=["memories"])
def versions(memory_id: str, services: Using, who: Who, caller: fields.Name | None = None) -> History:
    """Who changed the memory and when, the newest first."""
    return history(services.files, memory_id, services.reader.identify(who, caller))


@router.get("/memories/{memory_id:path}", tags=["memories"])
def read(
    memory_id: str, request: Annotated[ReadRequest, Query()], services: Using, caller: Who, reply: Response
) -> Whole:
    """The whole memory, with its warnings, links and backlinks."""
    return _tagged(services.reader.read(memory_id, request, caller), reply)


@router.patch("/memories/{memory_id:path}", tags=["memories"])
def edit(
    memory_id: str,
    request: Annotated[Changes, example(verified=True)],
    services: Using,
    who: Who,
    reply: Response,
    if_match: IfMatch = None,
    caller: fields.Name | None = None,
) -> Whole:
    """Changes the given fields. Changing an axis moves the file."""
    return _tagged(services.editor.edit(memory_id, request, if_match, services.reader.identify(who, caller)), reply)


@router.delete("/memories/{memory_id:path}", status_code=204, tags=["memories"])
def delete(
    memory_id: str, services: Using, who: Who, if_match: IfMatch = None, caller: fields.Name | None = None
) -> None:
    """Deletes the memory. `teamrecall-server undelete` brings it back."""
    services.editor.delete(memory_id, if_match, services.reader.identify(who, caller))


def _tagged(memory: Whole, reply: Response) -> Whole:
    reply.headers["ETag"] = f'"{memory.version}"'
    return memory
