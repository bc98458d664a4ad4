"""Narrows the memories in scope to dozens, by words and by meaning, and reports what was found in each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from sqlalchemy import Connection

from teamrecall.index.engine.arrays import Ints, Mask, largest
from teamrecall.index.engine.catalog import Catalog
from teamrecall.index.engine.postings import Posting
from teamrecall.language.glossary import Concept
from teamrecall.language.models.interfaces import Floats

BM25_K1, BM25_B = 1.2, 0.75
CANDIDATES = 30  # from each side
_BOOSTED_CANDIDATES = 5  # more, from each boosted scope
_SYNONYM = 0.5  # of the term's own weight
_BACKGROUND = 128  # chunks
_LOOKED_AT = 5000  # chunks; a term in more than this is known everywhere
_FEW_MEMORIES = 200  # up to here, a scope is gone through by itself rather than masked out of the whole
_COMMON = 0.05  # a term in a larger share of the chunks affects ranking, but is not used to retrieve candidates
_FEW_CHUNKS = 3000  # ... unless it is in so few that using it costs nothing


@dataclass(frozen=True)
class Evidence:
    """The candidates and all of their chunks. IDFs count only what is in scope."""

    searched: int
    searched_chunks: int
    keys: Ints  # by candidate, as are the next three
    japanese: Mask
    boosted: list[Mask]
    size: Floats  # against the mean in scope
    chunks: Ints  # by chunk, grouped by candidate, as are the next three
    owner: Ints  # the candidate's position
    length: Floats  # against the mean in scope
    cosine: Floats  # NaN without a vector
    counts: Floats  # by concept and chunk: of the term itself
    synonym_counts: Floats
    chunk_idf: Floats  # by concept: IDF among chunks
    memory_idf: Floats  # and among memories
    is_known: Mask  # by concept: whether it occurs in the caller's project, or without one in the scope
    background: Floats  # the cosines of a sample of the chunks in scope


def idf(holders: int, among: int) -> float:
    holders = min(holders, among)
    return math.log(1 + (among - holders + 0.5) / (holders + 0.5))


def search(
    connection: Connection,
    catalog: Catalog,
    allowed: Mask,
    concepts: Sequence[Concept],
    vector: Floats | None,
    boosted: Sequence[Mask],
    has_home: bool = False,
) -> Evidence:
    """The memories of each `boosted` mask get places of their own among the candidates.

    `has_home` says that the first mask is the caller's project.
    """
    memory_of, searched = catalog.chunk_memory, int(np.count_nonzero(allowed))
    few = catalog.chunks_of(connection, np.flatnonzero(allowed)) if searched <= _FEW_MEMORIES else None
    if few is None:
        columns = (catalog.memory["chunks"], catalog.memory["length"])
        chunk_count, total_length = (int(np.einsum("i,i", column, allowed, dtype=np.int64)) for column in columns)
    else:
        few.sort()
        chunk_count, total_length = len(few), int(catalog.chunk_length[few].sum(dtype=np.int64))
    total_length = max(total_length, 1)
    mean_length = total_length / max(chunk_count, 1)

    def within(whole: Posting) -> tuple[Posting, int]:
        """And in how many memories."""
        if not len(whole.chunks):
            return whole, 0
        if few is not None and len(few) < len(whole.chunks):
            whole = whole.among(few)
        owners = memory_of.take(whole.chunks)
        kept = allowed.take(owners)
        if np.count_nonzero(kept) == len(kept):
            return whole, _runs(owners)
        return Posting(whole.chunks[kept], whole.counts[kept]), _runs(owners[kept])

    groups = [[(concept.term,), *concept.synonyms] if searched else [] for concept in concepts]
    read = map(within, catalog.postings.of(connection, list(chain(*groups)), catalog.last_chunk))
    scoped = [list(islice(read, len(group))) for group in groups]
    postings = [[found for found, _ in group] for group in scoped]
    chunk_idf = [idf(sum(len(found.chunks) for found in group), chunk_count) for group in postings]
    memory_idf = [idf(sum(memories for _, memories in group), searched) for group in scoped]

    sides = [_by_words(catalog, postings, chunk_idf, mean_length, chunk_count)]
    background = np.zeros(0, np.float32)
    if vector is not None and catalog.nearest:
        if few is None:
            in_scope = allowed.take(memory_of[: catalog.last_chunk + 1])
            sides.append(catalog.nearest.around(vector, in_scope))
            step = chunk_count // _BACKGROUND + 1
            sample = np.flatnonzero(in_scope[::step]) * step
        else:
            sides.append(catalog.nearest.among(vector, few))
            sample = few[:: len(few) // _BACKGROUND + 1]
        background = catalog.nearest.cosines(sample, vector)
    home = boosted[0] if has_home and (boosted[0] & allowed).any() else allowed
    is_known = [
        any(
            home.take(memory_of.take(found.chunks[-_LOOKED_AT:])).any() or len(found.chunks) > _LOOKED_AT
            for found in group
        )
        for group in postings
    ]
    keys = np.unique(np.concatenate([_best(memory_of.take(found), scores, boosted) for found, scores in sides]))
    chunks = catalog.chunks_of(connection, keys)
    owner = np.searchsorted(keys, memory_of[chunks])
    counts = np.zeros((len(concepts), len(chunks)), np.float32)
    synonym_counts = np.zeros_like(counts)
    for row, group in enumerate(postings):
        for number, found_in in enumerate(group):  # the term itself comes first
            if len(found_in.chunks):
                (synonym_counts if number else counts)[row] += found_in.counts_in(chunks)
    lengths = catalog.chunk_length[chunks]
    unknown = np.full(len(chunks), np.nan, np.float32)
    return Evidence(
        searched=searched,
        searched_chunks=chunk_count,
        keys=keys,
        japanese=catalog.memory["japanese"][keys],
        boosted=[mask[keys] for mask in boosted],
        size=(np.bincount(owner, lengths, len(keys)) * searched / total_length).astype(np.float32),
        chunks=chunks,
        owner=owner,
        length=lengths / np.float32(mean_length),
        cosine=catalog.nearest.cosines(chunks, vector) if vector is not None and catalog.nearest else unknown,
        counts=counts,
        synonym_counts=synonym_counts,
        chunk_idf=np.array(chunk_idf, np.float32),
        memory_idf=np.array(memory_idf, np.float32),
        is_known=np.array(is_known, bool),
        background=background[~np.isnan(background)],
    )


def _best(owners: Ints, scores: Floats, boosted: Sequence[Mask]) -> Ints:
    """The memories with the best chunks, and some more from each boosted mask."""

    def leading(keys: Ints, values: Floats, count: int) -> list[int]:
        looked_at = count * 8
        while True:
            top = largest(values, looked_at)
            distinct = list(dict.fromkeys(keys[top[np.argsort(-values[top], kind="stable")]].tolist()))
            if len(distinct) >= count or looked_at >= len(keys):
                return distinct[:count]
            looked_at *= 8

    found = leading(owners, scores, CANDIDATES)
    for mask in boosted:
        inside = mask.take(owners)
        found += leading(owners[inside], scores[inside], _BOOSTED_CANDIDATES)
    return np.array(found, np.intp)


def _runs(owners: Ints) -> int:
    """How many memories these are, near enough: a memory's chunks are mostly neighbours."""
    return int(np.count_nonzero(owners[1:] != owners[:-1])) + bool(len(owners))


