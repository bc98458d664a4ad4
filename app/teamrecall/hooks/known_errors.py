"""Finds the memories that hold an error message. Being on a like subject is not enough to interrupt an agent."""

from collections.abc import Sequence

import numpy as np

from teamrecall.hooks.telling import SHORT, Note, Teller
from teamrecall.index.chunks import Chunk
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.view import View
from teamrecall.language.error_messages import ErrorMessage
from teamrecall.language.glossary import Concept
from teamrecall.memory.model import Metadata
from teamrecall.reading.excerpts import blocks_of
from teamrecall.recall.freshness import standings
from teamrecall.recall.wording import words_for

_MOST_LINES, _MOST_TERMS = 6, 24
_CHUNKS_COMPARED = 30
_MOST_HOLDERS = 5  # an error that more memories hold tells none of them apart
_MOST_TOLD = 2


def _holding(
    view: View, messages: Sequence[ErrorMessage], scope: Scope, preferred: Sequence[Scope]
) -> list[tuple[Metadata, Chunk]]:
    """Each with the chunk that holds it. Those of a preferred scope come first, and then the most exact."""
    found: dict[int, tuple[tuple[bool, float], Chunk]] = {}
    for message in messages:
        if not (wanted := message.search_terms[:_MOST_TERMS]):
            continue
        evidence = view.search(scope, [Concept(term, ()) for term in wanted], None, preferred)
        best = np.argsort(-(evidence.chunk_idf @ (evidence.counts > 0)))[:_CHUNKS_COMPARED]
        chunks = view.chunks(evidence.chunks[best].tolist())
        holders: dict[int, tuple[tuple[bool, float], Chunk]] = {}
        for at in best:
            chunk, owner = chunks.get(int(evidence.chunks[at])), evidence.owner[at]
            if chunk and (share := message.held_by(chunk.embedded)):
                rank, key = (any(mask[owner] for mask in evidence.boosted), share), int(evidence.keys[owner])
                holders[key] = max(holders.get(key, (rank, chunk)), (rank, chunk), key=lambda each: each[0])
        found = holders | found if len(holders) <= _MOST_HOLDERS else found
    memories = view.with_keys(found)
    ranked = sorted(memories, key=lambda key: (memories[key].kind != "commit", found[key][0]), reverse=True)
    return [(memories[key], found[key][1]) for key in ranked]


def tell_of_error(teller: Teller) -> None:
    view, now = teller.view, teller.clock.now()
    home = Scope({"project": view.caller.aliases.keys("project", teller.request.project)})
    messages = list(map(ErrorMessage, teller.request.error.splitlines()[:_MOST_LINES]))
    found = _holding(view, messages, Scope(unexpired_at=now), [home])
    standing = standings(view, [memory for memory, _ in found])
    notes: dict[str, Note] = {}
    for memory, chunk in found:
        heir = standing[memory.id].successor if standing[memory.id].superseded else memory
        if not heir or heir.is_expired(now) or heir.lineage.status:
            continue
        elsewhere = [] if heir.place.keys.project in home.axes["project"] else [heir.place.project]
        if notes and (heir.size > SHORT or (elsewhere and heir.kind == "commit")):  # a second must be worth its room
            continue
        blocks = blocks_of(view, heir)
        # What stands after an error is mostly its cause and its cure.
        own = [at for at, (its, _) in enumerate(blocks) if its.text == chunk.text]
        start = next(
            (at for at in own if any(each.held_by(blocks[at][1].plain) for each in messages)), min(own, default=0)
        )
        remarks = [words_for([heir]).other_project.format(name=name) for name in elsewhere]
        notes.setdefault(heir.id, Note(heir, blocks if heir.size <= SHORT else blocks[start:], remarks))
    teller.notes(list(notes.values())[:_MOST_TOLD])
