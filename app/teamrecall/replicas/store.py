"""The document store of a replica. Writes go to PostgreSQL first, and reads come from a local copy that follows it."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection

from teamrecall.errors import EditedMeanwhile, Invalid, Unavailable
from teamrecall.memory.disk import disk_faults, files_under, has_marker, local_folder, set_marker
from teamrecall.memory.file_store import FileStore
from teamrecall.memory.store import LastChange
from teamrecall.replicas.mirror import Mirror, require_storable
from teamrecall.runtime.clock import from_seconds
from teamrecall.runtime.postgres import Postgres, faults, transaction
from teamrecall.state import documents
from teamrecall.state.documents import Document, version_of
from teamrecall_shared.messages import Message

_UNKNOWN = -1  # as the number seen: every document has to be compared
_RACED = "another replica wrote at the same moment; try again"


class ReplicatedStore(FileStore):
    """A WritableStore. Locks are taken in this order: this machine's writers, all replicas' writers, the mirror."""

    def __init__(self, database: Postgres, root: Path, cache_dir: Path) -> None:
        self._mirror = Mirror(root)
        super().__init__(root, cache_dir)
        self.on_pull: Callable[[list[str]], None] = lambda _paths: None  # indexes them
        self.on_erasure: Callable[[], None] = lambda: None  # has the index forget what was deleted
        self._database = database
        self._seen = _UNKNOWN
        self._disconnections = 0
        self._turn: Connection | None = None  # holds the replicas' lock
        self._keeping_turn = threading.Lock()
        self._unindexed: set[str] = set()
        self._is_changing = False

    def require_present(self) -> None:
        """The copy is only a cache, so one that is gone is made again."""
        with disk_faults():
            self._root.mkdir(parents=True, exist_ok=True)
        local_folder(self._root)

    def catch_up(self) -> None:
        with self._database.read() as connection:
            is_current = documents.latest_number_if_complete(connection) == self._seen
        if not is_current or self._disconnections != self._database.disconnections:
            with self._mirror.locked(), self._database.read() as connection:
                self._pull(connection)

    def finish_missed_erasure(self) -> None:
        """For one made while this replica was stopped, which `_pull` never sees. Call it once the files are indexed."""
        with self._database.read() as connection:
            number = documents.latest_erasure(connection)
        if number and not has_marker(self._root, marker := f"erasure-{number}"):
            self.catch_up()
            self.on_erasure()
            set_marker(self._root, marker, "This replica's index holds nothing that was erased up to this change.")

    def _pull(self, connection: Connection) -> None:
        """After a lost connection all is compared, since a restore or a fail-over may have taken changes back."""
        latest, disconnections = documents.latest_number_if_complete(connection), self._database.disconnections
        is_lost = self._seen == _UNKNOWN or latest < self._seen or disconnections != self._disconnections
        # Also those that another worker has copied, and may not have indexed.
        changed = documents.changed_after(connection, self._seen) if latest > self._seen != _UNKNOWN else {}
        was_erased = documents.FORGOTTEN in changed
        changed.pop(documents.FORGOTTEN, None)
        self._unindexed.update(changed)
        if is_lost or was_erased:
            self._copy(connection, self._differences(connection, ""))
        else:
            self._copy(connection, {path: changed[path] for path in self._mirror.differing(changed.items())})
        if self._unindexed:
            self.on_pull(list(self._unindexed))
            self._unindexed.clear()
        if was_erased:
            self.on_erasure()
        self._seen, self._disconnections = latest, disconnections

    def _differences(self, connection: Connection, folder: str) -> dict[str, str | None]:
        """The database's version of each path where the mirror has another. None where only the mirror has it."""
        versions = dict.fromkeys(files_under(self._root, folder)) | documents.versions_under(connection, folder)
        return {path: versions[path] for path in self._mirror.differing(versions.items())}

    def _copy(self, connection: Connection, versions: dict[str, str | None]) -> None:
        self._unindexed.update(versions)
        for path in [path for path, version in versions.items() if not version]:  # first, to free their names
            self._mirror.put(path, None, 0)
        for document in documents.contents(connection, [path for path, version in versions.items() if version]):
            self._mirror.put(*document)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with super().locked():
            if self._turn:
                yield
                return
            with self._database.holding("documents") as connection:
                with self._mirror.locked():
                    self._pull(connection)
                self._turn = connection
                try:
                    yield
                finally:
                    with self._keeping_turn:
                        self._turn = None

    def keep_turn(self) -> None:
        """Shows the database that a writer who is busy with something slow, such as git, is still there."""
        with self._mirror.locked(), self._keeping_turn:
            if self._turn and not self._turn.invalidated:
                self._database.keep_alive(self._turn)

    @contextmanager
    def changing(self, folder: str) -> Iterator[None]:
        with self.locked(), self._mirror.locked():
            self.fetch_missing(folder)  # or else what the copy has lost would be published as deleted
            was_changing, self._is_changing = self._is_changing, True
            try:
                yield
            finally:
                self._is_changing = was_changing
                self._publish(folder)

    def _publish(self, folder: str) -> None:
        """Makes the database hold what the mirror does."""
        with faults():
            seen, self._seen = self._seen, _UNKNOWN  # if it fails, the next catching up takes the changes back
            if expected := self._differences(self._held_turn(), folder):
                seen = self._commit(seen, expected, [self._as_mirrored(path) for path in expected])
            self._seen = seen

    def _as_mirrored(self, path: str) -> Document:
        content = self._mirror.content(path)
        return path, content, time.time() if content is None else (self._root / path).stat().st_mtime

    def write(self, path: str, content: bytes, expected: bytes | None) -> None:
        self._require_no_folder(path)
        self._change({path: version_of(expected)}, [(path, content, time.time())])

    def remove(self, path: str, expected: bytes) -> None:
        self._change({path: version_of(expected)}, [(path, None, time.time())])

    def rename(self, old: str, new: str) -> None:
        self._require_no_folder(new)
        _, content, modified = self._as_mirrored(old)
        self._change({old: version_of(content), new: None}, [(new, content, modified), (old, None, modified)])

    def forget_removed(self) -> None:
        with self._mirror.locked(), transaction(connection := self._held_turn()):
            if not documents.advance(connection, self._seen):
                raise Unavailable(_RACED)
            documents.forget_removed(connection, self._seen + 1)

    def content(self, path: str) -> bytes:
        if not (self._root / path).exists():
            self.fetch_missing(path)
        return super().content(path)

    def fetch_missing(self, under: str) -> None:
        """While a folder is being changed, a deletion there is meant."""
        with self._mirror.locked():
            if self._is_changing:
                return
            with self._database.read() as connection:
                versions = documents.versions_under(connection, under) | documents.versions_at(connection, [under])
                missing = [path for path, version in versions.items() if version and not (self._root / path).exists()]
                self._copy(connection, {path: versions[path] for path in missing})

    def _require_no_folder(self, path: str) -> None:
        """No mirror could hold a file and a folder of one name."""
        require_storable(path)
        file = self._root / path
        if file.is_dir() or any(parent.is_file() for parent in file.parents):
            raise Invalid(f"{path}: a file and a folder would have the same name; rename one")

    def _change(self, expected: dict[str, str | None], changed: Sequence[Document]) -> None:
        with self._mirror.locked():
            number = self._commit(self._seen, expected, changed)
            for document in changed:
                self._mirror.put(*document)
            self._seen = number

    def _commit(self, seen: int, expected: dict[str, str | None], changed: Sequence[Document]) -> int:
        """One transaction. Returns its number."""
        for path in expected:
            require_storable(path)
        connection = self._held_turn()
        with transaction(connection):
            if not documents.advance(connection, seen):
                raise Unavailable(_RACED)
            stored = documents.versions_at(connection, list(expected))
            if any(stored.get(path) != version for path, version in expected.items()):
                self._copy(connection, {path: stored.get(path) for path in expected})
                raise EditedMeanwhile("somebody changed this file at the same moment; try again")
            documents.put(connection, changed, seen + 1)
        return seen + 1

    def _held_turn(self) -> Connection:
        if not self._turn or self._turn.invalidated:
            raise Unavailable(
                Message("database_unreachable", "cannot reach the database; try again, or on another replica")
            )
        return self._turn

    def last_changes(self, *, many: bool) -> LastChange:
        """Never by git, which only the leader has."""

        def last_change(path: str) -> datetime | None:
            try:
                return from_seconds(int((self._root / path).stat().st_mtime))
            except FileNotFoundError:
                return None

        return last_change
