"""Brings the index into step with the files, in small transactions, so that it can stop and resume anywhere."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from teamrecall.errors import Invalid
from teamrecall.index.chunks import ParsedFile
from teamrecall.index.index import Index
from teamrecall.index.sqlite import queries, rows
from teamrecall.index.sqlite.schema import get_meta, set_meta
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import Problem, digest
from teamrecall.memory.store import LastChange
from teamrecall_shared.messages import Message, message_of

Progress = Callable[[int, int], None]  # done, of
_FEW_FILES = 10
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
    store.require_present()
    _notice_time_zone(index)
    stale, gone = _differences(index, paths)
    loader = MemoryLoader(store, index.clock)
    last_change = store.last_changes(many=len(stale) > _FEW_FILES)
    tally = Tally()
    for start in range(0, len(stale), _FILES_AT_ONCE):
        batch = stale[start : start + _FILES_AT_ONCE]
        parsed_files = [_read(index, loader, file, last_change) for file in batch]
        with index.database.write() as connection:
            for file, parsed in zip(batch, parsed_files, strict=True):
                if store.stamp(file.path) != parsed.stamp:
                    continue  # changed since it was read, and whoever noticed that has indexed it or will
                if parsed.version and not parsed.memory:
                    rows.restamp(connection, parsed)
                    continue
                rows.put(connection, parsed)
                if parsed.memory and file.indexed_as is None:
                    tally.added += 1
                elif parsed.memory:
                    tally.changed += 1
        progress(start + len(batch), len(stale))

    # Removals come last, so that a moved file has found its vectors first.
    for start in range(0, len(gone), _FILES_AT_ONCE):
        with index.database.write() as connection:
            for path in gone[start : start + _FILES_AT_ONCE]:
                if not any(found == path for found, _ in store.scan(path)):
                    rows.remove(connection, path)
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
        index.store.fetch_missing(under)
        on_disk = dict(index.store.scan(under))
        illegible = {_legible(path): path for path in on_disk if not path.isascii() and _legible(path) != path}
        with index.database.read() as connection:
            for indexed, stamp, version in queries.indexed_files(connection, _legible(under)):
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
            if not rows.merge_word_segments(connection, pages):
                return
        pages = _PAGES_AT_ONCE
        yield


def _notice_time_zone(index: Index) -> None:
    """Dates without a zone were read in the old one, so every file is read again. Vectors are kept."""
    zone = str(index.clock.zone)
    with index.database.read() as connection:
        known = get_meta(connection, "zone")
    if known != zone:
        with index.database.write() as connection:
            rows.forget_stamps(connection)
            set_meta(connection, "zone", zone)


def _legible(path: str) -> str:
    """A file name that is not UTF-8 cannot be stored as it is."""
    return path if path.isascii() else path.encode(errors="replace").decode()


def _read(index: Index, loader: MemoryLoader, file: _Stale, last_change: LastChange) -> ParsedFile:
    path, stamp, known = file
    try:
        if _legible(path) != path:
            raise Invalid(Message("file_name_not_utf8", "the file's name is not UTF-8; rename it"))
        content = loader.store.content(path)
        if (version := digest(content)) == known:
            return ParsedFile(path, stamp, version)
        memory = loader.parse(path, content, last_change)
        return ParsedFile.of(memory, stamp) if known is None else index.prepare(memory, stamp)
    except Invalid as error:
        return ParsedFile(_legible(path), stamp, problems=[Problem(1, message_of(error))])
    except OSError as error:
        return ParsedFile(
            path,
            stamp,
            problems=[
                Problem(
                    1,
                    Message(
                        "file_unreadable", "cannot be read: {strerror}; check its permissions", strerror=error.strerror
                    ),
                )
            ],
        )


def mark_all_stale(index: Index) -> None:
    with index.database.write() as connection:
        rows.start_rebuild(connection)
