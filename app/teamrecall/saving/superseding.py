"""The rules for one memory replacing others."""

from teamrecall.errors import Invalid
from teamrecall.index.view import View
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import Place
from teamrecall_shared.messages import Message


def check_supersedes(view: View, ids: list[str], place: Place, own_id: str) -> list[Metadata]:
    """Refuses ids that dangle, cross the line of privacy or close a cycle."""
    view.caller.require("write")
    memories = view.with_ids(ids)
    for older in ids:
        if older not in memories:
            raise Invalid(f"supersedes: no memory has the id {older!r}; find the right id with /recall")
        if memories[older].place.private != place.private:
            raise Invalid(f"supersedes: private and team memories cannot replace each other; leave {older} out")
    # A cycle needs something that supersedes this memory, so a long chain is seldom walked.
    reached, frontier = set[str](), set(ids) if own_id in ids or view.labelled("supersedes", own_id) else set()
    while frontier:
        if own_id in frontier:
            raise Invalid(
                Message(
                    "supersedes_cycle",
                    "supersedes: {own_id} would come to supersede itself, in a cycle; leave that id out",
                    own_id=own_id,
                )
            )
        reached |= frontier
        frontier = {older for metadata in view.with_ids(frontier).values() for older in metadata.supersedes} - reached
    return list(memories.values())
