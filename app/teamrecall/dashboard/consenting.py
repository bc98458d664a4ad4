"""Where a signed-in person lets an app, or a machine, act in their name."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from teamrecall.access.consent import AppRequest
from teamrecall.api.context import Using, Who
from teamrecall.config import is_loopback
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.page import go, letting_forms_leave, render, url
from teamrecall.errors import NotFound

router = APIRouter()


@router.get("/consent")
def consent_page(
    request: Request, services: Using, caller: Who, sealed: Annotated[str, Query(alias="request")] = ""
) -> Response:
    caller.require("read")
    app = AppRequest.unsealed(services.signer, sealed, services.clock.now().timestamp())
    return letting_forms_leave(
        render(request, "consent", app=app, sealed=sealed, is_local=is_loopback(app.destination))
    )


@router.post("/consent")
def consent(form: Form, services: Using, caller: Who) -> Response:
    app, issuer = (
        AppRequest.unsealed(services.signer, form["request"], services.clock.now().timestamp()),
        services.settings.public_url,
    )
    if form["do"] == "refuse":
        return RedirectResponse(app.answer(issuer, error="access_denied"), 303)
    scopes = [scope for scope in app.scopes if scope == "read" or not form["read_only"]]
    label = f"{app.destination} · {app.client_name}" if app.client_name else app.destination
    code = services.grants.consent(caller, app.client_id, label, scopes, app.model_dump_json())
    return RedirectResponse(app.answer(issuer, code=code), 303)


@router.get("/machine")
def machine_page(request: Request, services: Using, caller: Who, code: str = "") -> Response:
    caller.require("read")
    try:
        return render(request, "machine", code=code, waiting=services.machines.waiting(code) if code else None)
    except NotFound as error:
        return render(request, "machine", error.status, code=code, waiting=None, problem=error)


@router.post("/machine")
def answer_machine(form: Form, services: Using, caller: Who) -> Response:
    approves = form["do"] != "refuse"
    services.machines.answer(caller, form["code"], approves=approves)
    return go(url("team"), "approved" if approves else "refused")
