"""Every open gap in one list."""

from fastapi import APIRouter, Request, Response

from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.page import go, render, url
from teamrecall.fields import Name

router = APIRouter()
_LISTED = 100


@router.get("/gaps")
def gaps_page(request: Request, services: Using, caller: Who, project: Name = "") -> Response:
    gaps, days = services.gaps.listed(caller, project), services.settings.query_days
    return render(request, "gaps", gaps=gaps[:_LISTED], total=len(gaps), project=project, query_days=days)


@router.post("/gaps")
def dismiss(form: Form, services: Using, caller: Who) -> Response:
    dismissal = services.gaps.dismiss(form["recalls"].split(), caller)
    return go(form["back"] or url("gaps"), "dismissed" if dismissal else "closed already", dismissal or "")
