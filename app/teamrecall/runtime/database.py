"""What services need of a database, and the default one: a SQLite file in WAL mode, shared between processes."""

import importlib
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import Connection, Engine, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from teamrecall.errors import Unavailable

_QUICK_TO_CHECK = 32_000_000  # bytes
_SIGNS_OF_DAMAGE = ("malformed", "not a database", "no such table", "corrupt", "vtable constructor", "file format")


@cache
def driver() -> Any:
    """A sqlite3 module that can load extensions, which many builds of Python's own cannot."""
    for name in ("pysqlite3.dbapi2", "sqlean.dbapi2", "sqlite3"):
        try:
            module = importlib.import_module(name)
        except ImportError:
            continue
        if hasattr(module.Connection, "enable_load_extension"):
            return module
    raise Unavailable("this Python cannot load SQLite extensions; run `pip install pysqlite3`")


def execute(connection: Connection, statement: str, *values: Any) -> Any:
    """The driver's own cursor. For a recall or a save, SQLAlchemy's results cost more than the statements."""
    raw: Any = connection.connection.driver_connection
    return raw.execute(statement, values)


def fetch(connection: Connection, statement: str, *values: Any) -> list[Any]:
    rows: list[Any] = execute(connection, statement, *values).fetchall()
    return rows


def fetch_value(connection: Connection, statement: str, *values: Any) -> Any:
    """The first column of the first row, or None."""
    rows = fetch(connection, statement, *values)
    return rows[0][0] if rows else None


class Database(Protocol):
    """Faults surface as Unavailable."""

    cannot_write: bool  # since the latest write failed for a fault of this machine's disk

    def read(self) -> AbstractContextManager[Connection]: ...

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction. Writers take turns, so what one has read stays true until it commits."""
        ...

    def change_counter(self) -> int | None:
        """Differs after any process's commit. None where asking would cost as much as reading."""
        ...

    def retry_writing(self) -> None: ...

    def forget_deleted(self) -> None: ...

    def check(self) -> None: ...

    def close(self) -> None: ...


class SqliteFile:
    """A Database. Faults that mean a broken file also set `damaged`."""

    def __init__(self, file: Path, *, durable: bool, prepare: Callable[[Any], None] | None = None) -> None:
        def connect() -> Any:
            connection = driver().connect(str(file), timeout=60, isolation_level=None, check_same_thread=False)
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("PRAGMA secure_delete = ON")
            if prepare:
                prepare(connection)
            return connection

        self.file = file
        self.damaged = False
        self.cannot_write = False  # since the latest write failed
        self._writing = threading.RLock()  # SQLite's own waiting is by sleeping, which is slow and unfair
        self._connect = connect
        self._watchers: list[Any] = []  # at most one connection. It never writes, since its own commits would not count
        self._watching = threading.Lock()
        self._engine = create_engine(
            "sqlite://",
            module=driver(),
            creator=connect,
            poolclass=QueuePool,
            pool_size=8,
            max_overflow=-1,
            pool_use_lifo=True,  # the connection used last has the warmest cache
        )
        # Also at exit. Closing moves the write-ahead log into the file, so that a copy of the file alone is whole.
        weakref.finalize(self, _close, self._engine, self._watchers, self._watching)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, driver().Error) as error:
            cause = getattr(error, "orig", error)  # SQLAlchemy's own message would quote the values
            self.damaged |= any(sign in str(cause) for sign in _SIGNS_OF_DAMAGE)
            advice = "run `teamrecall-server doctor`" if self.damaged else "check its disk, then try again"
            raise Unavailable(f"{self.file.name}: {cause}; {advice}") from cause

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._faults(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that takes the write lock first, and so never fails halfway for being locked."""
        with self._writing:
            try:
                with self.read() as connection:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                    yield connection
                    connection.commit()
            except Unavailable as error:
                self.cannot_write |= isinstance(error.__cause__, driver().Error)
                raise
            self.cannot_write = False

    def change_counter(self) -> int:
        with self._faults(), self._watching:
            if not self._watchers:
                self._watchers.append(self._connect())
            return int(self._watchers[0].execute("PRAGMA data_version").fetchall()[0][0])

    def retry_writing(self) -> None:
        """After a failed write, finds out whether the disk takes one again. Raises Unavailable if not."""
        if self.cannot_write:
            with self.write() as connection:
                connection.exec_driver_sql("PRAGMA user_version = 0")

    def forget_deleted(self) -> None:
        """Empties the write-ahead log, which still holds what was deleted."""
        with self._writing, self.read() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def check(self) -> None:
        """Reads every page, and raises Unavailable if one is broken."""
        with self.read() as connection:
            verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
        if verdict != "ok":
            self.damaged = True
            raise Unavailable(f"{self.file.name}: {' '.join(str(verdict).split())}")

    def check_if_small(self) -> None:
        """For start-up. Damage to a larger file is noticed by `doctor`, or when a query meets it."""
        if self.file.stat().st_size < _QUICK_TO_CHECK:
            self.check()

    def copy_to(self, file: Path) -> None:
        """A consistent snapshot, while others keep writing."""
        with self.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(file),))

    def close(self) -> None:
        _close(self._engine, self._watchers, self._watching)


def _close(engine: Engine, watchers: list[Any], watching: AbstractContextManager[bool]) -> None:
    engine.dispose()
    with watching:
        while watchers:
            watchers.pop().close()
