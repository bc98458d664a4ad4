"""Reads from index.db. Nothing here checks access; `View` does."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection

from teamrecall.index.chunks import QUESTION, Chunk
from teamrecall.index.sqlite.schema import IN_LIST, listed, metadata_from
from teamrecall.memory.model import Metadata, Problem
from teamrecall.runtime.database import execute, fetch, fetch_value
from teamrecall_shared.messages import restored

ByKey = dict[int, Metadata]
_OWN_TERMS = "substr(terms, 1, length(terms) - length(label_terms))"
_KEY_AT_PATH = "(SELECT key FROM memories WHERE path = ?)"


def _memories(connection: Connection, condition: str, *values: Any) -> ByKey:
    query = f"SELECT key, id, path, metadata FROM memories WHERE {condition} ORDER BY path"
    return {key: metadata_from(*rest) for key, *rest in fetch(connection, query, *values)}


def all_memories(connection: Connection) -> ByKey:
    return _memories(connection, "1")


def memories_by(connection: Connection, column: str, values: Iterable[object]) -> ByKey:
    """`column` is key, id, path or latest."""
    return _memories(connection, f"{column} {IN_LIST}", listed(values))


def places_of(connection: Connection, ids: Iterable[str]) -> list[tuple[int, str, str]]:
    """The key, id and place of each, without the cost of reading its metadata."""
    return fetch(connection, f"SELECT key, id, place FROM memories WHERE id {IN_LIST}", listed(ids))


def labelled(connection: Connection, kind: str, values: Iterable[str]) -> ByKey:
    condition = f"key IN (SELECT memory FROM labels WHERE kind = ? AND value {IN_LIST})"
    return _memories(connection, condition, kind, listed(values))


def superseding(connection: Connection, ids: Iterable[str]) -> ByKey:
    """Those that supersede one of these, at any remove. Without CROSS, SQLite scans all links at each step."""
    later = """
        WITH RECURSIVE later (key, id) AS (
            SELECT 0, value FROM json_each(?) UNION SELECT memories.key, memories.id FROM later
            CROSS JOIN labels ON kind = 'supersedes' AND value = later.id CROSS JOIN memories ON memories.key = memory
        ) SELECT key FROM later"""
    return _memories(connection, f"key IN ({later})", listed(ids))


def labelled_from(connection: Connection, kind: str, least: str) -> ByKey:
    return _memories(connection, "key IN (SELECT memory FROM labels WHERE kind = ? AND value >= ?)", kind, least)


@lru_cache(1000)  # the same ones come up again and again, and a Chunk keeps its blocks once they are parsed
def _chunk_from(text: str, lead: str, terms: str, blocks: str, section: int, day: str | None, author: str) -> Chunk:
    return Chunk(text, lead, terms, blocks, section, date.fromisoformat(day) if day else None, author)


def _chunks(connection: Connection, condition: str, *values: Any) -> dict[int, Chunk]:
    query = f"SELECT id, text, lead, {_OWN_TERMS}, blocks, section, day, author FROM chunks WHERE {condition}"
    return {chunk: _chunk_from(*rest) for chunk, *rest in fetch(connection, query, *values)}


def chunks(connection: Connection, ids: Iterable[int]) -> dict[int, Chunk]:
    return _chunks(connection, f"id {IN_LIST}", listed(ids))


def last_chunks(connection: Connection, path: str, most: int) -> dict[int, Chunk]:
    condition = f"memory = {_KEY_AT_PATH} AND section > {QUESTION} ORDER BY section DESC, position DESC LIMIT ?"
    return dict(reversed(_chunks(connection, condition, path, most).items()))


def first_chunk(connection: Connection, path: str) -> int | None:
    query = f"SELECT id FROM chunks WHERE memory = {_KEY_AT_PATH} AND section = 0 AND position = 0"
    chunk: int | None = fetch_value(connection, query, path)
    return chunk


def part_keys(connection: Connection, path: str) -> set[str]:
    return {
        part for (part,) in fetch(connection, f"SELECT DISTINCT part FROM chunks WHERE memory = {_KEY_AT_PATH}", path)
    }


def sources_under(connection: Connection, prefix: str) -> list[tuple[str, int]]:
    """Each import source that is this one or lies below it, with its memory's key."""
    is_under = "value = ?1 OR (value > ?1 || '/' AND value < ?1 || '0')"
    return fetch(connection, f"SELECT value, memory FROM labels WHERE kind = 'source' AND ({is_under})", prefix)


