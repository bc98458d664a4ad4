"""Opens what an installation keeps: in files and SQLite, or with TEAMRECALL_DATABASE_URL in PostgreSQL."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from teamrecall.config import Settings
from teamrecall.errors import Unavailable
from teamrecall.memory.file_store import FileStore
from teamrecall.memory.trash import FolderTrash
from teamrecall.runtime.database import Database, SqliteFile
from teamrecall.state.opening import open_state

if TYPE_CHECKING:  # it needs psycopg
    from teamrecall.replicas.opening import SharedStorage

UNFINISHED_TRANSFER = "unfinished-transfer"  # a file in the data folder


@dataclass
class LocalStorage:
    state: SqliteFile
    store: FileStore
    trash: FolderTrash


def open_state_alone(settings: Settings) -> Database:
    if settings.database_url:
        from teamrecall.replicas.opening import open_database

        return open_database(settings.database_url)
    return _open_state_file(settings)


def open_storage(settings: Settings) -> "LocalStorage | SharedStorage":
    if settings.database_url:
        from teamrecall.replicas.opening import open_shared

        return open_shared(settings.database_url, settings.store_dir, settings.index_dir)
    return open_local(settings)


def open_local(settings: Settings) -> LocalStorage:
    store = FileStore(settings.store_dir, settings.data_dir)
    store.create()
    return LocalStorage(_open_state_file(settings), store, FolderTrash(settings.data_dir / "trash"))


def _open_state_file(settings: Settings) -> SqliteFile:
    if (settings.data_dir / UNFINISHED_TRANSFER).exists():
        raise Unavailable("a transfer into this folder is unfinished; run `teamrecall-server transfer to-folder` again")
    return open_state(settings.data_dir)
