"""A memory's history."""

from difflib import unified_diff

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.markdown import to_html
from teamrecall.dashboard.page import go, memory_url, render
from teamrecall.dashboard.translation import language_of, translate
from teamrecall.memory.model import Memory
from teamrecall.reading.versions import KEPT_FOR, MOST_VERSIONS

router = APIRouter()
_DIFF_HEADER = 2  # lines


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
def history_page(
    request: Request, memory_id: str, services: Using, caller: Who, version: str = "", n: int = 0
) -> Response:
    """A change that was reversed gives the same version twice, so `n` says which of them, counted from the newest."""
    memory = services.reader.open(memory_id, caller)
    versions = services.histories.of(memory_id, caller).items
    shown = services.histories.open(memory_id, version or memory.version, caller)
    numbers = [number for number, each in enumerate(versions) if each.version == (version or memory.version)]
    number = n if n in numbers else numbers[0]
    earlier = [services.histories.open(memory_id, each.version, caller) for each in versions[number + 1 : number + 2]]
    before = _compared_lines(earlier[0], language_of(request)) if earlier else []
    return render(
        request,
        "history",
        memory=memory,
        versions=versions,
        chosen=versions[number],
        difference=list(unified_diff(before, _compared_lines(shown, language_of(request)), lineterm=""))[_DIFF_HEADER:],
        html=to_html(shown.body, {}, language=language_of(request)).html,
        most=MOST_VERSIONS,
        days=KEPT_FOR.days,
    )


@router.post("/history/{memory_id:path}")
def restore_or_purge(memory_id: str, form: Form, services: Using, caller: Who) -> Response:
    if form["action"] == "purged":
        services.eraser.erase_versions(memory_id, caller)
        return go(memory_url(memory_id, "history"), "purged")
    restored = services.restorer.restore_version(memory_id, form["restore"], form["version"] or None, caller)
    done = "nothing to restore" if not restored.has_changed else "restored" if restored.is_whole else "text restored"
    return go(memory_url(memory_id), done)
