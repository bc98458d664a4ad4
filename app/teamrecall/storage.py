"""Opens what an installation keeps: in files and SQLite, or with TEAMRECALL_DATABASE_URL in PostgreSQL."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from teamrecall.config import Settings
from teamrecall.database import Database
from teamrecall.errors import Unavailable
from teamrecall.memory.file_store import FileStore
from teamrecall.memory.trash import FolderTrash, Trash
from teamrecall.state.opening import open_state

if TYPE_CHECKING:
    from teamrecall.replicas.store import ReplicatedStore
    from teamrecall.replicas.vectors import DatabaseVectors

UNFINISHED_TRANSFER = "unfinished-transfer"  # a file in the data folder


@dataclass
class Storage:
    state: Database
    store: FileStore
    trash: Trash
    shared: "tuple[ReplicatedStore, DatabaseVectors] | None" = None


def require_driver() -> None:
    if not find_spec("psycopg"):
        raise Unavailable("TEAMRECALL_DATABASE_URL needs the `postgresql` extra; run `pip install 'psycopg[binary]'`")


def open_state_alone(settings: Settings) -> Database:
    if settings.database_url:
        require_driver()
        from teamrecall.replicas.opening import open_database

        return open_database(settings.database_url)
    if (settings.data_dir / UNFINISHED_TRANSFER).exists():
        raise Unavailable("a transfer into this folder is unfinished; run `teamrecall-server transfer to-folder` again")
    return open_state(settings.data_dir)


def open_storage(settings: Settings) -> Storage:
    if settings.database_url:
        return _open_replica(settings.database_url, settings.store_dir, settings.index_dir)
    store = FileStore(settings.store_dir, settings.data_dir)
    store.create()
    return Storage(open_state_alone(settings), store, FolderTrash(settings.data_dir / "trash"))


def _open_replica(url: str, root: Path, cache_dir: Path) -> Storage:
    require_driver()
    from teamrecall.replicas.leader import Leadership
    from teamrecall.replicas.opening import open_database
    from teamrecall.replicas.store import ReplicatedStore
    from teamrecall.replicas.trash import DatabaseTrash
    from teamrecall.replicas.vectors import DatabaseVectors

    database = open_database(url)
    cache_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    store = ReplicatedStore(database, root, cache_dir)
    store.catch_up()
    return Storage(database, store, DatabaseTrash(database), (store, DatabaseVectors(database, Leadership(database))))
