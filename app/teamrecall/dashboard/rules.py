"""A project's rules, and what its agents are told at the start."""

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.page import go, render, words_for
from teamrecall.fields import Axes, Name
from teamrecall.hooks.moments import MomentRequest
from teamrecall.memory.three_way import merge_lists
from teamrecall.reading.rules import RULES_BUDGET, budget_warnings
from teamrecall.saving.shapes import Changes

router = APIRouter()


@router.get("/rules")
def rules_page(request: Request, services: Using, caller: Who, project: Name = "", work_unit: Name = "") -> Response:
    projects = services.reader.values_of("project", caller)
    project = project or next(iter(projects), "")
    rules = services.moments.rules(project, caller)
    start = MomentRequest(moment="start", near=Axes(project=project or None, work_unit=work_unit or None))
    pinned = next((rule.memory for rule in rules if rule.memory.ties.pinned), None)
    with services.index.view(caller) as view:
        warnings = budget_warnings(view, pinned, services.clock, words_for(request)) if pinned else []
    return render(
        request,
        "rules",
        projects=projects,
        project=project,
        work_unit=work_unit,
        rules=rules,
        told=services.moments.tell(start, caller, logged=False).text,
        warnings=warnings,
        budget=RULES_BUDGET,
    )


def _lines(typed: str) -> list[str]:
    return list(filter(None, map(str.strip, typed.splitlines())))


@router.post("/rules")
def set_rule(form: Form, services: Using, caller: Who) -> Response:
    pinned, globs = bool(form["pinned"]), _lines(form["applies_to"])
    if "applied_to" in form and caller.can("read"):  # what the form was opened on
        stored = services.reader.open(form["id"], caller)
        rules = services.moments.rules(stored.place.project, caller)
        theirs = next((rule for rule in rules if rule.memory.id == stored.id), stored.ties)
        pinned = theirs.pinned if pinned == bool(form["was_pinned"]) else pinned
        globs = merge_lists(_lines(form["applied_to"]), globs, theirs.applies_to)
    changes = Changes(pinned=pinned, applies_to=globs)
    memory = services.editor.edit(form["id"], changes, None, caller)
    if not (changes.pinned or globs) and caller.can("read"):
        # It would go on being a rule for as long as a memory that it supersedes is one.
        for rule in services.moments.rules(memory.project, caller):
            if rule.memory.id == memory.id:
                services.editor.edit(rule.set_by, changes, None, caller)
    return go(form["back"], "saved")
