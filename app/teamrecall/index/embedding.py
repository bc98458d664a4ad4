"""Gives chunks their vectors, a batch at a time, so that it can stop and resume anywhere."""

from teamrecall.errors import ModelUnavailable
from teamrecall.index.index import Index
from teamrecall.index.sqlite import queries, vectors
from teamrecall.index.sqlite.schema import get_meta
from teamrecall.language.models.interfaces import Embedder

_CHUNKS_AT_ONCE = 32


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


def embed_pending(index: Index, embedder: Embedder, path: str | None = None, *, newest_first: bool = True) -> int:
    """Embeds one batch, of the whole store or of one file, and returns its size.

    The server works from the newest chunk and `reindex` from the oldest, so that side by side they share the work.
    """
    with index.database.read() as connection:
        texts = queries.unembedded(connection, _CHUNKS_AT_ONCE, path, newest_first)
    if not texts:
        return 0
    digests = sorted(texts, key=lambda key: -len(texts[key]))  # the longest first, so that all cores finish together
    embedded = embedder.passages([texts[key] for key in digests], bulk=not path)
    with index.database.write() as connection:
        if get_meta(connection, "model") != embedder.signature:
            raise ModelUnavailable("another process rebuilt the index with another model; restart with the same one")
        vectors.fill(connection, dict(zip(digests, embedded, strict=True)))
    return len(texts)
