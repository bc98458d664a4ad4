"""Opens the shared database, creating or migrating its tables as needed."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import inspect

from teamrecall.replicas.store import ReplicatedStore
from teamrecall.replicas.trash import DatabaseTrash
from teamrecall.replicas.vectors import DatabaseVectors
from teamrecall.runtime.postgres import Postgres, require_right_to_create, require_right_to_write
from teamrecall.state import documents, tables
from teamrecall.state.opening import REVISION, migrate, revision_of


@dataclass
class SharedStorage:
    state: Postgres
    store: ReplicatedStore
    trash: DatabaseTrash
    vectors: DatabaseVectors


def open_tables(url: str) -> Postgres:
    """A patient connection. Replicas that start at once take turns at migrating."""
    database = Postgres(url, patient=True)
    database.check()
    with database.read() as connection:
        has_tables = inspect(connection).has_table("alembic_version")
        if has_tables:
            require_right_to_write(
                connection, set(tables.metadata.tables).intersection(inspect(connection).get_table_names())
            )
        is_current = has_tables and revision_of(connection) == REVISION
        if not is_current:
            require_right_to_create(connection)
    if not is_current:
        migrate(database)
    return database


def open_database(url: str) -> Postgres:
    with closing(open_tables(url)) as database, database.read() as connection:
        documents.latest_number_if_complete(connection)
    return Postgres(url)


def open_shared(url: str, root: Path, cache_dir: Path) -> SharedStorage:
    database = open_database(url)
    cache_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    store = ReplicatedStore(database, root, cache_dir)
    store.catch_up()
    return SharedStorage(database, store, DatabaseTrash(database), DatabaseVectors(database))
