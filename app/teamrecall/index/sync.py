"""Brings the index into step with the files, in small transactions, so that it can stop and resume anywhere."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from teamrecall.database import execute, fetch_value
from teamrecall.errors import Invalid
from teamrecall.index import writer
from teamrecall.index.index import Index
from teamrecall.index.schema import get_meta, set_meta
from teamrecall.index.writer import Reading
from teamrecall.memory.model import Problem, digest
from teamrecall.memory.store import Store

Progress = Callable[[int, int], None]  # done, of
_FILES_AT_ONCE = 50
_PAGES_AT_ONCE = 100
_WORTH_MERGING = 1000  # files


@dataclass
class Tally:
    added: int = 0
    changed: int = 0
    removed: int = 0


class _Stale(NamedTuple):
    path: str
    stamp: str
    indexed_as: str | None  # its version in the index


def sync(index: Index, paths: Iterable[str] = ("",), progress: Progress = lambda _done, _of: None) -> Tally:
    """Indexes the words of whatever changed at or below these paths. Vectors follow in `embedding`."""
    store = index.store
    _notice_time_zone(index)
    stale, gone = _differences(index, paths)
    commits = store.commit_times() if len(stale) > 10 else None
    tally = Tally()
    for start in range(0, len(stale), _FILES_AT_ONCE):
        batch = stale[start : start + _FILES_AT_ONCE]
        readings = [_read(store, file, commits) for file in batch]
        with index.database.write() as connection:
            for file, reading in zip(batch, readings, strict=True):
                if store.stamp(file.path) != reading.stamp:
                    continue  # changed since it was read, and whoever noticed that has indexed it or will
                if reading.version and not reading.memory:
                    writer.restamp(connection, reading)
                    continue
                writer.put(connection, reading)
                tally.changed += bool(reading.memory) and file.indexed_as is not None
                tally.added += bool(reading.memory) and file.indexed_as is None
        progress(start + len(batch), len(stale))

    # Removals come last, so that a moved file has found its vectors first.
    for start in range(0, len(gone), _FILES_AT_ONCE):
        with index.database.write() as connection:
            for path in gone[start : start + _FILES_AT_ONCE]:
                if not any(found == path for found, _ in store.scan(path)):
                    writer.remove(connection, path)
                    tally.removed += 1
    if len(stale) >= _WORTH_MERGING:
        for _ in _merging_words(index):
            progress(len(stale), len(stale))
    return tally


def _differences(index: Index, paths: Iterable[str]) -> tuple[list[_Stale], list[str]]:
    """The files that are new or changed, and the indexed paths that have no file."""
    stale: dict[str, _Stale] = {}
    gone: set[str] = set()
    for under in paths:
        on_disk = dict(index.store.scan(under))
        illegible = {_legible(path): path for path in on_disk if not path.isascii() and _legible(path) != path}
        condition = "WHERE path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')" if under else "WHERE ?1 = ''"
        with index.database.read() as connection:
            query = f"SELECT path, stamp, version FROM files {condition}"
            for indexed, stamp, version in execute(connection, query, _legible(under)):
                path = illegible.get(indexed, indexed)
                if (found := on_disk.pop(path, None)) is None:
                    gone.add(path)
                elif found != stamp:
                    stale[path] = _Stale(path, found, version)
        stale |= {path: _Stale(path, stamp, None) for path, stamp in on_disk.items()}
    return [stale[path] for path in sorted(stale)], sorted(gone)


def _merging_words(index: Index) -> Iterator[None]:
    """Many small transactions leave FTS5 in pieces, and a term is looked up in each. Saves get in between steps."""
    pages = -_PAGES_AT_ONCE  # negative: start on all pieces, however few there are
    while True:
        with index.database.write() as connection:
            before = fetch_value(connection, "SELECT total_changes()")
            execute(connection, "INSERT INTO words (words, rank) VALUES ('merge', ?)", pages)
            if fetch_value(connection, "SELECT total_changes()") - before < 2:
                return
        pages = _PAGES_AT_ONCE
        yield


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


def _read(store: Store, file: _Stale, commits: Callable[[], dict[str, int]] | None) -> Reading:
    path, stamp, known = file
    try:
        if _legible(path) != path:
            raise Invalid("the file's name is not UTF-8; rename it")
        content = store.content(path)
        if (version := digest(content)) == known:
            return Reading(path, stamp, version)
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