def _by_words(
    catalog: Catalog, postings: list[list[Posting]], idfs: list[float], mean_length: float, chunk_count: int
) -> tuple[Ints, Floats]:
    """Chunks, some more than once, with a rough BM25."""
    weighted = [
        (found, weight * (_SYNONYM if number else 1))
        for group, weight in zip(postings, idfs, strict=True)
        for number, found in enumerate(group)
        if len(found.chunks)
    ]
    if not weighted:
        return np.zeros(0, np.intp), np.zeros(0, np.float32)
    sizes = sorted(len(found.chunks) for found, _ in weighted)
    most = max(_COMMON * chunk_count, _FEW_CHUNKS, *sizes[:2])
    weighted = [(found, weight) for found, weight in weighted if len(found.chunks) <= most]
    chunks = np.concatenate([found.chunks for found, _ in weighted]).astype(np.intp)
    counts = np.concatenate([found.counts for found, _ in weighted]).astype(np.float32)
    weights = np.repeat(np.array([w for _, w in weighted], np.float32), [len(found.chunks) for found, _ in weighted])
    totals = np.zeros(catalog.last_chunk + 1, np.float32)
    saturation = counts + BM25_K1 * (1 - BM25_B) + catalog.chunk_length[chunks] * (BM25_K1 * BM25_B / mean_length)
    np.add.at(totals, chunks, weights * counts / saturation)
    return chunks, totals[chunks]
