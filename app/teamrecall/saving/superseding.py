"""The rules for one memory replacing others."""

from teamrecall.errors import Invalid
from teamrecall.index.view import View
from teamrecall.memory.model import Card
from teamrecall.memory.place import Place
from teamrecall.saving.files import Files


def check_supersedes(view: View, ids: list[str], place: Place, own_id: str | None = None) -> list[Card]:
    """Refuses ids that dangle, cross the line of privacy or close a cycle."""
    view.caller.require("write")
    cards = view.with_ids(ids)
    for older in ids:
        if older not in cards:
            raise Invalid(f"supersedes: no memory has the id {older!r}; find the right id with /recall")
        if cards[older].place.private != place.private:
            raise Invalid(f"supersedes: private and team memories cannot replace each other; leave {older} out")
    reached, frontier = set[str](), set(ids)
    while frontier:
        if own_id in frontier:
            raise Invalid(f"supersedes: {own_id} would come to supersede itself, in a cycle; leave that id out")
        reached |= frontier
        frontier = {older for card in view.with_ids(frontier).values() for older in card.supersedes} - reached
    return list(cards.values())


def pin_ids(files: Files, view: View, cards: list[Card]) -> None:
    """Writes derived ids into their files, so that moving a superseded file cannot bring it back."""
    for card in cards:
        memory, content = files.open(view, card)
        if memory.written_id != card.id:
            files.write(
                card.path, files.edit(memory, content, {}), view.caller.name, f"Give an id to {card.title}", content
            )
