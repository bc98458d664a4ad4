"""Opens index.db, and starts it afresh when it is missing, damaged or of another version."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection

from teamrecall.errors import Unavailable
from teamrecall.index import snapshot
from teamrecall.index.chunks import ParsedFile
from teamrecall.index.engine.catalog import Catalog
from teamrecall.index.engine.postings import common_terms
from teamrecall.index.sqlite import queries, rows, schema, vectors
from teamrecall.index.view import View
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Memory
from teamrecall.memory.store import DocumentStore
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import SqliteFile, fetch

log = logging.getLogger(__name__)
_TERMS_AT_ONCE = 10
_WORTH_A_SNAPSHOT = 50_000  # chunks
_CHANGES_BETWEEN_SNAPSHOTS = 1000


class Index:
    def __init__(self, data_dir: Path, store: DocumentStore, clock: Clock) -> None:
        self.store = store
        self.clock = clock
        self._file = data_dir / "index.db"
        self._snapshots = data_dir / "snapshots"
        self._catalog_lock = threading.Lock()
        self._open(start_afresh=False)
        with self.database.read() as connection:
            self._catalog = snapshot.read(self._snapshots, schema.get_meta(connection, snapshot.META_KEY))
        self._snapshot_at = self._catalog.position

    def _open(self, start_afresh: bool) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self._file.with_name("index.lock")):
            self.database = SqliteFile(self._file, durable=False, prepare=vectors.load_extension)
            if start_afresh or not self._is_usable():
                self.database.close()
                snapshot.remove(self._snapshots)
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{self._file}{suffix}").unlink(missing_ok=True)
                fresh = SqliteFile(self._file, durable=False, prepare=vectors.load_extension)
                with fresh.write() as connection:
                    schema.create(connection)
                self.database = fresh
            self._inode = self._file.stat().st_ino

    def _is_usable(self) -> bool:
        if not self._file.exists():
            return False
        try:
            self.database.check_if_small()
            with self.database.read() as connection:
                return schema.get_meta(connection, "version") == schema.VERSION
        except Unavailable as error:
            if not self.database.damaged:
                raise
            log.warning("rebuilding the index from the files: %s", error)
            return False

    def heal(self) -> bool:
        """Reopens a file that was damaged, deleted or replaced. True means that it needs a sync."""
        replaced = not self._file.exists() or self._file.stat().st_ino != self._inode
        if not (replaced or self.database.damaged):
            return False
        log.warning("index.db was %s; rebuilding it from the files", "replaced" if replaced else "damaged")
        self.database.close()
        self._open(start_afresh=not replaced)
        with self._catalog_lock:
            self._catalog = Catalog()  # an older copy of the file has the same epoch
        return True

    @contextmanager
    def view(self, caller: Caller) -> Iterator[View]:
        with self.database.read() as connection:
            yield View(connection, lambda: self._current_catalog(connection), caller)

    @contextmanager
    def _current_catalog(self, connection: Connection) -> Iterator[Catalog]:
        with self._catalog_lock:
            fetch(connection, "BEGIN")
            try:
                self._catalog.refresh(connection)
                yield self._catalog
            finally:
                connection.connection.rollback()

    def prepare(self, memory: Memory, stamp: str) -> ParsedFile:
        """Reads the sections that the index does not have yet."""
        with self.database.read() as connection:
            return ParsedFile.of(memory, stamp, queries.part_keys(connection, memory.path))

    def put(self, parsed: ParsedFile, old_path: str) -> None:
        with self.database.write() as connection:
            rows.put(connection, parsed)
            if old_path != parsed.path:
                rows.remove(connection, old_path)

    def remove(self, path: str) -> None:
        with self.database.write() as connection:
            rows.remove(connection, path)

    def forget_deleted(self) -> None:
        """After an erasure. FTS5 keeps a deleted word until its pieces are merged, and the log keeps whole pages."""
        with self.database.write() as connection:
            rows.forget_deleted(connection)
        self.database.forget_deleted()

    def position(self) -> tuple[str, int]:
        """Changes whenever a memory does."""
        with self.database.read() as connection:
            return queries.position_in_log(connection)

    def warm_up(self) -> None:
        """Brings the catalog up to date, so that no request has to."""
        with self.database.read() as connection, self._current_catalog(connection):
            pass

    def snapshot_if_due(self) -> None:
        """Only the process that keeps the index may call it."""
        (epoch, seen), (its_epoch, its_seen) = self._catalog.position, self._snapshot_at
        is_fresh = epoch == its_epoch and seen - its_seen < _CHANGES_BETWEEN_SNAPSHOTS
        if is_fresh or self._catalog.last_chunk < _WORTH_A_SNAPSHOT:
            return
        database, name = self.database, ""
        try:
            with database.read() as connection, self._current_catalog(connection) as catalog:
                written, position = snapshot.write(self._snapshots, catalog), catalog.position
            snapshot.flush(self._snapshots, written)
            with database.write() as connection:
                schema.set_meta(connection, snapshot.META_KEY, written)
            name, self._snapshot_at = written, position
        finally:
            snapshot.remove(self._snapshots, but_not=name)

    @property
    def needs_common_terms(self) -> bool:
        """A snapshot brings them along."""
        return not self._snapshot_at[0] or self._catalog.position[0] != self._snapshot_at[0]

    def read_common_terms(self) -> Iterator[None]:
        """So that no request is the first to need one. It yields between steps, when requests get their turn."""
        with self.database.read() as connection:
            terms = [(term,) for term in common_terms(connection)]
        for start in range(0, len(terms), _TERMS_AT_ONCE):
            with self.database.read() as connection, self._current_catalog(connection) as catalog:
                catalog.postings.of(connection, terms[start : start + _TERMS_AT_ONCE], catalog.last_chunk)
            yield

    @property
    def model(self) -> str:
        """The signature of the vectors, as of the last search."""
        return self._catalog.model
