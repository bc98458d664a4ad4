"""Save, recall, and the memories themselves."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from teamrecall import fields
from teamrecall.api.context import Using, Who, example, unless_abandoned
from teamrecall.reading.history import History
from teamrecall.reading.shapes import Feedback, ListRequest, MemoryDetail, Page, ReadRequest
from teamrecall.recall.shapes import RecallOptions, RecallReply, RecallRequest
from teamrecall.saving.shapes import Changes, SaveReply, SaveRequest, Settled, SettleRequest

router = APIRouter()
IfMatch = Annotated[str | None, Header(description="The ETag that you read; the change is refused if it is stale.")]
SentAt = Annotated[
    str | None, Header(max_length=40, description="The sender's clock now, so that `written_at` can be corrected.")
]


class RecallInUrl(RecallOptions):
    q: fields.Query


@router.post("/save", tags=["save and recall"])
async def save(
    request: Annotated[SaveRequest, example(body="決済APIは冪等キー付きで最大3回までリトライする。", project="shop")],
    services: Using,
    caller: Who,
    teamrecall_sent_at: SentAt = None,
) -> SaveReply:
    """Creates a memory, appends to a like one in the same place, or reports a duplicate, and says why."""
    sent_at = fields.exact_moment(services.clock, "Teamrecall-Sent-At", teamrecall_sent_at)
    clock_offset = services.clock.now() - sent_at if sent_at else timedelta()
    return await run_in_threadpool(services.saver.save, request, caller.named(request.claimed_name), clock_offset)


@router.post("/recall", tags=["save and recall"])
async def recall(
    request: Annotated[RecallRequest, example(query="支払いの再試行は何回？", near={"project": "shop"})],
    services: Using,
    caller: Who,
    http: Request,
) -> RecallReply:
    """A few short hits, or none when nothing fits. `text` is ready for a prompt."""
    return await unless_abandoned(services.recaller.submit(request, caller.named(request.caller)), http)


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
    services.reader.feedback(request, caller.named(request.caller))


@router.post("/settle", tags=["save and recall"])
def settle(
    request: Annotated[SettleRequest, example(memory_id="01JFX3K8Q2M7", other_id="7Q0M3ZB5K1XA", verdict="replaces")],
    services: Using,
    caller: Who,
) -> Settled:
    """Records how two memories stand to each other. No text is lost."""
    return services.settler.settle(request, caller.named(request.caller))


@router.delete("/settle/{settlement_id}", status_code=204, tags=["save and recall"])
def undo_settlement(settlement_id: str, services: Using, who: Who, caller: fields.Name | None = None) -> None:
    """Undoes it. What was written since stays."""
    services.settler.undo(settlement_id, who.named(caller))


@router.get("/memories", tags=["memories"])
def list_memories(request: Annotated[ListRequest, Query()], services: Using, caller: Who) -> Page:
    """The most recently updated first, superseded and expired ones included."""
    return services.reader.page(request, caller.named(request.caller))


@router.get("/memories/{memory_id:path}/history", tags=["memories"])
def versions(memory_id: str, services: Using, who: Who, caller: fields.Name | None = None) -> History:
    """Who changed the memory and when, the newest first."""
    return services.histories.of(memory_id, who.named(caller))


@router.delete("/memories/{memory_id:path}/history", status_code=204, tags=["memories"])
def purge_versions(memory_id: str, services: Using, who: Who, caller: fields.Name | None = None) -> None:
    """Erases the earlier versions for good, as when one holds a secret. Those in git stay."""
    services.eraser.erase_versions(memory_id, who.named(caller))


@router.get("/memories/{memory_id:path}", tags=["memories"])
def read(
    memory_id: str, request: Annotated[ReadRequest, Query()], services: Using, caller: Who, reply: Response
) -> MemoryDetail:
    """The whole memory, with its warnings, links and backlinks."""
    caller = caller.named(request.caller)
    if request.version:
        return services.reader.detail(services.histories.open(memory_id, request.version, caller), caller)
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
) -> MemoryDetail:
    """Changes the given fields. Changing an axis moves the file."""
    return _tagged(services.editor.edit(memory_id, request, if_match, who.named(request.caller or caller)), reply)


@router.delete("/memories/{memory_id:path}", status_code=204, tags=["memories"])
def delete(
    memory_id: str, services: Using, who: Who, if_match: IfMatch = None, caller: fields.Name | None = None
) -> None:
    """Deletes the memory. The dashboard's trash, or `teamrecall-server undelete`, brings it back."""
    services.editor.delete(memory_id, if_match, who.named(caller))


def _tagged(memory: MemoryDetail, reply: Response) -> MemoryDetail:
    reply.headers["ETag"] = f'"{memory.version}"'
    return memory
