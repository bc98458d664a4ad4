"""Which chunks hold a term, read from FTS5 and cached in memory while the term is in use."""

from collections import Counter, OrderedDict
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from teamrecall.index.engine.arrays import Arrays, Ints, numbers_in
from teamrecall.index.sqlite import queries

_MOST_HELD = 6_000_000  # chunk ids, at six bytes each
_HELD_FOR_A_CHUNK = 20  # where that allows more
_COST_OF_A_TERM = 100
_SLOW_TO_READ = 1000  # occurrences
_MOST_SAMPLED = 3000


class Posting(NamedTuple):
    chunks: Ints  # ascending; may include deleted chunks
    counts: Ints

    def counts_in(self, chunks: Ints) -> Ints:
        if not len(self.chunks):
            return np.zeros(len(chunks), np.int16)
        at = self.chunks.searchsorted(chunks)
        return np.asarray(self.counts.take(at, mode="clip") * (self.chunks.take(at, mode="clip") == chunks))

    def among(self, chunks: Ints) -> "Posting":
        counts = self.counts_in(chunks)
        return Posting(chunks[counts > 0], counts[counts > 0])


_NOWHERE = Posting(np.zeros(0, np.int32), np.zeros(0, np.int16))


def _counted(listing: str, last_chunk: int) -> Posting:
    """FTS5 lists a chunk once for each time that it holds the term, in ascending order."""
    found = numbers_in(listing, np.int32)
    found = found[: found.searchsorted(last_chunk, "right")]
    if not len(found):
        return _NOWHERE
    edges = np.concatenate(([True], found[1:] != found[:-1], [True])).nonzero()[0]
    return Posting(found[edges[:-1]], (edges[1:] - edges[:-1]).astype(np.int16))


def _in_both(one: Posting, other: Posting) -> Posting:
    rarer, commoner = (one, other) if len(one.chunks) < len(other.chunks) else (other, one)
    counts = np.minimum(rarer.counts, commoner.counts_in(rarer.chunks))
    return Posting(rarer.chunks[counts > 0], counts[counts > 0])


def common_terms(connection: Connection) -> list[str]:
    """Those that take long to read, judged by a sample of the chunks. The commonest come first."""
    last_chunk = queries.last_chunk(connection)
    step = max(_SLOW_TO_READ // 5, last_chunk // _MOST_SAMPLED)
    counts = queries.term_counts(connection, range(step, last_chunk, step))
    return [term for term, count in counts.most_common() if count > 1 and count * step >= _SLOW_TO_READ]


class Postings:
    def __init__(self) -> None:
        self._held: OrderedDict[str, Posting] = OrderedDict()
        self._size = 0

    def as_arrays(self) -> Arrays:
        """Only of common terms. The others are quick to read, and would tell what people have asked."""
        common = {term: found for term, found in self._held.items() if len(found.chunks) >= _SLOW_TO_READ // 4}
        postings = [_NOWHERE, *common.values()]
        return {
            "terms": np.array(list(common), str),
            "ends": np.cumsum([len(found.chunks) for found in postings]),
            "chunks": np.concatenate([found.chunks for found in postings]),
            "counts": np.concatenate([found.counts for found in postings]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Postings":
        postings = cls()
        for term, (start, end) in zip(arrays["terms"].tolist(), pairwise(arrays["ends"].tolist()), strict=True):
            postings._held[term] = Posting(arrays["chunks"][start:end], arrays["counts"][start:end])
            postings._size += end - start + _COST_OF_A_TERM
        return postings

    def of(self, connection: Connection, phrases: Sequence[tuple[str, ...]], last_chunk: int) -> list[Posting]:
        """For each phrase, the chunks that hold every term of it, up to the last that the catalog knows."""
        wanted = {term for phrase in phrases for term in phrase}
        if missing := [term for term in wanted if term not in self._held]:
            for term, listing in queries.occurrence_listings(connection, missing):
                self._held[term] = _counted(listing, last_chunk) if listing else _NOWHERE
                self._size += len(self._held[term].chunks) + _COST_OF_A_TERM
        for term in wanted:
            self._held.move_to_end(term)
        found = [reduce(_in_both, [self._held[term] for term in phrase]) for phrase in phrases]
        while self._size > max(_MOST_HELD, _HELD_FOR_A_CHUNK * last_chunk):
            self._size -= len(self._held.popitem(last=False)[1].chunks) + _COST_OF_A_TERM
        return found

    def extend(self, new_chunks: list[tuple[int, str]]) -> None:
        """Takes in chunks, in ascending order, that were added since the held terms were read."""
        added: dict[str, list[tuple[int, int]]] = {}
        for chunk, terms in new_chunks:
            for term, count in Counter(terms.split()).items():
                if term in self._held:
                    added.setdefault(term, []).append((chunk, count))
        for term, rows in added.items():
            old, new = self._held[term], np.array(rows, np.int32)
            self._held[term] = Posting(np.append(old.chunks, new[:, 0]), np.append(old.counts, new[:, 1].astype("i2")))
            self._size += len(rows)