def count_unembedded(connection: Connection, most: int) -> int:
    """A `most` of -1 counts all."""
    return int(fetch_value(connection, "SELECT count(*) FROM (SELECT 1 FROM chunks WHERE NOT embedded LIMIT ?)", most))


def unembedded(connection: Connection, most: int, path: str | None, newest_first: bool) -> dict[str, str]:
    """Texts that wait for a vector, by digest: of the whole store, or of one file."""
    columns = "SELECT digest, text, lead FROM chunks"
    order = f"ORDER BY id {'DESC' if newest_first else 'ASC'} LIMIT ?"
    if path:
        of_file = f"INDEXED BY chunks_by_memory WHERE memory = {_KEY_AT_PATH}"
        rows = fetch(connection, f"{columns} {of_file} AND NOT embedded {order}", path, most)
    else:
        rows = fetch(connection, f"{columns} WHERE NOT embedded {order}", most)
    return {digest: Chunk(text, lead).embedded for digest, text, lead in rows}


def indexed_files(connection: Connection, under: str) -> Iterator[tuple[str, str, str]]:
    """The path, stamp and version of each file at or below a path."""
    condition = "path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')" if under else "?1 = ''"
    yield from execute(connection, f"SELECT path, stamp, version FROM files WHERE {condition}", under)


def files_with_problems(connection: Connection) -> list[tuple[str, list[Problem]]]:
    rows = fetch(connection, "SELECT path, problems FROM files WHERE problems IS NOT NULL")
    return [(path, [Problem(line, restored(kept)) for line, kept in json.loads(problems)]) for path, problems in rows]


def repeated_ids(connection: Connection) -> list[tuple[str, str]]:
    """The path of each file that repeats an id, with the path of the file that keeps it."""
    return fetch(
        connection,
        "SELECT copy.path, first.path FROM memories AS copy JOIN memories AS first ON first.id = copy.written_id"
        " WHERE copy.id != copy.written_id",
    )


def supersedes_links(connection: Connection) -> list[tuple[str, str, str | None]]:
    """The newer file's path, the id that it names, and that memory's path if there is one."""
    return fetch(
        connection,
        "SELECT newer.path, value, older.path FROM labels JOIN memories AS newer ON newer.key = labels.memory"
        " LEFT JOIN memories AS older ON older.id = value WHERE kind = 'supersedes'",
    )


# What the engine loads into its arrays. Lists of numbers come as text, which NumPy reads many times faster than rows.


def position_in_log(connection: Connection) -> tuple[str, int]:
    """The epoch, and the number of the latest change."""
    query = "SELECT (SELECT value FROM meta WHERE name = 'epoch'), (SELECT coalesce(max(number), 0) FROM changes)"
    [(epoch, latest)] = fetch(connection, query)
    return epoch, latest


def changed_since(connection: Connection, number: int) -> list[int]:
    return [key for (key,) in fetch(connection, "SELECT memory FROM changes WHERE number > ?", number)]


def last_key(connection: Connection) -> int:
    return fetch_value(connection, "SELECT max(key) FROM memories") or 0


def _of_keys(connection: Connection, query: str, column: str, keys: list[int] | None) -> Any:
    if keys is None:
        return execute(connection, query)
    return execute(connection, f"{query} WHERE {column} {IN_LIST}", listed(keys))


