"""The list of projects, and each one's home."""

from datetime import timedelta

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.page import go, render, url, words_for
from teamrecall.fields import Name
from teamrecall.metrics.service import StatsRequest

router = APIRouter()
_USED_DAYS = 90
_SHOWN = 5


@router.get("/projects")
def projects_page(request: Request, services: Using, caller: Who) -> Response:
    return render(request, "projects", projects=services.browser.projects(caller))


@router.get("/project")
def project_page(request: Request, services: Using, caller: Who, name: Name = "") -> Response:
    if not name:
        return go(url("projects"))
    lately = StatsRequest(project=name, since=str(services.clock.day() - timedelta(_USED_DAYS)))
    rules, used = services.moments.rules(name, caller), services.metrics.most_reused(lately, caller, _SHOWN * 2)
    outdated = services.browser.out_of_force((memory.id for memory, _ in used), caller)
    home = services.browser.home(name, caller, words_for(request))
    described = services.browser.described((rule.memory.id for rule in rules[: _SHOWN * 2]), caller, words_for(request))
    listed = [*described.values(), *home.decisions, *home.latest]
    return render(
        request,
        "project",
        project=caller.aliases.current("project", name),
        home=home,
        doubts=services.reviewer.doubts((each.id for each in listed), caller),
        rules=rules,
        described=described,
        used=[each for each in used if each[0].id not in outdated][:_SHOWN],
        sources=services.repositories.listing(name, caller).items,
        gaps=services.gaps.listed(caller, name),
        most=_SHOWN,
    )
