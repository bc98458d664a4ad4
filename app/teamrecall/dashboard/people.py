"""For administrators: who has access, and what groups give."""

from fastapi import APIRouter, Request, Response

from teamrecall.access.rights import EVERYONE
from teamrecall.api.context import Using, Who
from teamrecall.dashboard.forms import Form
from teamrecall.dashboard.page import go, render, url
from teamrecall.errors import Invalid
from teamrecall.fields import listed_in
from teamrecall_shared.messages import Message

router = APIRouter()


@router.get("/people")
def people_page(request: Request, services: Using, caller: Who) -> Response:
    people, groups = services.people.all(caller), services.groups.all(caller)
    seen = sorted({group for person in people for group in person.groups})
    given = groups if services.company else None
    return render(request, "people", people=people, groups=given, seen=seen, everyone=EVERYONE)


@router.post("/people")
def change_person(form: Form, services: Using, caller: Who) -> Response:
    name, action = form["name"], form["action"]
    if action == "person removed":
        services.people.remove(caller, name)
    elif action == "person restored":
        services.people.restore(caller, name)
    elif action in ("promoted", "demoted"):
        services.people.set_admin(caller, name, action == "promoted")
    elif action == "joined":
        services.joiner.by_administrator(caller, name, form["to"])
    else:
        raise Invalid(Message("form_out_of_date", "this form is out of date; reload the page"))
    return go(url("people"), action)


@router.post("/groups")
def change_group(form: Form, services: Using, caller: Who) -> Response:
    if form["action"] == "remove":
        services.groups.take_back(caller, form["name"])
    else:
        projects = None if form["all_projects"] else listed_in(form["projects"])
        if projects is None and form["projects"].strip():
            raise Invalid(Message("all_or_named_projects", "give either all projects, or some by name"))
        services.groups.give(caller, form["name"].strip(), listed_in(form["scopes"]), projects)
    return go(url("people"), "saved")
