"""Lets one existing memory replace another, or take it in."""

from functools import reduce

from teamrecall.clock import Clock
from teamrecall.errors import Invalid
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Memory
from teamrecall.memory.sections import Section, sections, with_section
from teamrecall.saving.files import Files
from teamrecall.saving.superseding import check_supersedes, pin_ids


def supersede(files: Files, kept_id: str, other_id: str, caller: Caller, *, merge: bool = False) -> None:
    """The other's file stays, so its links and keys are not lost. Merging also copies its text and tags across."""
    store = files.index.store
    with store.locked(), files.index.view(caller) as view:
        kept, content = files.open(view, view.card(kept_id))
        older = check_supersedes(view, [other_id], kept.place, kept.id)
        if other_id in kept.supersedes:
            return
        changes: dict[str, object] = {"supersedes": [*kept.supersedes, other_id]}
        body = None
        if merge:
            other, _ = files.open(view, older[0])
            if other.place.keys[0] != kept.place.keys[0]:
                raise Invalid("merging would show one project's text to another's readers; supersede it instead")
            body = _in_order_of_writing([other, kept], store.clock)
            changes |= {
                "tags": list(dict.fromkeys(kept.tags + other.tags)),
                "created": min(kept.created, other.created),
            }
        pin_ids(files, view, older)
        what = f"{'Merge into' if merge else 'Supersede with'} {kept.title}"
        files.write(kept.path, files.edit(kept, content, changes, body), caller.name, what, content)
    if merge:
        files.embed(kept.path)


def _in_order_of_writing(memories: list[Memory], clock: Clock) -> str:
    """So that the latest statement is the last section, whichever memory made it."""
    dated = [
        section if section.day else Section(section.text, clock.day(memory.created), memory.place.owner, memory.title)
        for memory in memories
        for section in sections(memory.body)
    ]
    opening, *later = sorted(dated, key=lambda section: str(section.day))
    return reduce(with_section, later, opening.text)
