"""The index as one caller may see it. Services read through nothing else, so nothing else can leak."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import date
from operator import eq
from typing import Any

import numpy as np
from sqlalchemy import Connection

from teamrecall.database import fetch
from teamrecall.errors import NotFound
from teamrecall.index.arrays import Ints, largest
from teamrecall.index.catalog import Catalog, Scope
from teamrecall.index.passages import Passage
from teamrecall.index.schema import IN_LIST, card_from, listed
from teamrecall.index.search import Concept, Evidence, rarity, search
from teamrecall.index.writer import link_key, text_digest
from teamrecall.language.interfaces import Floats
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Card
from teamrecall.memory.place import Place

_LABELLED = f"key IN (SELECT memory FROM labels WHERE kind = ? AND value {IN_LIST})"
_KEY_BITS = 27  # a paging position is the time of the update, followed by the key


class View:
    def __init__(
        self, connection: Connection, catalog: Callable[[], AbstractContextManager[Catalog]], caller: Caller
    ) -> None:
        self._connection = connection
        self._catalog = catalog
        self.caller = caller

    def _all(self, condition: str, *values: Any) -> dict[int, Card]:
        query = f"SELECT key, id, path, card FROM memories WHERE {condition} ORDER BY path"
        return {key: card_from(*rest) for key, *rest in fetch(self._connection, query, *values)}

    def _visible(self, condition: str, *values: Any) -> dict[int, Card]:
        return {key: card for key, card in self._all(condition, *values).items() if self.caller.sees(card.place)}

    def cards(self, keys: Iterable[int]) -> dict[int, Card]:
        return self._visible(f"key {IN_LIST}", listed(keys))

    def with_ids(self, ids: Iterable[str]) -> dict[str, Card]:
        return {card.id: card for card in self._visible(f"id {IN_LIST}", listed(ids)).values()}

    def hidden_among(self, ids: Iterable[str]) -> list[str]:
        """For keeping links that the caller cannot see, and so did not send back. Never for a reply."""
        return [
            card.id for card in self._all(f"id {IN_LIST}", listed(ids)).values() if not self.caller.sees(card.place)
        ]

    def at_paths(self, paths: Iterable[str]) -> dict[str, Card]:
        return {card.path: card for card in self._visible(f"path {IN_LIST}", listed(paths)).values()}

    def card(self, memory_id: str) -> Card:
        """A hidden memory and a missing one are refused alike."""
        for card in self._visible("id = ?", memory_id).values():
            return card
        raise NotFound(f"no memory has the id {memory_id[:80]!r}; find it with /recall or /memories")

    def labelled(self, kind: str, *values: str) -> list[Card]:
        """Memories by their `name` (slug or title), `link` or `tag`, all folded, or by their `source`."""
        return list(self._visible(_LABELLED, kind, listed(values)).values())

    def meaning_of(self, name: str) -> Callable[[Card], Card | None]:
        """What [[name]] means in a given memory: an id, or else the nearest memory with that slug or title."""
        found = list(self._visible("id = ?", name).values()) or self.labelled("name", fold(name), link_key(name))
        first_at: dict[tuple[str, ...], Card] = {}
        for card in found:
            first_at.setdefault(card.place.keys, card)

        def meant(origin: Card) -> Card | None:
            ours = origin.place.keys
            if ours in first_at or not first_at:
                return first_at.get(ours)
            return first_at[max(first_at, key=lambda keys: (keys[0] == ours[0], sum(map(eq, keys, ours))))]

        return meant

    def ending_with(self, place: Place, text: str) -> list[Card]:
        """The memories in this place whose latest section is this text."""
        return list(self._visible("latest = ?", text_digest(place, text)).values())

    def successors(self, cards: Iterable[Card]) -> dict[str, Card | None]:
        """By id, for those that are superseded: the newest successor, or None where the caller may see none."""
        older = {card.id: card for card in cards}
        found: dict[str, Card | None] = {}
        newer = self._all(_LABELLED, "supersedes", listed(older))
        for key in sorted(newer, key=lambda key: (newer[key].updated, key)):
            card = newer[key]
            for old in (older[name] for name in card.supersedes if name in older and name != card.id):
                if fold(old.place.private_to or "") == fold(card.place.private_to or ""):
                    found[old.id] = card if self.caller.sees(card.place) else found.get(old.id)
        return found

    def passages(self, chunks: Iterable[int]) -> dict[int, Passage]:
        """For chunks that a search of this view returned."""
        return self._passages(f"id {IN_LIST}", listed(chunks))

    def passages_of(self, card: Card, most: int) -> list[Passage]:
        """The last so many, in order."""
        last_first = "memory = (SELECT key FROM memories WHERE path = ?) ORDER BY position DESC LIMIT ?"
        return list(self._passages(last_first, card.path, most).values())[::-1]

    def _passages(self, condition: str, *values: Any) -> dict[int, Passage]:
        query = f"SELECT id, text, lead, heading, section, day, terms FROM chunks WHERE {condition}"
        return {
            chunk: Passage(text, lead, heading, section, day and date.fromisoformat(day), terms)
            for chunk, text, lead, heading, section, day, terms in fetch(self._connection, query, *values)
        }

    def search(
        self,
        scope: Scope,
        concepts: Sequence[Concept],
        vector: Floats | None,
        favoured: Sequence[Scope] = (),
    ) -> Evidence:
        with self._catalog() as catalog:
            allowed, *masks = (catalog.select(self._connection, self.caller, each) for each in [scope, *favoured])
            return search(self._connection, catalog, allowed, concepts, vector, masks)

    def rarities(self, terms: Iterable[str]) -> dict[str, float]:
        """The IDF of those terms that occur in a visible memory."""
        with self._catalog() as catalog:
            visible = catalog.select(self._connection, self.caller, Scope())[catalog.chunk_memory]
            asked = list(terms)
            postings = catalog.postings.of(self._connection, [(term,) for term in asked], catalog.last_chunk)
            holders = {term: int(np.count_nonzero(visible[p.chunks])) for term, p in zip(asked, postings, strict=True)}
            among = int(np.count_nonzero(visible))
            return {term: rarity(count, among) for term, count in holders.items() if count}

    def nearest_others(
        self, cards: Iterable[Card], calibrated: Callable[[Floats], Floats], least: float
    ) -> Iterator[tuple[Card, Card, float, Passage, Passage]]:
        """For each card, the other memory that is nearest to its opening, with their cosine and the two passages."""
        opening = "SELECT chunks.id, memory FROM chunks JOIN memories ON key = memory WHERE path = ? AND position = 0"
        visible = None
        for card in cards:
            first = self._connection.exec_driver_sql(opening, (card.path,)).first()
            with self._catalog() as catalog:  # taken anew for each, so that recalls get their turn
                if visible is None:
                    visible = catalog.select(self._connection, self.caller, Scope())[catalog.chunk_memory]
                if not (first and catalog.nearest and first.id <= catalog.last_chunk and catalog.nearest.has(first.id)):
                    continue
                vector = catalog.nearest.vectors(np.array([first.id]))[0]
                chunks, cosines = catalog.nearest.around(vector, visible[: catalog.last_chunk + 1])
                owners = catalog.chunk_memory[chunks]
            cosines = np.where(owners == first.memory, -1, calibrated(cosines))
            if len(cosines) and cosines[best := cosines.argmax()] >= least:
                texts = self.passages([first.id, int(chunks[best])])
                for twin in self.cards([int(owners[best])]).values() if len(texts) == 2 else ():
                    yield card, twin, float(cosines[best]), texts[first.id], texts[int(chunks[best])]

    def within(self, scope: Scope, cards: list[Card]) -> list[Card]:
        query = f"SELECT path, key FROM memories WHERE path {IN_LIST}"
        with self._catalog() as catalog:
            chosen = catalog.select(self._connection, self.caller, scope)
            rows = self._connection.exec_driver_sql(query, (listed(card.path for card in cards),))
            paths = {path for path, key in rows if chosen[key]}
        return [card for card in cards if card.path in paths]

    def count(self, scope: Scope) -> int:
        with self._catalog() as catalog:
            return int(np.count_nonzero(catalog.select(self._connection, self.caller, scope)))

    def page(self, scope: Scope, limit: int, after: int | None = None) -> tuple[list[Card], int | None]:
        """The most recently updated first, and the position to go on after."""
        with self._catalog() as catalog:
            keys: Ints = np.flatnonzero(catalog.select(self._connection, self.caller, scope))
            positions = (catalog.memory["updated"][keys] << _KEY_BITS) + keys
        if after is not None:
            positions = positions[positions < after]
        shown = sorted(positions[largest(positions, limit)].tolist(), reverse=True)
        order = [position % 2**_KEY_BITS for position in shown]
        cards = self.cards(order)
        return [cards[key] for key in order if key in cards], shown[-1] if len(positions) > limit else None

    def axis_counts(self, scope: Scope, axis: str, most: int = 500) -> dict[str, int]:
        """The axis's most frequent values first."""
        with self._catalog() as catalog:
            counts = catalog.axis_counts(catalog.select(self._connection, self.caller, scope), axis)
        keys = sorted(counts, key=lambda key: -counts[key])[: most + 1]  # one may stand for no value
        cards = self.cards(keys)
        return {value: counts[key] for key in keys if key in cards and (value := getattr(cards[key].place, axis))}
