"""Gives chunks their vectors, a batch at a time, so that it can stop and resume anywhere."""

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import Any, Protocol

from teamrecall.errors import ModelUnavailable
from teamrecall.index.index import Index
from teamrecall.index.sqlite import queries, vectors
from teamrecall.index.sqlite.schema import VERSION, get_meta
from teamrecall.language.models.interfaces import Embedder

_CHUNKS_AT_ONCE = 32
_SECONDS_BETWEEN_LOOKS = 0.05
_FETCHED_AT_ONCE = 500


class SharedVectors(Protocol):
    """Those that replicas keep for one another, by model and by the digest of the text."""

    def find(self, model: str, digests: Collection[str]) -> dict[str, bytes]: ...

    def add(self, model: str, by_digest: Mapping[str, bytes]) -> dict[str, bytes]: ...


def adopt(index: Index, embedder: Embedder) -> None:
    with index.database.read() as connection:
        if get_meta(connection, "model") == embedder.signature:
            return
    with index.database.write() as connection:
        vectors.adopt(connection, embedder.signature, embedder.dimensions)


def model_of(index: Index) -> str:
    with index.database.read() as connection:
        return get_meta(connection, "model")


def pending(index: Index, most: int = -1) -> int:
    """How many chunks wait for a vector."""
    with index.database.read() as connection:
        return queries.count_unembedded(connection, most)


def embed_pending(
    index: Index,
    embedder: Embedder,
    path: str | None = None,
    *,
    newest_first: bool = True,
    shared: SharedVectors | None = None,
) -> int:
    """Embeds one batch, of the whole store or of one file, and returns its size.

    The server works from the newest chunk and `reindex` from the oldest, so that side by side they share the work.
    """
    with index.database.read() as connection:
        texts = queries.unembedded(connection, _CHUNKS_AT_ONCE, path, newest_first)
    if not texts:
        return 0
    found = shared.find(embedder.signature, texts) if shared else {}
    # The longest first, so that all cores finish together.
    if digests := sorted((key for key in texts if key not in found), key=lambda key: -len(texts[key])):
        embedded = embedder.passages([texts[key] for key in digests], bulk=not path)
        new = dict(zip(digests, map(vectors.quantised, embedded), strict=True))
        found |= shared.add(embedder.signature, new) if shared else new
    _fill(index, embedder.signature, found)
    return len(texts)


def embed_beside(
    words: Future[Any], index: Index, embedder: Embedder, shared: SharedVectors | None = None
) -> Iterator[int]:
    """Embeds everything, while another thread is still indexing the words. Yields each batch's size."""
    while True:
        is_last_look = words.done()
        if done := embed_pending(index, embedder, newest_first=False, shared=shared):
            yield done
        elif is_last_look:
            return
        else:
            wait([words], _SECONDS_BETWEEN_LOOKS)


def _fill(index: Index, model: str, by_digest: dict[str, bytes]) -> None:
    with index.database.write() as connection:
        if get_meta(connection, "model") != model:
            raise ModelUnavailable("another process rebuilt the index with another model; restart with the same one")
        vectors.fill(connection, by_digest)


def take_shared(index: Index, model: str, shared: SharedVectors) -> Iterator[None]:
    """Fills in the vectors that another replica has made, the newest chunks first. It yields after each batch."""
    before = sys.maxsize
    while True:
        with index.database.read() as connection:
            waiting = vectors.waiting_digests(connection, before, _FETCHED_AT_ONCE)
        if not waiting:
            return
        if found := shared.find(model, {digest for _, digest in waiting}):
            _fill(index, model, found)
        before = waiting[-1][0]
        yield


def kind_of(embedder: Embedder) -> str:
    """Replicas need the same vectors if they have the same model and cut texts alike."""
    return f"{embedder.signature} {VERSION}"


def all_vectors(index: Index) -> Iterator[dict[str, bytes]]:
    """In batches, by digest."""
    with index.database.read() as connection:
        for chunks, rows in vectors.everything(connection) if vectors.dimensions(connection) else ():
            digests = vectors.digests_of(connection, chunks.tolist())
            yield {digests[chunk]: row.tobytes() for chunk, row in zip(chunks.tolist(), rows, strict=True)}


def unused_among(index: Index, digests: Sequence[str]) -> list[str]:
    with index.database.read() as connection:
        return list(set(digests) - vectors.digests_in_use(connection, digests))
