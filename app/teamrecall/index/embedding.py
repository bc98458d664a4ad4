"""Gives chunks their vectors, a batch at a time, so that it can stop and resume anywhere."""

import secrets

from teamrecall.database import fetch
from teamrecall.errors import ModelUnavailable
from teamrecall.index import vectors
from teamrecall.index.index import Index
from teamrecall.index.passages import Passage
from teamrecall.index.schema import get_meta, note_changes, set_meta
from teamrecall.language.interfaces import Embedder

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
    [(count,)] = index.database.fetch("SELECT count(*) FROM (SELECT 1 FROM chunks WHERE NOT embedded LIMIT ?)", most)
    return int(count)


def embed_pending(index: Index, embedder: Embedder, path: str | None = None, *, newest_first: bool = True) -> int:
    """Embeds one batch, of the whole store or of one file, and returns its size.

    The server works from the newest chunk and `reindex` from the oldest, so that side by side they share the work.
    """
    columns = "SELECT digest, text, lead FROM chunks"
    order = f"ORDER BY id {'DESC' if newest_first else ''} LIMIT {_CHUNKS_AT_ONCE}"
    if path:
        of_file = "INDEXED BY chunks_by_memory WHERE memory = (SELECT key FROM memories WHERE path = ?)"
        rows = index.database.fetch(f"{columns} {of_file} AND NOT embedded {order}", path)
    else:
        rows = index.database.fetch(f"{columns} WHERE NOT embedded {order}")
    if not rows:
        return 0
    texts = {key: Passage(text, lead).embedded for key, text, lead in rows}
    digests = sorted(texts, key=lambda key: -len(texts[key]))  # the longest first, so that all cores finish together
    embedded = embedder.passages([texts[key] for key in digests], bulk=not path)
    with index.database.write() as connection:
        if get_meta(connection, "model") != embedder.signature:
            raise ModelUnavailable("another process rebuilt the index with another model; restart with the same one")
        filled = []
        for key, vector in zip(digests, embedded, strict=True):  # every chunk with that text, in this batch or not
            same_text = "SELECT id, memory FROM chunks INDEXED BY chunks_by_digest WHERE digest = ? AND NOT embedded"
            for chunk, memory in fetch(connection, same_text, key):
                vectors.put(connection, chunk, vectors.quantised(vector))
                filled.append(memory)
        note_changes(connection, filled)
        if get_meta(connection, "rebuilding") and not fetch(connection, f"{columns} WHERE NOT embedded LIMIT 1"):
            set_meta(connection, "rebuilding", "")
            set_meta(connection, "epoch", secrets.token_hex(8))  # catalogs still hold the old vectors
    return max(len(filled), len(rows))
