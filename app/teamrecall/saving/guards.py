"""What the writer checks a file against before it writes it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from teamrecall.errors import Changed, Forbidden, Invalid
from teamrecall.index.view import View
from teamrecall.memory.model import MAY_SUPERSEDE, Memory
from teamrecall.memory.place import Place
from teamrecall_shared.messages import Message

Keys = dict[str, Any]  # of the frontmatter; None removes one


class Identity(NamedTuple):
    """What was authorised, and so what the new content must parse to."""

    id: str
    place: Place
    supersedes: Sequence[str]


def without_effects(memory: Memory) -> Keys:
    """The keys that stop a note from replacing others, and from being a rule."""
    keys: Keys = {MAY_SUPERSEDE: "false"} if memory.lineage.replaces or memory.lineage.amends else {}
    if memory.ties.states_rule:
        keys |= {"pinned": None, "applies_to": None}
        keys |= {"original_pinned": memory.ties.pinned, "original_applies_to": memory.ties.applies_to}
    return keys | ({"everywhere": None} if memory.ties.everywhere is not None else {})


def require_version(memory: Memory, if_match: str | None) -> None:
    wanted = [tag.strip().removeprefix("W/").strip('"') for tag in (if_match or "*").split(",")]
    if "*" not in wanted and memory.version not in wanted:
        raise Changed(
            Message(
                "memory_changed_since_read",
                "this memory has changed since you read it; read it again and redo your edit",
            )
        )


def require_identity(memory: Memory, identity: Identity) -> None:
    """The last guard: whatever the frontmatter holds, the file may claim nothing that was not authorised."""
    if (
        memory.id != identity.id
        or not memory.place.is_same(identity.place)
        or set(memory.supersedes) != set(identity.supersedes)
    ):
        raise Invalid("the frontmatter would give this memory another id, place or `supersedes`; correct its keys")


def require_move(view: View, memory: Memory, place: Place) -> None:
    caller = view.caller
    if place.private and not memory.place.private and caller.is_authenticated and not caller.is_(memory.place.owner):
        raise Forbidden(
            Message(
                "private_by_owner_only",
                "only its owner can make a team memory private; save a private copy instead",
            )
        )
    if place.private != memory.place.private and (memory.supersedes or view.successors([memory])):
        raise Invalid(
            Message(
                "visibility_in_chain",
                "visibility: this memory is part of a `supersedes` chain; save a new one instead",
            )
        )
    if place.private != memory.place.private and any(each.statements for each in memory.ties.settlements):
        raise Invalid(
            Message(
                "visibility_of_correction",
                "visibility: this memory corrects another; undo that first, or save a new one instead",
            )
        )
    mover = caller if caller.name else caller.named(place.owner)
    mover.require_filing(place)
