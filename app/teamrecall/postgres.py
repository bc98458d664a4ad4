"""The Database of several machines. Only this module knows psycopg and PostgreSQL's own SQL."""

import threading
import time
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.types.string import StrDumper
from sqlalchemy import Connection, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from teamrecall.errors import Invalid, Unavailable

_POOLED, _MORE_UNDER_LOAD = 8, 12  # connections of one process
_LOCK_SECONDS = 10  # of waiting for another replica's write
_SILENCE_SECONDS = 15  # after which either side takes the other for gone, and its locks are free
_CONNECTING: dict[str, Any] = {"connect_timeout": 5, "application_name": "teamrecall"}
_KEY = "hashtext(current_schema()), CAST(:key AS integer)"  # so that installations in two schemas stay apart
_BEGIN_TURN = text(
    "SELECT set_config('lock_timeout', :wait, true), set_config('idle_in_transaction_session_timeout', :idle, true),"
    f" pg_advisory_xact_lock({_KEY})"
)
_IDLE = "set_config('idle_session_timeout', :idle, false)"
_LOCK = text(f"SELECT set_config('lock_timeout', :wait, true), {_IDLE}, pg_advisory_lock({_KEY})")
_UNLOCK = text(f"SELECT {_IDLE}, pg_advisory_unlock({_KEY})")
_TRY_LOCK = text(f"SELECT pg_try_advisory_lock({_KEY}), {_IDLE}")


class _WithoutNul(StrDumper):
    """PostgreSQL's text cannot hold one, but a query or a name may."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "␀"))


class _Impatient(psycopg.Connection[Any]):
    """Gives up on a server that has gone silent. Behind a proxy, TCP itself would never notice."""

    def wait(self, gen: Any, *more: Any, **named: Any) -> Any:
        return super().wait(self._until_silent(gen), *more, **named)

    def _until_silent(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        heard_at, is_ready = time.monotonic(), None
        try:
            while True:
                is_ready = yield steps.send(is_ready)
                if is_ready:
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > _SILENCE_SECONDS:
                    self.close()
                    raise psycopg.OperationalError(f"no answer for {_SILENCE_SECONDS} seconds")
        except StopIteration as finished:
            return finished.value


@contextmanager
def faults() -> Iterator[None]:
    try:
        yield
    except PoolTimeout:
        raise Unavailable("every connection to the database is busy; try again") from None
    except (DBAPIError, psycopg.Error) as error:
        cause: Any = getattr(error, "orig", error)  # SQLAlchemy's own message would quote the values
        if isinstance(cause, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
            raise Invalid("the database cannot hold one of these values; shorten it") from cause
        if cause.sqlstate:
            raise Unavailable(f"the database refused: {cause.diag.message_primary}; try again") from cause
        raise Unavailable("cannot reach the database; try again, or on another replica") from cause


def _key(name: str) -> int:
    return zlib.crc32(name.encode()) >> 1


class Postgres:
    """A Database. A `patient` one waits as long as it takes, as a migration or a transfer may need."""

    cannot_write = False

    def __init__(self, url: str, *, patient: bool = False) -> None:
        try:
            address = make_url(url)
        except (ArgumentError, ValueError):
            address = None
        if not address or address.get_backend_name() not in ("postgresql", "postgres"):
            raise Invalid("TEAMRECALL_DATABASE_URL: write it like postgresql://user:password@host/database")
        self.disconnections = 0
        self._limits = {"wait": "0", "idle": "0"}
        if not patient:
            self._limits = {"wait": f"{_LOCK_SECONDS}s", "idle": f"{_SILENCE_SECONDS}s"}
        self._writing = threading.Lock()  # so that waiting writers hold no connections
        self._engine = create_engine(
            address.set(drivername="postgresql+psycopg"),
            isolation_level="AUTOCOMMIT",  # a read is then one round trip
            pool_size=_POOLED,
            max_overflow=_MORE_UNDER_LOAD,
            pool_timeout=_LOCK_SECONDS,
            pool_use_lifo=True,
        )

        @event.listens_for(self._engine, "do_connect")
        def connect(_dialect: Any, _record: Any, _words: Any, options: dict[str, Any]) -> Any:
            connection = (psycopg.Connection if patient else _Impatient).connect(**(_CONNECTING | options))
            connection.adapters.register_dumper(str, _WithoutNul)
            return connection

        @event.listens_for(self._engine, "handle_error")
        def count(failure: Any) -> None:
            self.disconnections += failure.is_disconnect

    def connect(self) -> Connection:
        with faults():
            return self._engine.connect()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with faults(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        if not self._writing.acquire(timeout=_LOCK_SECONDS + _SILENCE_SECONDS):
            raise Unavailable("the database is busy with other writes; try again")
        try:
            with self.read() as connection, transaction(connection):
                connection.execute(_BEGIN_TURN, self._limits | {"key": _key("state")})
                yield connection
        finally:
            self._writing.release()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every query sees the same moment."""
        with self.read() as connection, transaction(connection):
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection

    @contextmanager
    def holding(self, name: str) -> Iterator[Connection]:
        """Waits for a lock. What is written through this connection fails if the lock is lost, as both end together."""
        with self.read() as connection:
            try:
                connection.execute(_LOCK, self._limits | {"key": _key(name)})
                yield connection
            finally:
                if not connection.invalidated:
                    try:
                        connection.execute(_UNLOCK, {"idle": "0", "key": _key(name)})
                    except DBAPIError:
                        connection.invalidate()

    def try_lock(self, connection: Connection, name: str) -> bool:
        """The connection keeps it until it closes or goes silent."""
        with faults():
            return bool(connection.scalar(_TRY_LOCK, self._limits | {"key": _key(name)}))

    def unlock(self, connection: Connection, name: str) -> None:
        with faults():
            connection.execute(_UNLOCK, {"idle": self._limits["idle"], "key": _key(name)})

    def keep_alive(self, connection: Connection) -> None:
        with faults():
            connection.exec_driver_sql("SELECT 1")

    def retry_writing(self) -> None:
        """Its disk is not this machine's."""

    def forget_deleted(self) -> None:
        """That is up to PostgreSQL's own vacuum and log."""

    def check(self) -> None:
        try:
            with self.read() as connection:
                self.keep_alive(connection)
        except Unavailable as error:
            cause = " ".join(str(error.__cause__).split())  # it names the host, so no request is told
            raise Unavailable(f"cannot use the database of TEAMRECALL_DATABASE_URL: {cause}") from error

    def close(self) -> None:
        self._engine.dispose()


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    with faults():
        connection.exec_driver_sql("BEGIN")
        try:
            yield
        except BaseException:
            if not connection.invalidated:
                with suppress(DBAPIError):
                    connection.exec_driver_sql("ROLLBACK")
            raise
        connection.exec_driver_sql("COMMIT")


def continue_numbering(connection: Connection, table: str) -> None:
    """After rows were copied in with their ids."""
    connection.exec_driver_sql(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}")
