"""Brings the index into step with the files, in small transactions, so that it can stop and resume anywhere."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from teamrecall.database import execute, fetch, fetch_value
from teamrecall.errors import Invalid, ModelUnavailable
from teamrecall.index import vectors, writer
from teamrecall.index.index import Index
from teamrecall.index.passages import Passage
from teamrecall.index.schema import get_meta, note_changes, set_meta
from teamrecall.index.writer import Reading
from teamrecall.language.interfaces import Embedder
from teamrecall.memory.model import Problem, digest
from teamrecall.memory.store import Store

Progress = Callable[[int, int], None]  # done, of
_FILES_AT_ONCE = 50
_CHUNKS_AT_ONCE = 32
_PAGES_AT_ONCE = 100
_WORTH_MERGING = 1000  # files


@dataclass
class Tally:
    added: int = 0
    changed: int = 0
    removed: int = 0


def sync(index: Index, paths: Iterable[str] = ("",), progress: Progress | None = None) -> Tally:
    """Indexes the words of whatever changed at or below these paths. Vectors follow with `embed_pending`."""
    store = index.store
    _notice_time_zone(index)
    on_disk: dict[str, str] = {}
    known: dict[str, tuple[str, str]] = {}
    with index.database.read() as connection:
        for under in paths:
            condition = "WHERE path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')" if under else "WHERE ?1 = ''"
            rows = fetch(connection, f"SELECT path, stamp, version FROM files {condition}", _legible(under))
            known |= {path: (stamp, version) for path, stamp, version in rows}
            on_disk.update(store.scan(under))
    stale = sorted(path for path, stamp in on_disk.items() if known.get(_legible(path), ("", ""))[0] != stamp)
    commits = store.commit_times() if len(stale) > 10 else None
    tally = Tally()
    for start in range(0, len(stale), _FILES_AT_ONCE):
        batch = stale[start : start + _FILES_AT_ONCE]
        readings = [_read(store, path, on_disk[path], known.get(path, ("", ""))[1], commits) for path in batch]
        with index.database.write() as connection:
            for path, reading in zip(batch, readings, strict=True):
                if store.stamp(path) != reading.stamp:
                    continue  # changed since it was read, and whoever noticed that has indexed it or will
                if reading.version and not reading.memory:
                    writer.restamp(connection, reading)
                    continue
                writer.put(connection, reading)
                tally.changed += bool(reading.memory) and path in known
                tally.added += bool(reading.memory) and path not in known
        if progress:
            progress(start + len(batch), len(stale))

    # Removals come last, so that a moved file has found its vectors first.
    gone = sorted(known.keys() - on_disk.keys() - set(map(_legible, on_disk.keys() - known.keys())))
    for start in range(0, len(gone), _FILES_AT_ONCE):
        with index.database.write() as connection:
            for path in gone[start : start + _FILES_AT_ONCE]:
                if not any(found == path for found, _ in store.scan(path)):
                    writer.remove(connection, path)
                    tally.removed += 1
    if len(stale) >= _WORTH_MERGING:
        _merge_words(index)
    return tally


def _merge_words(index: Index) -> None:
    """Many small transactions leave FTS5 in pieces, and a term is looked up in each. Saves get in between steps."""
    pages = -_PAGES_AT_ONCE  # negative: start on all pieces, however few there are
    while True:
        with index.database.write() as connection:
            before = fetch_value(connection, "SELECT total_changes()")
            execute(connection, "INSERT INTO words (words, rank) VALUES ('merge', ?)", pages)
            if fetch_value(connection, "SELECT total_changes()") - before < 2:
                return
        pages = _PAGES_AT_ONCE


def _notice_time_zone(index: Index) -> None:
    """Dates without a zone were read in the old one, so every file is read again. Vectors are kept."""
    zone = str(index.store.clock.zone)
    with index.database.read() as connection:
        known = get_meta(connection, "zone")
    if known != zone:
        with index.database.write() as connection:
            connection.exec_driver_sql("UPDATE files SET stamp = '', version = ''")
            set_meta(connection, "zone", zone)


def _legible(path: str) -> str:
    """A file name that is not UTF-8 cannot be stored as it is."""
    return path if path.isascii() else path.encode(errors="replace").decode()


def _read(store: Store, path: str, stamp: str, known: str, commits: Callable[[], dict[str, int]] | None) -> Reading:
    try:
        if _legible(path) != path:
            raise Invalid("the file's name is not UTF-8; rename it")
        content = store.content(path)
        if digest(content) == known:
            return Reading(path, stamp, known)
        return Reading.of(store.parse(path, content, commits), stamp)
    except Invalid as error:
        return Reading(_legible(path), stamp, problems=[Problem(1, str(error))])
    except OSError as error:
        return Reading(path, stamp, problems=[Problem(1, f"cannot be read: {error.strerror}; check its permissions")])


def mark_all_stale(index: Index) -> None:
    """Starts a full rebuild. The old rows keep answering until each is replaced."""
    with index.database.write() as connection:
        connection.exec_driver_sql("UPDATE files SET stamp = '', version = ''")
        connection.exec_driver_sql("UPDATE chunks SET embedded = 0")
        connection.exec_driver_sql("INSERT INTO words (words) VALUES ('rebuild')")
        set_meta(connection, "rebuilding", "yes")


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
