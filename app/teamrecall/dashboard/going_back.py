"""A memory's history, deleting it, and the trash."""

from contextlib import suppress
from difflib import unified_diff
from itertools import islice

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.markdown import to_html
from teamrecall.dashboard.page import go, memory_url, own_page, render, url
from teamrecall.dashboard.translation import language_of, translate
from teamrecall.errors import NotFound
from teamrecall.memory.model import Memory
from teamrecall.reading.versions import KEPT_FOR, MOST_VERSIONS

router = APIRouter()
_DIFF_HEADER = 2  # lines
_TRASH_PAGE = 50


def _compared_lines(memory: Memory, language: str) -> list[str]:
    details = {
        "Title": memory.title,
        "Summary": "" if memory.summary.rstrip("…") in memory.body else memory.summary,
        "Tags": ", ".join(memory.tags),
        "Place": " / ".join(filter(None, memory.place.axes().values())),
        "Rule": " ".join([translate(language, "pinned") if memory.ties.pinned else "", *memory.ties.applies_to]),
    }
    named = [f"{translate(language, name)}: {value}" for name, value in details.items() if value]
    return [*named, "", *memory.body.split("\n")]


@router.get("/history/{memory_id:path}")
def history_page(request: Request, memory_id: str, services: Using, caller: Who, version: str = "") -> Response:
    memory = services.reader.open(memory_id, caller)
    versions = services.histories.of(memory_id, caller).items
    shown = services.histories.open(memory_id, version or memory.version, caller)
    number = [each.version for each in versions].index(version or memory.version)
    earlier = [services.histories.open(memory_id, each.version, caller) for each in versions[number + 1 : number + 2]]
    before = _compared_lines(earlier[0], language_of(request)) if earlier else []
    return render(
        request,
        "history",
        memory=memory,
        versions=versions,
        chosen=versions[number],
        difference=list(unified_diff(before, _compared_lines(shown, language_of(request)), lineterm=""))[_DIFF_HEADER:],
        html=to_html(shown.body, {}),
        most=MOST_VERSIONS,
        days=KEPT_FOR.days,
    )


@router.post("/history/{memory_id:path}")
def restore_or_purge(memory_id: str, form: Form, services: Using, caller: Who) -> Response:
    if form["action"] == "purged":
        services.eraser.erase_versions(memory_id, caller)
        return go(memory_url(memory_id, "history"), "purged")
    services.restorer.restore_version(memory_id, form["restore"], form["version"] or None, caller)
    return go(memory_url(memory_id), "restored")


@router.get("/delete/{memory_id:path}")
def delete_page(request: Request, memory_id: str, services: Using, caller: Who, back: str = "") -> Response:
    stored = services.reader.open(memory_id, caller)
    caller.require_change(stored.place)
    memory = services.reader.detail(stored, caller)
    with services.index.view(caller) as view:
        revived = [] if memory.superseded_by else list(view.with_ids(memory.supersedes).values())
    return render(request, "delete", memory=memory, revived=revived, back=own_page(back or url("browse")))


@router.post("/delete/{memory_id:path}")
def delete(memory_id: str, form: Form, services: Using, caller: Who) -> Response:
    with suppress(NotFound):  # as after a double click
        services.editor.delete(memory_id, form["version"] or None, caller)
    return go(form["back"], "deleted", undo=memory_id)


@router.get("/trash")
def trash_page(request: Request, services: Using, caller: Who, skip: int = 0) -> Response:
    skip = max(skip, 0)
    deleted = list(islice(services.restorer.deleted(caller), skip, skip + _TRASH_PAGE + 1))
    return render(request, "trash", deleted=deleted[:_TRASH_PAGE], more=deleted[_TRASH_PAGE:] and skip + _TRASH_PAGE)


@router.post("/trash")
def undelete_or_erase(form: Form, services: Using, caller: Who) -> Response:
    if form["action"] == "erased":
        services.eraser.erase_deleted(form["id"], caller)
        return go(url("trash"), "erased")
    return go(memory_url(services.restorer.undelete(form["id"], caller).id), "undeleted")
