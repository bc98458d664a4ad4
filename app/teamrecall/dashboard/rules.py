"""A project's rules, and what its agents are told at the start."""

from itertools import islice

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import REFUSALS, Fields, Form, as_refusal, lines_in, require_usable_globs
from teamrecall.dashboard.page import go, render, words_for
from teamrecall.fields import Axes, Line, Name
from teamrecall.hooks.shapes import MomentRequest
from teamrecall.memory.caller import Caller
from teamrecall.memory.three_way import merge_lists
from teamrecall.reading.rule_texts import RULES_BUDGET
from teamrecall.recall.shapes import MOST_SHOWN
from teamrecall.saving.shapes import Changes
from teamrecall.services import Services
from teamrecall_shared.rule_files import AGENTS

router = APIRouter()


@router.get("/rules")
def rules_page(
    request: Request,
    services: Using,
    caller: Who,
    project: Name = "",
    work_unit: Name = "",
    agent: Name = "",
    path: Line = "",
) -> Response:
    projects = services.reader.values_of("project", caller)
    project = project or next(iter(projects), "")
    rules = services.moments.rules(project, caller)
    start = MomentRequest(
        moment="start", near=Axes(project=project or None, work_unit=work_unit or None), agent=agent or None
    )
    told = services.moments.tell(start, caller, logged=False)
    path = path.strip().replace("\\", "/").removeprefix("./")
    at_file = start.model_dump() | {"moment": "file", "paths": [path], "shown": told.told[:MOST_SHOWN], "task": {}}
    saved = (rule.memory for rule in rules if rule.pinned and not rule.memory.is_imported)
    warned_of = [*islice(saved, 1), *(rule.memory for rule in rules if rule.globs.problems())]
    warnings = [
        line for memory in warned_of for line in services.reader.rule_warnings(memory, caller, words_for(request))
    ]
    return render(
        request,
        "rules",
        projects=projects,
        project=project,
        work_unit=work_unit,
        agent=agent,
        agents=list(AGENTS),
        rules=rules,
        told=told.text,
        path=path,
        for_file=path and services.moments.tell(MomentRequest.model_validate(at_file), caller, logged=False),
        warnings=list(dict.fromkeys(warnings)),
        budget=RULES_BUDGET,
    )


@router.post("/rules")
def set_rule(request: Request, form: Form, services: Using, caller: Who) -> Response:
    try:
        if set(typed := lines_in(form["applies_to"])) - set(lines_in(form["applied_to"])):
            require_usable_globs(typed)
        _save(form, services, caller)
    except REFUSALS as error:
        refused = as_refusal(error)
        return render(request, "rule", refused.status, problem=refused, typed=form)
    return go(form["back"], "saved")


def _save(form: Fields, services: Services, caller: Caller) -> None:
    """Only what the person changed is sent, so that a colleague's change since the form was opened stays."""
    changes: dict[str, object] = {"pinned": bool(form["pinned"]), "applies_to": lines_in(form["applies_to"])}
    if "applied_to" in form and caller.can("read"):
        stored = services.reader.detail(services.reader.open(form["id"], caller), caller)
        changes["applies_to"] = merge_lists(
            lines_in(form["applied_to"]), lines_in(form["applies_to"]), stored.applies_to
        )
        if bool(form["pinned"]) == bool(form["was_pinned"]):
            del changes["pinned"]
    if "was_everywhere" in form and bool(form["everywhere"]) != bool(form["was_everywhere"]):
        changes["everywhere"] = bool(form["everywhere"])
    services.editor.edit(form["id"], Changes.model_validate(changes), None, caller)
