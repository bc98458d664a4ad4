"""Looks for memories that are like a new text: one to append to, and others to tell the writer about."""

import math
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import numpy as np

from teamrecall.index.chunks import Chunk, chunks_of
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.view import View
from teamrecall.language.disagreement import Difference, differences, may_be_two_subjects
from teamrecall.language.glossary import Glossary, concepts
from teamrecall.language.markdown.blocks import statements
from teamrecall.language.models.interfaces import Embedder, Floats
from teamrecall.language.models.loading import Models
from teamrecall.language.terms import terms, tickets
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import Place
from teamrecall.recall.freshness import current

_PROBED_CHUNKS = 3
_PROBED_TERMS = 24
_LOOKED_AT = 6
_UNRELATED = 0.7
_RELATED_COSINE = 0.8
_MOST_RELATED = 3


@dataclass
class Probe:
    """The opening of the new text, ready to be searched with."""

    passages: list[Chunk]
    vectors: list[Floats | None]
    sentences: list[str]
    tickets: set[str]

    @classmethod
    def of(cls, title: str, body: str, embedder: Embedder | None) -> "Probe":
        opening = list(islice(chunks_of(body[:6000], title), _PROBED_CHUNKS)) or [Chunk(body[:600], "")]
        vectors: list[Floats | None] = [None] * len(opening)
        if embedder:
            vectors = list(embedder.passages([passage.embedded for passage in opening]))
        return cls(opening, vectors, statements(body[:6000]), tickets(opening[0].embedded))


@dataclass
class Neighbour:
    metadata: Metadata
    cosine: float  # with the probe's chunk that it is most like; NaN without vectors
    shared_words: float  # of that chunk's, by idf
    overall: float  # its closeness to all of the probe's chunks
    among: int  # how many memories it was picked from
    passages: list[Chunk]

    def differs(self, probe: Probe) -> list[Difference]:
        return differences(probe.sentences, [said for passage in self.passages for said in passage.statements])


class _Match(NamedTuple):
    closeness: float
    cosine: float
    shared_words: float
    chunk: int


def neighbours(
    view: View, probe: Probe, scope: Scope, models: Models, glossary: Glossary, now: datetime
) -> list[Neighbour]:
    """Current memories, the nearest first."""
    matches: dict[int, list[_Match]] = {}  # by memory: its best chunk for each of the probe's
    among = 0
    for passage, vector in zip(probe.passages, probe.vectors, strict=True):
        asked = concepts([term for term in terms(passage.embedded) if not term.isdigit()], glossary)[:_PROBED_TERMS]
        evidence = view.search(scope, asked, vector)
        among = evidence.searched
        # The root keeps one unseen word from outweighing several shared ones.
        weights = np.sqrt(evidence.chunk_idf + 1)
        shared = weights @ (evidence.counts + evidence.synonym_counts > 0) / max(float(weights.sum()), 1e-9)
        cosine = models.calibrated(evidence.cosine)
        closeness = np.nan_to_num(cosine, nan=_UNRELATED) + 0.2 * shared
        order = np.argsort(-closeness)
        for at in order[np.unique(evidence.owner[order], return_index=True)[1]].tolist():
            match = _Match(float(closeness[at]), float(cosine[at]), float(shared[at]), int(evidence.chunks[at]))
            matches.setdefault(int(evidence.keys[evidence.owner[at]]), []).append(match)
    ranked = sorted(matches, key=lambda key: -max(match.closeness for match in matches[key]))[:_LOOKED_AT]
    memories = view.with_keys(ranked)
    live = current(view, list(memories.values()), now)
    texts = view.chunks(match.chunk for key in ranked for match in matches[key])
    found = []
    for key in ranked:
        if memories.get(key) in live:
            best = max(matches[key], key=lambda match: match.closeness)
            overall = _UNRELATED + sum(match.closeness - _UNRELATED for match in matches[key]) / len(probe.passages)
            passages_met = [texts[chunk] for chunk in sorted({match.chunk for match in matches[key]}) if chunk in texts]
            found.append(Neighbour(memories[key], best.cosine, best.shared_words, overall, among, passages_met))
    return found


def why_append(probe: Probe, neighbour: Neighbour) -> str | None:
    """A wrong append is worse than a second file, so meaning and words must both agree."""
    theirs = tickets(" ".join([neighbour.metadata.title, *(passage.text for passage in neighbour.passages)]))
    if probe.tickets and theirs and not probe.tickets & theirs:
        return None
    opening = neighbour.passages[0].statements if neighbour.passages else []
    if probe.sentences and opening and may_be_two_subjects(probe.sentences[0], opening[0]):
        return None
    cosine, shared = neighbour.cosine, neighbour.shared_words
    crowding = 0.02 * math.log(max(neighbour.among / 10, 1))  # a crowded place holds look-alikes by chance
    if np.isnan(cosine):
        if shared >= 0.8 + crowding and len(probe.passages) == 1:
            return f"it shares {shared:.0%} of its words with this memory"
    elif cosine >= 0.86 and neighbour.overall >= 1 + crowding:
        return f"it is about the same thing as this memory (similarity {cosine:.2f}, {shared:.0%} of its words)"
    if shared >= 0.4 and not cosine < 0.8 + crowding:
        changed = {difference.ours for difference in neighbour.differs(probe)}
        if changed and 2 * len(changed) >= len(probe.sentences):
            return "it changes a statement of this memory"
    return None


def related(view: View, probe: Probe, found: list[Neighbour], place: Place) -> list[tuple[Metadata, list[Difference]]]:
    """Those that disagree come first. A statement that a memory has itself corrected since does not count."""
    told = []
    for neighbour in found:
        if neighbour.cosine < 0.65 or (neighbour.shared_words < 0.15 and not neighbour.cosine >= _RELATED_COSINE):
            continue
        differs = neighbour.differs(probe)
        if differs and neighbour.metadata.appends:
            last = [p for p in view.last_chunks(neighbour.metadata, 4) if p.section == neighbour.metadata.appends]
            latest = [said for passage in last for said in passage.statements]
            corrected = {d.ours for d in differences([d.theirs for d in differs], latest)}
            differs = [d for d in differs if d.theirs not in corrected] + differences(probe.sentences, latest)
        if differs or neighbour.cosine >= _RELATED_COSINE or neighbour.shared_words >= 0.6:
            told.append((neighbour.metadata, list(dict.fromkeys(differs))[:5]))
    told.sort(key=lambda pair: (not pair[1], pair[0].place.keys.project != place.keys.project))
    return told[:_MOST_RELATED]
