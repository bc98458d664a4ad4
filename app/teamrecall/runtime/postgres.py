"""The Database of several machines. Only this module knows psycopg, and PostgreSQL's own SQL outside migrations."""

import selectors
import threading
import time
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import StrDumper
from sqlalchemy import Connection, create_engine, event, text
from sqlalchemy.exc import DBAPIError, InvalidatePoolError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from teamrecall.errors import Invalid, Unavailable
from teamrecall_shared.messages import Message

_POOLED, _MORE_UNDER_LOAD = 8, 12  # connections of one process
_LOCK_SECONDS = 10  # of waiting for another replica's write
_SILENCE_SECONDS = 15  # after which either side takes the other for gone, and its locks are free
_CONNECT_SECONDS = 5
_UNCHECKED_SECONDS = 10  # that a connection may lie in the pool and still be taken for alive
_CONNECTING: dict[str, Any] = {
    "connect_timeout": _CONNECT_SECONDS,
    "application_name": "teamrecall",
    "target_session_attrs": "read-write",  # of several hosts, the primary
    "keepalives_idle": 30,
}
# Whatever the server's, the database's or the role's defaults are. Some of these exist only in later versions.
_OUR_SETTINGS = """
SELECT pg_backend_pid(), count(set_config(name, value, false)) FROM pg_settings JOIN (VALUES
    ('default_transaction_isolation', 'read committed'), ('lock_timeout', '0'),
    ('transaction_timeout', '0'), ('idle_in_transaction_session_timeout', '0'), ('extra_float_digits', '3'),
    ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))
) AS ours (name, value) USING (name)"""
_IS_WORKING = (
    "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'"
)
_OLDEST_SERVER = 14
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

    is_working: Callable[[], bool] = staticmethod(lambda: False)  # asks the server, on another connection

    def wait(self, gen: Any, *more: Any, **named: Any) -> Any:
        return super().wait(self._until_silent(gen), *more, **named)

    def _until_silent(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        heard_at, is_ready, is_last_look = time.monotonic(), None, False
        try:
            while True:
                is_ready = yield steps.send(is_ready)
                if is_ready:
                    heard_at, is_last_look = time.monotonic(), False
                elif is_last_look:
                    self.close()
                    raise psycopg.OperationalError("the database has gone silent")
                elif time.monotonic() - heard_at > _SILENCE_SECONDS - _CONNECT_SECONDS:
                    heard_at, is_last_look = time.monotonic(), not self.is_working()  # or it has just finished
        except StopIteration as finished:
            return finished.value


def _connect(options: dict[str, Any], patient: bool) -> psycopg.Connection[Any]:
    connection = (psycopg.Connection if patient else _Impatient).connect(**options, autocommit=True)
    connection.adapters.register_dumper(str, _WithoutNul)
    connection.execute("SET statement_timeout = 0")  # first and alone, or a short one would end the next statement
    [(process, _)] = connection.execute(_OUR_SETTINGS)
    same_host: dict[str, Any] = options | {"host": connection.info.host, "port": connection.info.port, "hostaddr": None}

    def is_working() -> bool:
        with suppress(psycopg.Error), _Impatient.connect(**same_host, autocommit=True) as other:
            return bool(other.execute(_IS_WORKING, [process]).fetchone())
        return False

    if isinstance(connection, _Impatient):
        connection.is_working = is_working
    return connection


def _options_in(url: str) -> dict[str, Any]:
    """As libpq reads them."""
    scheme, _, rest = url.partition("://")
    if scheme.partition("+")[0] in ("postgresql", "postgres"):
        with suppress(psycopg.Error, UnicodeError):  # its message would quote the password
            return _CONNECTING | conninfo_to_dict(f"postgresql://{rest}") | {"client_encoding": "UTF8"}
    raise Invalid(
        "TEAMRECALL_DATABASE_URL: write it like postgresql://user:password@host/database, with libpq's options only,"
        " and percent-encode characters such as @, / and % in the password"
    )


def _was_closed(connection: psycopg.Connection[Any], idle_seconds: float) -> bool:
    """A server that closes an idle connection says so, which shows without a round trip. A firewall says nothing."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        if idle_seconds < _UNCHECKED_SECONDS and not selector.select(0):
            return False
    try:
        connection.execute("SELECT 1")
    except psycopg.Error:
        return True
    return False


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
        if isinstance(cause, psycopg.errors.InsufficientPrivilege):
            raise Unavailable(f"the database refused: {cause.diag.message_primary}; GRANT that right") from cause
        if cause.sqlstate:
            raise Unavailable(f"the database refused: {cause.diag.message_primary}; try again") from cause
        raise Unavailable(
            Message("database_unreachable", "cannot reach the database; try again, or on another replica")
        ) from cause


def _key(name: str) -> int:
    return zlib.crc32(name.encode()) >> 1


class Postgres:
    """A Database. A `patient` one waits as long as it takes, as a migration or a transfer may need."""

    cannot_write = False

    def __init__(self, url: str, *, patient: bool = False) -> None:
        options = _options_in(url)
        self.disconnections = 0
        self._limits = {"wait": "0", "idle": "0"}
        if not patient:
            self._limits = {"wait": f"{_LOCK_SECONDS}s", "idle": f"{_SILENCE_SECONDS}s"}
        self._writing = threading.Lock()  # so that waiting writers hold no connections
        self._engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: _connect(options, patient),
            isolation_level="AUTOCOMMIT",  # a read is then one round trip
            pool_size=_POOLED,
            max_overflow=_MORE_UNDER_LOAD,
            pool_timeout=_LOCK_SECONDS,
            pool_use_lifo=True,
        )

        @event.listens_for(self._engine, "checkin")
        def note_time(_connection: Any, record: Any) -> None:
            record.info["returned"] = time.monotonic()

        @event.listens_for(self._engine, "checkout")
        def replace_if_closed(connection: Any, record: Any, _proxy: Any) -> None:
            if "returned" in record.info and _was_closed(connection, time.monotonic() - record.info["returned"]):
                self.disconnections += 1
                raise InvalidatePoolError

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

    def change_counter(self) -> None:
        return None

    def retry_writing(self) -> None:
        """Its disk is not this machine's."""

    def forget_deleted(self) -> None:
        """That is up to PostgreSQL's own vacuum and log."""

    def check(self) -> None:
        try:
            with self.read() as connection:
                encoding = connection.scalar(text("SHOW server_encoding"))
                version = int(connection.scalar(text("SHOW server_version_num"))) // 10_000
        except Unavailable as error:
            cause = " ".join(str(error.__cause__).split())  # it names the host, so no request is told
            raise Unavailable(f"cannot use the database of TEAMRECALL_DATABASE_URL: {cause}") from error
        if encoding != "UTF8":
            cure = "create one with `CREATE DATABASE teamrecall ENCODING 'UTF8' TEMPLATE template0`"
            raise Unavailable(f"the database's encoding is {encoding}, which cannot hold every text; {cure}")
        if version < _OLDEST_SERVER:
            raise Unavailable(f"this is PostgreSQL {version}; teamrecall needs {_OLDEST_SERVER} or newer")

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


def require_right_to_create(connection: Connection) -> None:
    query = "SELECT quote_ident(current_user), current_schema(), has_schema_privilege(current_schema(), 'CREATE')"
    role, schema, may_create = connection.execute(text(query)).one()
    if not may_create:
        raise Unavailable(
            f"the role {role} may not create tables in the schema {schema or 'public'}; run `GRANT USAGE, CREATE ON"
            f" SCHEMA {schema or 'public'} TO {role}`, or give it its own with `CREATE SCHEMA AUTHORIZATION {role}`"
        )


def require_right_to_write(connection: Connection, tables: Iterable[str]) -> None:
    query = (
        "SELECT quote_ident(current_user), current_schema() FROM unnest(CAST(:tables AS text[])) AS name,"
        " unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS needed WHERE NOT has_table_privilege(name, needed)"
    )
    for role, schema in connection.execute(text(query), {"tables": list(tables)}):
        raise Unavailable(
            f"the role {role} may not use teamrecall's tables; run `GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES"
            f" IN SCHEMA {schema} TO {role}` and `GRANT USAGE ON ALL SEQUENCES IN SCHEMA {schema} TO {role}`"
        )
