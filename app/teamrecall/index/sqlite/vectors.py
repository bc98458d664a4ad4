"""The stored vectors: one int8 row of sqlite-vec per chunk, all from one model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlite_vec
from numpy.typing import NDArray
from sqlalchemy import Connection

from teamrecall.index.sqlite.schema import IN_LIST, get_meta, listed, note_changes, set_meta, start_epoch
from teamrecall.language.models.interfaces import Floats
from teamrecall.runtime.database import execute, fetch, fetch_value


def load_extension(connection: Any) -> None:
    connection.enable_load_extension(True)
    sqlite_vec.load(connection)
    connection.enable_load_extension(False)


def dimensions(connection: Connection) -> int:
    """0 until a model has been adopted."""
    return int(get_meta(connection, "dimensions") or 0)


def adopt(connection: Connection, signature: str, size: int) -> None:
    """Makes this the index's model. Another model's vectors are dropped, never mixed."""
    if get_meta(connection, "model") == signature:
        return
    connection.exec_driver_sql("DROP TABLE IF EXISTS vectors")
    connection.exec_driver_sql(
        f"CREATE VIRTUAL TABLE vectors USING vec0 (embedding int8[{size}] distance_metric=cosine, chunk_size=128)"
    )
    connection.exec_driver_sql("UPDATE chunks SET embedded = 0 WHERE embedded")
    set_meta(connection, "model", signature)
    set_meta(connection, "dimensions", str(size))
    start_epoch(connection)


def quantised(vector: Floats) -> bytes:
    """Each vector uses the whole int8 range; a cosine does not depend on the scale."""
    return bytes(np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).data)


def get(connection: Connection, chunk: int) -> bytes | None:
    vector: bytes | None = fetch_value(connection, "SELECT embedding FROM vectors WHERE rowid = ?", chunk)
    return vector


def remove(connection: Connection, chunk: int) -> None:
    execute(connection, "DELETE FROM vectors WHERE rowid = ?", chunk)


def put(connection: Connection, chunk: int, vector: bytes) -> None:
    if execute(connection, "UPDATE chunks SET embedded = 1 WHERE id = ?", chunk).rowcount:
        remove(connection, chunk)
        execute(connection, "INSERT INTO vectors (rowid, embedding) VALUES (?, vec_int8(?))", chunk, vector)


def fill(connection: Connection, by_digest: dict[str, bytes]) -> None:
    """Gives each vector to every waiting chunk with that text."""
    same_text = "SELECT id, memory FROM chunks INDEXED BY chunks_by_digest WHERE digest = ? AND NOT embedded"
    changed = []
    for digest, vector in by_digest.items():
        for chunk, memory in fetch(connection, same_text, digest):
            put(connection, chunk, vector)
            changed.append(memory)
    note_changes(connection, changed)
    if get_meta(connection, "rebuilding") and not fetch(connection, "SELECT 1 FROM chunks WHERE NOT embedded LIMIT 1"):
        set_meta(connection, "rebuilding", "")
        start_epoch(connection)  # catalogs still hold the old vectors


def everything(connection: Connection) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int8]]]:
    """Chunk ids and their vectors, read in blocks from sqlite-vec's own tables; row by row is far too slow."""
    blocks = connection.exec_driver_sql(
        "SELECT validity, rowids, vectors FROM vectors_chunks JOIN vectors_vector_chunks00 AS data"
        " ON data.rowid = chunk_id"
    )
    for validity, rowids, data in blocks:
        used = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little").astype(bool)
        yield np.frombuffer(rowids, np.int64)[used], np.frombuffer(data, np.int8).reshape(len(used), -1)[used]


def digests_of(connection: Connection, chunks: list[int]) -> dict[int, str]:
    return dict(fetch(connection, f"SELECT id, digest FROM chunks WHERE id {IN_LIST}", listed(chunks)))


def waiting_digests(connection: Connection, before: int, most: int) -> list[tuple[int, str]]:
    """Chunks without a vector, the newest first."""
    query = "SELECT id, digest FROM chunks WHERE NOT embedded AND id < ? ORDER BY id DESC LIMIT ?"
    return fetch(connection, query, before, most)


def digests_in_use(connection: Connection, digests: Sequence[str]) -> set[str]:
    return {row[0] for row in fetch(connection, f"SELECT digest FROM chunks WHERE digest {IN_LIST}", listed(digests))}
