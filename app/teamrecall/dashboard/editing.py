"""Editing a memory. The form holds what it was opened on, so that others' changes since can be merged with it.

Its address names that version. So whatever text a browser restores there, after Back or a reload, meets its own base.
"""

from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import REFUSALS, Fields, Typed, as_refusal, is_fresh, listed_in
from teamrecall.dashboard.markdown import preview_of
from teamrecall.dashboard.page import go, memory_url, render
from teamrecall.errors import Changed, EditedMeanwhile, NotFound
from teamrecall.language.markdown.about import summary_of
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Memory, digest
from teamrecall.memory.sections import sections
from teamrecall.memory.three_way import Clash, merge_bodies, merge_lists
from teamrecall.saving.shapes import Changes
from teamrecall.services import Services
from teamrecall_shared.messages import Message
from teamrecall_shared.redaction import redact

router = APIRouter()
_BASE = TypeAdapter(dict[str, str])
_GONE = Message(
    "memory_gone", "this memory is no longer there; restore it from the trash in another tab, then save again"
)
_UNKNOWN = "\0"  # as a field of the base
_TRIES = 5  # where others keep writing between the merge and the save


class Question(NamedTuple):
    name: str  # of its radio buttons; it changes with their text, so that no answer is taken for another text
    field: str
    clash: Clash


def _as_typed(memory: Memory) -> Fields:
    place = {axis: memory.place.axes()[axis] or "" for axis in ("project", "work_unit", "phase")}
    place["visibility"] = "private" if memory.place.private else "team"
    return Fields(place, title=memory.title, summary=memory.summary, tags=", ".join(memory.tags), body=memory.body)


def _merged_tags(base: str, mine: str, theirs: str) -> str:
    return theirs if mine == base else ", ".join(merge_lists(*map(listed_in, (base, mine, theirs))))


def _merged_line(base: str, mine: str, theirs: str) -> list[str | Clash]:
    return [theirs] if mine in (base, theirs) else [mine] if theirs == base else [Clash(mine, theirs)]


def _merge(base: Fields, mine: Fields, theirs: Fields, answers: Fields) -> tuple[Fields, list[Question]]:
    merged = Fields(tags=_merged_tags(base["tags"], mine["tags"], theirs["tags"]))
    questions: list[Question] = []
    for field in [field for field in theirs if field != "tags"]:
        lines: list[str] = []
        by_lines = field == "body" and base[field] != _UNKNOWN
        for part in (merge_bodies if by_lines else _merged_line)(base[field], mine[field], theirs[field]):
            if isinstance(part, Clash):
                questions.append(Question(f"choice-{len(questions)}-{digest(part.theirs)}", field, part))
                sides = {"theirs": [part.theirs], "both": [part.theirs, part.mine]}
                lines += filter(None, sides.get(answers[questions[-1].name], [part.mine]))
            else:
                lines.append(part)
        merged[field] = "\n".join(lines)
    return merged, questions


def _has_stale_summary(summary: str, body: str, changed: set[str]) -> bool:
    """A summary that somebody wrote stays as it is while the text under it changes."""
    is_derived = summary in (summary_of(section.text) for section in sections(body))
    return "body" in changed and "summary" not in changed and bool(summary) and not is_derived and summary not in body


def _save(memory_id: str, form: Fields, services: Services, caller: Caller) -> str | list[Question]:
    """What to tell the editor, or else what to ask."""
    memory = services.reader.open(memory_id, caller)
    theirs = _as_typed(memory)
    base = Fields(theirs | _BASE.validate_json(form["base"] or "{}"))
    base |= {field: text for field, text in theirs.items() if field not in form}
    typed = {field: form.get(field, base[field]).rstrip() for field in theirs}
    mine = Fields(
        (field, base[field] if text == base[field].rstrip() else redact(text)[0]) for field, text in typed.items()
    )
    merged, questions = _merge(base, mine, theirs, form)
    if any(not form[question.name] for question in questions):
        return questions
    changes: dict[str, object] = {field: text or None for field, text in merged.items() if text != theirs[field]}
    if "tags" in changes:
        changes["tags"] = listed_in(merged["tags"])
    edited = (
        services.editor.edit(memory_id, Changes.model_validate(changes), memory.version, caller) if changes else memory
    )
    if any(mine[field].rstrip() != text for field, text in typed.items()) or getattr(edited, "redacted", None):
        return "redacted"
    if not changes and base == theirs:
        return "unchanged"
    if _has_stale_summary(edited.summary, edited.body, set(changes)):
        return "summary"
    return "saved" if base == theirs or merged == mine else "combined"


def _form_page(request: Request, memory_id: str, typed: Fields, status: int = 200, **values: object) -> Response:
    shown: dict[str, object] = {
        "memory_id": memory_id,
        "typed": typed,
        "preview": preview_of(request, typed),
        "is_preview": False,
        "questions": [],
        "projects": [],
        "is_behind": False,
    }
    return render(request, "edit", status, **shown | values)


@router.get("/edit/{memory_id:path}")
def edit_page(
    request: Request, memory_id: str, services: Using, caller: Who, base: str = "", back: str = ""
) -> Response:
    memory = services.reader.open(memory_id, caller)
    caller.require_change(memory.place)
    if not base:
        services.histories.versions.keep(memory, author=None)  # it may have been edited on disk, and be so again
        if "text/html" in request.headers.get("accept", ""):  # a browser restores typed text by the address
            return go(memory_url(memory_id, "edit", base=memory.version, back=back))
        base = memory.version
    try:
        typed = _as_typed(memory if base == memory.version else services.histories.open(memory_id, base, caller))
        typed["base"] = _BASE.dump_json(typed).decode()
    except NotFound:  # without a base, every difference is asked about
        typed = _as_typed(memory)
        typed["base"] = _BASE.dump_json(dict.fromkeys(typed, _UNKNOWN)).decode()
    if not caller.is_(memory.place.owner):
        del typed["visibility"]  # which is the owner's to choose
    typed["back"] = back
    projects = services.reader.values_of("project", caller)
    return _form_page(request, memory_id, typed, projects=projects, is_behind=base != memory.version)


@router.post("/edit/{memory_id:path}")
def edit(request: Request, memory_id: str, form: Typed, services: Using, caller: Who) -> Response:
    if form["do"] == "preview" or not is_fresh(request, form):
        return _form_page(request, memory_id, form, is_preview=True)
    for _ in range(_TRIES):
        try:
            outcome = _save(memory_id, form, services, caller)
        except REFUSALS as error:
            refused = as_refusal(error)
            if isinstance(refused, Changed | EditedMeanwhile):
                continue
            break
        if isinstance(outcome, str):
            return go((outcome == "saved" and form["back"]) or memory_url(memory_id), outcome)
        return _form_page(request, memory_id, form, 409, questions=outcome)
    problem = _GONE if isinstance(refused, NotFound) else refused
    return _form_page(request, memory_id, form, refused.status, problem=problem)
