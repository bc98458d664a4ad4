"""Two memories side by side, the verdicts on them, and undoing what a form did."""

import json

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import STALE, Form
from teamrecall.dashboard.markdown import document_of
from teamrecall.dashboard.page import go, render
from teamrecall.errors import Forbidden, Invalid, NotFound
from teamrecall.memory.caller import Caller
from teamrecall.recall.shapes import RecallRequest
from teamrecall.review.reviewer import pair_of
from teamrecall.runtime.clock import from_seconds
from teamrecall.saving.shapes import Changes, SettleRequest, Verdict
from teamrecall.services import Services
from teamrecall_shared.messages import Message

router = APIRouter()
_VERDICTS: dict[str, Verdict] = {
    "corrected": "corrects",
    "superseded": "replaces",
    "merged": "repeats",
    "kept": "both_hold",
}
_MOST_OFFERED = 8


@router.get("/replace/{memory_id:path}")
def replace_page(
    request: Request, memory_id: str, services: Using, caller: Who, q: str = "", back: str = ""
) -> Response:
    """Finds the other memory, by its words or its id."""
    memory = services.reader.open(memory_id, caller)
    query = q.strip() or memory.title
    asked = RecallRequest(query=query, limit=_MOST_OFFERED, explain=True, depth="fast", origin="person")
    ids = [query, *(row.id for row in services.recaller.recall(asked, caller, logged=False).explain or [])]
    live = services.reader.current_among(ids, caller)
    offered = [live[each] for each in dict.fromkeys(ids) if each in live and each != memory.id]
    return render(request, "replace", memory=memory, words=query, back=back, offered=offered[:_MOST_OFFERED])


@router.get("/compare")
def compare_page(request: Request, one: str, other: str, services: Using, caller: Who, back: str = "") -> Response:
    both = [services.reader.open(memory_id, caller) for memory_id in (one, other)]
    texts = {memory.id: document_of(request, services.reader.detail(memory, caller)).html for memory in both}
    return render(request, "compare", pair=pair_of(both[0], both[1]), texts=texts, back=back)


@router.post("/act")
def act(form: Form, services: Using, caller: Who) -> Response:
    action, subject, caller = form["action"], form["id"].strip(), caller.named(form["owner"])
    if action in _VERDICTS:
        asked = SettleRequest(
            memory_id=subject, other_id=form["other"].strip(), verdict=_VERDICTS[action], statement=form["statement"]
        )
        settled = services.settler.settle(asked, caller, form["versions"] or None)
        return go(form["back"], action, undo=settled.settlement_id)
    if action == "verified":
        earlier = services.reader.open(subject, caller).verified if caller.can("read") else None
        after = services.editor.edit(subject, Changes(verified=True), None, caller)
        undo = json.dumps([subject, earlier and earlier.timestamp(), after.version])
        return go(form["back"], action, services.signer.seal(f"verified by {caller.name}", undo))
    if action == "revived":
        services.settler.revive(form["other"].strip(), subject, caller)
        return go(form["back"], action, f"{subject}\n{form['other'].strip()}")
    if action == "undone":
        try:
            _undo(form["of"], subject, services, caller)
        except NotFound:  # as after a double click
            return go(form["back"], "undone already")
        return go(form["back"], action)
    raise Invalid(Message("form_names_no_action", "this form names no action; go back and reload the page"))


def _undo(done: str, subject: str, services: Services, caller: Caller) -> None:
    """`done` is what the page said had happened."""
    if done == "dismissed":
        services.gaps.reopen(subject, caller)
    elif done.startswith("shared"):
        services.drafts.unshare(subject, caller)
    elif done == "discarded":
        services.restorer.undelete(subject, caller)
    elif done == "verified":
        if not (undo := services.signer.unseal(f"verified by {caller.name}", subject)):
            raise Forbidden(STALE)
        memory_id, earlier, version = json.loads(undo)
        services.editor.undo_verifying(memory_id, earlier and from_seconds(earlier), version, caller)
    elif done == "revived":
        newer, _, older = subject.partition("\n")
        services.settler.settle(SettleRequest(memory_id=newer, other_id=older, verdict="replaces"), caller)
    else:
        services.settler.undo(subject, caller)
