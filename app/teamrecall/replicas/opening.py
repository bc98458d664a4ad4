"""Opens the shared database, creating or migrating its tables as needed."""

from contextlib import closing

from sqlalchemy import inspect

from teamrecall.errors import Unavailable
from teamrecall.postgres import Postgres
from teamrecall.state import meta
from teamrecall.state.opening import REVISION, migrate, revision_of

UNFINISHED = "unfinished transfer from"  # in `meta`


def open_tables(url: str) -> Postgres:
    """A patient connection. Replicas that start at once take turns at migrating."""
    database = Postgres(url, patient=True)
    database.check()
    with database.read() as connection:
        is_current = inspect(connection).has_table("alembic_version") and revision_of(connection) == REVISION
    if not is_current:
        migrate(database)
    return database


def open_database(url: str) -> Postgres:
    with closing(open_tables(url)) as database, database.read() as connection:
        if meta.get(connection, UNFINISHED):
            raise Unavailable("a transfer into this database is unfinished; run the same command again")
    return Postgres(url)
