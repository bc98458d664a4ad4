"""From a folder into an empty database. The folder is only read."""

import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, delete

from teamrecall.config import Settings
from teamrecall.errors import Conflict, Unavailable
from teamrecall.gitsync.handover import SHARED_COMMIT, shared_commit
from teamrecall.index import embedding
from teamrecall.main import wire
from teamrecall.memory.caller import OPERATOR
from teamrecall.memory.disk import files_of_store, require_apart
from teamrecall.memory.git import Repository
from teamrecall.memory.model import digest
from teamrecall.memory.trash import FolderTrash
from teamrecall.replicas.mirror import require_storable
from teamrecall.replicas.opening import open_tables
from teamrecall.runtime.postgres import Postgres, continue_numbering, transaction
from teamrecall.services import Services
from teamrecall.state import documents, meta, tables, trash, vectors
from teamrecall.state.documents import UNFINISHED
from teamrecall.transfer.tables import STATE, copy_state, is_unused

_FILES_AT_ONCE = 200


def to_database(folders: Settings, url: str, origin: str) -> int:
    """Returns how many files there are. An unfinished transfer from the same `origin` is taken up."""
    require_apart(folders.memories_dir, folders.data_dir)
    source = wire(folders)
    source.store.require_present()
    if source.gate.is_closed() and not (source.gate.admission or source.people.all(OPERATOR)):
        raise Conflict(
            f"the store needs tokens, but {folders.data_dir} has none; set TEAMRECALL_DATA_DIR, or create one"
        )
    with closing(open_tables(url)) as database, database.holding("documents") as turn:
        with database.write() as connection:
            if meta.get(connection, UNFINISHED) != origin and (
                meta.get(connection, UNFINISHED) or not is_unused(connection)
            ):
                raise Conflict("the database is not empty, and nothing is overwritten; name an empty one")
            meta.put(connection, UNFINISHED, origin)
        # The bulk is copied first, so that a running server's writers wait only while the copy catches up.
        _copy_vectors(source, database)
        _copy_files(source, turn)
        with source.writer.exclusive():
            versions = _copy_files(source, turn)
            if {row.path: digest(row.content) for row in documents.contents(turn, list(versions))} != versions:
                raise Unavailable("the copied files differ from the folder's; run the same command again")
            with source.state.write() as ours, database.write() as theirs:
                _copy_trash(folders.data_dir / "trash", theirs)
                copy_state(ours, theirs)  # which also takes the mark of an unfinished transfer away
                for table in STATE:
                    if table.autoincrement_column is not None:
                        continue_numbering(theirs, table.name)
                if commit := shared_commit(Repository(folders.memories_dir)):
                    meta.put(theirs, SHARED_COMMIT, commit)
    return len(versions)


def _copy_files(source: Services, connection: Connection) -> dict[str, str]:
    """Those that the database lacks, or has otherwise. Returns every file's version."""
    root = source.settings.memories_dir
    versions = {path: digest((root / path).read_bytes()) for path in files_of_store(root, source.settings.data_dir)}
    for path in versions:
        require_storable(path)
    stored = documents.versions_under(connection)
    differing = [path for path in versions | stored if versions.get(path) != stored.get(path)]
    last_change = source.store.last_changes(many=True)

    def document(path: str) -> documents.Document:
        modified = last_change(path) if path in versions else None
        return (path, (root / path).read_bytes(), modified.timestamp()) if modified else (path, None, time.time())

    for start in range(0, len(differing), _FILES_AT_ONCE):
        with transaction(connection):
            seen = documents.latest_number(connection)
            documents.advance(connection, seen)
            documents.put(connection, list(map(document, differing[start : start + _FILES_AT_ONCE])), seen + 1)
    return versions


def _copy_trash(folder: Path, connection: Connection) -> None:
    entries = list(FolderTrash(folder).entries())
    connection.execute(delete(tables.trash))
    for entry in entries:
        require_storable(entry.path)
        trash.add(connection, *entry)
    if set(map(tuple, trash.list_all(connection))) != set(entries):
        raise Unavailable("the copied trash differs from the folder's; run the same command again")


def _copy_vectors(source: Services, database: Postgres) -> None:
    model = embedding.model_of(source.index)
    for batch in embedding.all_vectors(source.index):
        with database.write() as connection:
            vectors.add(connection, model, batch, time.time())
