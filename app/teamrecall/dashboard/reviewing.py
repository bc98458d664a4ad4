"""Review, two memories side by side, and the verdicts on them."""

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.markdown import memory_html
from teamrecall.dashboard.page import go, render
from teamrecall.errors import Invalid
from teamrecall.recall.shapes import RecallRequest
from teamrecall.saving.shapes import Changes, SettleRequest, Verdict
from teamrecall.upkeep.review import pair_of

router = APIRouter()
_VERDICTS: dict[str, Verdict] = {
    "corrected": "corrects",
    "superseded": "replaces",
    "merged": "repeats",
    "kept": "both_hold",
}
_MOST_OFFERED = 8


@router.get("/review")
def review_page(request: Request, services: Using, caller: Who) -> Response:
    found = services.reviewer.review(caller)
    return render(request, "review", review=found, has_meaning=services.updater.meaning != "unavailable")


@router.get("/replace/{memory_id:path}")
def replace_page(request: Request, memory_id: str, services: Using, caller: Who, q: str = "") -> Response:
    """Finds the other memory, by its words or its id."""
    memory = services.reader.open(memory_id, caller)
    query = q.strip() or memory.title
    asked = RecallRequest(query=query, limit=_MOST_OFFERED, explain=True, depth="fast", origin="person")
    ids = [query, *(row.id for row in services.recaller.recall(asked, caller, logged=False).explain or [])]
    live = services.reader.current_among(ids, caller)
    offered = [live[each] for each in dict.fromkeys(ids) if each in live and each != memory.id]
    return render(request, "replace", memory=memory, q=query, offered=offered[:_MOST_OFFERED])


@router.get("/compare")
def compare_page(request: Request, one: str, other: str, services: Using, caller: Who, back: str = "") -> Response:
    both = [services.reader.open(memory_id, caller) for memory_id in (one, other)]
    texts = {memory.id: memory_html(services.reader.detail(memory, caller)) for memory in both}
    return render(request, "compare", pair=pair_of(both[0], both[1]), texts=texts, back=back)


@router.post("/act")
def act(form: Form, services: Using, caller: Who) -> Response:
    action, subject = form["action"], form["id"].strip()
    if action in _VERDICTS:
        asked = SettleRequest(
            memory_id=subject, other_id=form["other"].strip(), verdict=_VERDICTS[action], statement=form["statement"]
        )
        settled = services.settler.settle(asked, caller, form["versions"] or None)
        return go(form["back"], action, undo=settled.settlement_id)
    if action == "verified":
        services.editor.edit(subject, Changes(verified=True), None, caller)
    elif action == "revived":
        services.settler.revive(form["other"].strip(), subject, caller)
    elif action == "undone":
        services.settler.undo(subject, caller)
    else:
        raise Invalid("this form names no action; go back and reload the page")
    return go(form["back"], action)
