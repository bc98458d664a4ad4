"""A project's rules, and what its agents are told at the start."""

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.page import go, render, words_for
from teamrecall.fields import Axes, Name
from teamrecall.hooks.moments import MomentRequest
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


@router.post("/rules")
def set_rule(form: Form, services: Using, caller: Who) -> Response:
    globs = [glob for glob in map(str.strip, form["applies_to"].splitlines()) if glob]
    changes = Changes(pinned=bool(form["pinned"]), applies_to=globs)
    memory = services.editor.edit(form["id"], changes, None, caller)
    if not (changes.pinned or globs) and caller.can("read"):
        # It would go on being a rule for as long as a memory that it supersedes is one.
        for rule in services.moments.rules(memory.project, caller):
            if rule.memory.id == memory.id:
                services.editor.edit(rule.set_by, changes, None, caller)
    return go(form["back"], "saved")
