"""Works out where a caller's memory goes."""

from teamrecall.errors import Invalid
from teamrecall.memory.caller import Caller
from teamrecall.memory.place import Place
from teamrecall_shared.messages import Message


def place_for(axes: dict[str, str | None], private: bool, caller: Caller) -> Place:
    """The owner defaults to the caller, and the project to the only one that their token may use."""
    axes = axes | {"owner": axes.get("owner") or caller.name}
    projects = {caller.aliases.current("project", project) for project in caller.projects or ()}
    if not axes.get("project") and caller.projects and len(projects) == 1:
        axes["project"] = min(caller.projects)
    if private and not axes["owner"]:
        raise Invalid(Message("private_memory_needs_owner", "a private memory needs an owner; give `owner`"))
    return Place.of({axis: caller.aliases.current(axis, value) for axis, value in axes.items()}, private)
