"""The index as one caller may see it. Services read through nothing else, so nothing else can leak."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from operator import eq

import numpy as np
from sqlalchemy import Connection

from teamrecall.errors import NotFound
from teamrecall.index.chunks import Chunk
from teamrecall.index.engine.arrays import Ints, largest
from teamrecall.index.engine.catalog import Catalog, Scope
from teamrecall.index.engine.search import Evidence, idf, search
from teamrecall.index.sqlite import queries
from teamrecall.index.sqlite.rows import link_key, text_digest
from teamrecall.index.sqlite.schema import SEPARATOR, in_project
from teamrecall.language.glossary import Concept
from teamrecall.language.markdown.lineage import SUPERSEDED
from teamrecall.language.models.interfaces import Floats
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import AxisKeys, Place
from teamrecall.memory.settlements import Settlement
from teamrecall_shared.messages import Message
from teamrecall_shared.text import iso

_KEY_BITS = 27  # a paging position is the time of the update, followed by the key


def _may_replace(new: Metadata, old: Metadata) -> bool:
    return new.id != old.id and fold(old.place.private_to or "") == fold(new.place.private_to or "")


class View:
    def __init__(
        self, connection: Connection, catalog: Callable[[], AbstractContextManager[Catalog]], caller: Caller
    ) -> None:
        self._connection = connection
        self._catalog = catalog
        self.caller = caller

    def across_projects(self) -> "View":
        """Only for the rules of every project, which a token that is limited to other projects gets too."""
        return View(self._connection, self._catalog, replace(self.caller, projects=None))

    def _visible(self, memories: dict[int, Metadata]) -> dict[int, Metadata]:
        return {key: memory for key, memory in memories.items() if self.caller.sees(memory.place)}

    def _where(self, column: str, values: Iterable[object]) -> list[Metadata]:
        return list(self._visible(queries.memories_by(self._connection, column, values)).values())

    def everything(self) -> list[Metadata]:
        return list(self._visible(queries.all_memories(self._connection)).values())

    def with_keys(self, keys: Iterable[int]) -> dict[int, Metadata]:
        return self._visible(queries.memories_by(self._connection, "key", keys))

    def with_ids(self, ids: Iterable[str]) -> dict[str, Metadata]:
        return {memory.id: memory for memory in self._where("id", ids)}

    def hidden_among(self, ids: Iterable[str]) -> list[str]:
        """For keeping links that the caller cannot see, and so did not send back. Never for a reply."""
        memories = queries.memories_by(self._connection, "id", ids).values()
        return [memory.id for memory in memories if not self.caller.sees(memory.place)]

    def at_paths(self, paths: Iterable[str]) -> dict[str, Metadata]:
        return {memory.path: memory for memory in self._where("path", paths)}

    def get(self, memory_id: str) -> Metadata:
        """A hidden memory and a missing one are refused alike."""
        for memory in self._where("id", [memory_id]):
            return memory
        raise NotFound(
            Message(
                "no_such_memory",
                "no memory has the id {memory_id!r}; find it with /recall or /memories",
                memory_id=memory_id[:80],
            )
        )

    def labelled(self, kind: str, *values: str) -> list[Metadata]:
        """Memories by their `name` (slug or title), `link` or `tag`, all folded, or by their `source`."""
        return list(self._visible(queries.labelled(self._connection, kind, values)).values())

    def links(self, kind: str) -> list[tuple[str, str]]:
        """The ids of each memory and of one that it `supersedes` or `corrects`. `with_ids` decides what is shown."""
        return queries.links(self._connection, kind)

    def settled_since(self, moment: datetime) -> list[Metadata]:
        """Those that were said to correct, replace or repeat another."""
        return list(self._visible(queries.labelled_from(self._connection, "settled_at", iso(moment))).values())

    def corrections(self, memory: Metadata, ids: Collection[str]) -> list[tuple[Settlement, Metadata | None]]:
        """The verdicts on a memory's statements, under any of its ids. Each is with its holder, if that is visible."""
        return [
            (settlement, holder if self.caller.sees(holder.place) else None)
            for holder in queries.labelled(self._connection, "corrects", ids).values()
            if _may_replace(holder, memory)
            for settlement in holder.ties.settlements
            if settlement.verdict == "corrects" and settlement.other_id in ids
        ]

    def about_paths(self, paths: Sequence[str]) -> tuple[int, ...]:
        """Keys for a Scope, which leaves out those that the caller may not see."""
        return tuple(queries.labelled_keys(self._connection, "path", paths)) if paths else ()

    def keys_labelled(self, kind: str, *values: str) -> tuple[int, ...]:
        """The same, for a label."""
        return tuple(queries.labelled_keys(self._connection, kind, values))

    def keys_of(self, ids: Iterable[str]) -> tuple[int, ...]:
        """The same, for these memories."""
        return tuple(key for key, _, _ in queries.places_of(self._connection, ids))

    def owners_of(self, ids: Iterable[str], projects: Collection[str] | None = None) -> dict[str, str]:
        """By id, folded. Far quicker than `with_ids`."""
        owners = {}
        for _, memory_id, place in queries.places_of(self._connection, ids):
            project, _, owner, _, _, is_private = place.split(SEPARATOR)
            if self.caller.may_see(project, owner if is_private else None) and (not projects or project in projects):
                owners[memory_id] = owner
        return owners

    def cited_in(self, project_key: str) -> list[str]:
        """The files that the project's memories are about."""
        rows = queries.labels_starting(self._connection, "project_path", project_key + SEPARATOR)
        with self._catalog() as catalog:
            visible = catalog.select(self._connection, self.caller, Scope())
        return list(dict.fromkeys(path for path, key in rows if key < len(visible) and visible[key]))

    def link_resolver(self, name: str) -> Callable[[Metadata], Metadata | None]:
        """What [[name]] means in a given memory: an id, or else the nearest memory with that slug or title."""
        found = self._where("id", [name]) or self.labelled("name", fold(name), link_key(name))
        first_at: dict[AxisKeys, Metadata] = {}
        for memory in found:
            first_at.setdefault(memory.place.keys, memory)

        def resolve(origin: Metadata) -> Metadata | None:
            ours = origin.place.keys
            if ours in first_at or not first_at:
                return first_at.get(ours)
            return first_at[max(first_at, key=lambda keys: (keys.project == ours.project, sum(map(eq, keys, ours))))]

        return resolve

    def ending_with(self, place: Place, text: str) -> list[Metadata]:
        """The memories in this place whose latest section is this text."""
        return self._where("latest", [text_digest(place, text)])

    def successors(self, memories: Iterable[Metadata]) -> dict[str, Metadata | None]:
        """By id, for those that are superseded: the newest successor, or None where the caller may see none."""
        older = list(memories)
        pairs = self._stated_pairs(older, "replaces", "replaced_by")
        by_id = {memory.id: memory for memory in older}
        for key, new in queries.labelled(self._connection, "supersedes", by_id).items():
            pairs += [(key, new, by_id[name]) for name in new.supersedes if name in by_id]
        found: dict[str, Metadata | None] = {}
        for _, new, old in sorted(pairs, key=lambda pair: (pair[1].updated, pair[0])):
            if _may_replace(new, old):
                found[old.id] = new if self.caller.sees(new.place) else found.get(old.id)
        return found

    def superseding(self, memories: Iterable[Metadata]) -> list[Metadata]:
        """All that come after these by `supersedes`, at any remove, in one query."""
        return list(self._visible(queries.superseding(self._connection, (each.id for each in memories))).values())

    def amendments(self, memory: Metadata) -> list[Metadata]:
        """Those that replace a part of it."""
        pairs = self._stated_pairs([memory], "amends", "amended_by")
        return list(
            {new.id: new for _, new, _ in pairs if _may_replace(new, memory) and self.caller.sees(new.place)}.values()
        )

    def stated_predecessors(self, memory: Metadata) -> list[Metadata]:
        """Those that it replaces by its own words or by theirs, as against by `supersedes`."""
        named = self.labelled("keys", *in_project(memory.place, memory.lineage.replaces))
        naming = self.labelled("replaced_by", *in_project(memory.place, memory.lineage.keys))
        return [old for old in named + naming if _may_replace(memory, old)]

    def _stated_pairs(self, older: list[Metadata], forward: str, backward: str) -> list[tuple[int, Metadata, Metadata]]:
        """The key of a newer memory, that memory and an older one, where the text of either names the other."""
        pairs = []
        for theirs, ours in ((forward, "keys"), ("keys", backward)):
            wanted: dict[str, list[Metadata]] = {}
            for old in older:
                for value in in_project(old.place, getattr(old.lineage, ours)):
                    wanted.setdefault(value, []).append(old)
            for key, new in queries.labelled(self._connection, theirs, wanted).items() if wanted else ():
                values = in_project(new.place, getattr(new.lineage, theirs))
                pairs += [(key, new, old) for value in values for old in wanted.get(value, ())]
        # What was turned down replaces nothing, whatever it proposed.
        return [pair for pair in pairs if pair[1].lineage.status in ("", SUPERSEDED, "deprecated")]

    def sources_under(self, prefix: str) -> list[tuple[str, Metadata]]:
        rows = queries.sources_under(self._connection, prefix)
        memories = self.with_keys(key for _, key in rows)
        return [(source, memories[key]) for source, key in rows if key in memories]

    def chunks(self, ids: Iterable[int]) -> dict[int, Chunk]:
        """For chunks that a search of this view returned."""
        return queries.chunks(self._connection, ids)

    def last_chunks(self, memory: Metadata, most: int) -> list[Chunk]:
        """The last so many, in order; -1 stands for all."""
        return list(queries.last_chunks(self._connection, memory.path, most).values())

    def search(
        self,
        scope: Scope,
        concepts: Sequence[Concept],
        vector: Floats | None,
        boosted: Sequence[Scope] = (),
        *,
        has_home: bool = False,
    ) -> Evidence:
        with self._catalog() as catalog:
            allowed, *masks = (catalog.select(self._connection, self.caller, each) for each in [scope, *boosted])
            return search(self._connection, catalog, allowed, concepts, vector, masks, has_home)

    def idfs(self, terms: Iterable[str]) -> dict[str, float]:
        """The IDF of those terms that occur in a visible memory."""
        with self._catalog() as catalog:
            visible = catalog.select(self._connection, self.caller, Scope())[catalog.chunk_memory]
            asked = list(terms)
            postings = catalog.postings.of(self._connection, [(term,) for term in asked], catalog.last_chunk)
            holders = {term: int(np.count_nonzero(visible[p.chunks])) for term, p in zip(asked, postings, strict=True)}
            among = int(np.count_nonzero(visible))
            return {term: idf(count, among) for term, count in holders.items() if count}

    def nearest_other(
        self, memory: Metadata, calibrated: Callable[[Floats], Floats], least: float
    ) -> tuple[Metadata, float, Chunk, Chunk] | None:
        """The memory that is nearest to this one's opening, with their cosine and the two passages."""
        first = queries.first_chunk(self._connection, memory.path)
        with self._catalog() as catalog:
            if not (first and catalog.nearest and first <= catalog.last_chunk and catalog.nearest.has(first)):
                return None
            visible = catalog.select(self._connection, self.caller, Scope(commits=False))[catalog.chunk_memory]
            vector = catalog.nearest.vectors(np.array([first]))[0]
            chunks, cosines = catalog.nearest.around(vector, visible[: catalog.last_chunk + 1])
            owners, own_key = catalog.chunk_memory[chunks], catalog.chunk_memory[first]
        cosines = np.where(owners == own_key, -1, calibrated(cosines))
        if not len(cosines) or cosines[best := cosines.argmax()] < least:
            return None
        texts, twin = self.chunks([first, int(chunks[best])]), self.with_keys([int(owners[best])]).get(owners[best])
        return (
            (twin, float(cosines[best]), texts[first], texts[int(chunks[best])]) if twin and len(texts) == 2 else None
        )

    def within(self, scope: Scope, memories: list[Metadata]) -> list[Metadata]:
        with self._catalog() as catalog:
            chosen = catalog.select(self._connection, self.caller, scope)
            indexed = queries.memories_by(self._connection, "path", (memory.path for memory in memories))
        paths = {memory.path for key, memory in indexed.items() if chosen[key]}
        return [memory for memory in memories if memory.path in paths]

    def count(self, scope: Scope) -> int:
        with self._catalog() as catalog:
            return int(np.count_nonzero(catalog.select(self._connection, self.caller, scope)))

    def page(self, scope: Scope, limit: int, after: int | None = None) -> tuple[list[Metadata], int | None]:
        """The most recently updated first, and the position to go on after."""
        with self._catalog() as catalog:
            keys: Ints = np.flatnonzero(catalog.select(self._connection, self.caller, scope))
            positions = (catalog.memory["updated"][keys] << _KEY_BITS) + keys
        if after is not None:
            positions = positions[positions < after]
        shown = sorted(positions[largest(positions, limit)].tolist(), reverse=True)
        order = [position % 2**_KEY_BITS for position in shown]
        memories = self.with_keys(order)
        return [memories[key] for key in order if key in memories], shown[-1] if len(positions) > limit else None

    def latest(self, scope: Scope, most: int) -> dict[int, Metadata]:
        """The most recently updated, by key."""
        paths = [memory.path for memory in self.page(scope, most)[0]]
        return self._visible(queries.memories_by(self._connection, "path", paths))

    def latest_in_each(self, axis: str, scope: Scope) -> dict[str, Metadata]:
        """By the axis's key, the memory that was updated last."""
        with self._catalog() as catalog:
            keys = catalog.latest_in_each(catalog.select(self._connection, self.caller, scope), axis)
        return {getattr(memory.place.keys, axis): memory for memory in self.with_keys(keys).values()}

    def axis_counts(self, scope: Scope, axis: str, most: int = 500) -> dict[str, int]:
        """The axis's most frequent values first."""
        with self._catalog() as catalog:
            counts = catalog.axis_counts(catalog.select(self._connection, self.caller, scope), axis)
        keys = sorted(counts, key=lambda key: -counts[key])[: most + 1]  # one may stand for no value
        memories = self.with_keys(keys)
        return {value: counts[key] for key in keys if key in memories and (value := getattr(memories[key].place, axis))}