def memory_columns(
    connection: Connection, columns: Iterable[str], keys: list[int] | None, at_once: int
) -> Iterator[list[Any]]:
    """Batches of rows that start with the key: of these memories, or of all."""
    rows = _of_keys(connection, f"SELECT key, {', '.join(columns)} FROM memories", "key", keys)
    while batch := rows.fetchmany(at_once):
        yield batch


def chunk_listing(connection: Connection, keys: list[int] | None) -> str:
    """The id, memory and length of each chunk."""
    query = "SELECT group_concat(id || ',' || memory || ',' || length) FROM chunks"
    [(listing,)] = _of_keys(connection, query, "memory", keys)
    return listing or ""


def chunk_id_listing(connection: Connection, keys: list[int]) -> str:
    [(listing,)] = _of_keys(connection, "SELECT group_concat(id) FROM chunks", "memory", keys)
    return listing or ""


def tagged_listing(connection: Connection, tag: str) -> str:
    return (
        fetch_value(connection, "SELECT group_concat(memory) FROM labels WHERE kind = 'tag' AND value = ?", tag) or ""
    )


def terms_after(connection: Connection, chunk: int) -> list[tuple[int, str]]:
    return fetch(connection, "SELECT id, terms FROM chunks WHERE id > ? ORDER BY id", chunk)


def occurrence_listings(connection: Connection, terms: Sequence[str]) -> list[tuple[str, str | None]]:
    """Each term with its chunks. A term is only ever a bound value, so no query can be taken for FTS5 syntax."""
    query = "SELECT value, (SELECT group_concat(doc) FROM occurrences WHERE term = value) FROM json_each(?)"
    return fetch(connection, query, listed(terms))


def last_chunk(connection: Connection) -> int:
    return fetch_value(connection, "SELECT max(id) FROM chunks") or 0


def term_counts(connection: Connection, chunks: Iterable[int]) -> Counter[str]:
    rows = fetch(connection, f"SELECT terms FROM chunks WHERE id {IN_LIST}", listed(chunks))
    return Counter(term for (terms,) in rows for term in terms.split())


def labelled_keys(connection: Connection, kind: str, values: Iterable[str]) -> list[int]:
    query = f"SELECT DISTINCT memory FROM labels WHERE kind = ? AND value {IN_LIST}"
    return [key for (key,) in fetch(connection, query, kind, listed(values))]


def labels_starting(connection: Connection, kind: str, prefix: str) -> list[tuple[str, int]]:
    """The rest of each such value, with its memory's key."""
    query = "SELECT value, memory FROM labels WHERE kind = ?1 AND value > ?2 AND value < ?2 || char(0x10ffff)"
    return [(value.removeprefix(prefix), key) for value, key in fetch(connection, query, kind, prefix)]


def links(connection: Connection, kind: str) -> list[tuple[str, str]]:
    """For a label whose values are ids: the id of each memory that has it, and the value."""
    return fetch(connection, "SELECT id, value FROM labels JOIN memories ON key = memory WHERE kind = ?", kind)


def changes_after(connection: Connection, number: int, most: int) -> list[tuple[int, int]]:
    """The number of each, and its memory's key."""
    return fetch(
        connection, "SELECT number, memory FROM changes WHERE number > ? ORDER BY number LIMIT ?", number, most
    )


def count_changes_after(connection: Connection, number: int) -> int:
    return int(fetch_value(connection, "SELECT count(*) FROM changes WHERE number > ?", number))


def look_alikes_of(connection: Connection, memory_id: str) -> list[tuple[str, str, str, str | None]]:
    query = "SELECT ours, theirs, versions, sentences FROM look_alikes WHERE ours = ?1 OR theirs = ?1"
    return fetch(connection, query, memory_id)


def look_alikes(connection: Connection) -> list[tuple[str, str, str, str | None]]:
    return fetch(connection, "SELECT ours, theirs, versions, sentences FROM look_alikes")
