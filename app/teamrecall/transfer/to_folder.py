"""From a database into an empty folder. It copies one moment, so replicas may keep running."""

import os
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection

from teamrecall.errors import Conflict, NotFound, Unavailable
from teamrecall.memory.disk import files_of_store, files_under, keep_out_of_git
from teamrecall.memory.place import PRIVATE_FOLDER
from teamrecall.memory.trash import FolderTrash
from teamrecall.replicas.mirror import Mirror, require_storable
from teamrecall.replicas.opening import open_tables
from teamrecall.state import documents, meta, trash
from teamrecall.state.documents import UNFINISHED
from teamrecall.state.opening import open_state
from teamrecall.storage import UNFINISHED_TRANSFER
from teamrecall.transfer.tables import copy_state, is_unused
from teamrecall_shared.files import write_durably


def to_folder(url: str, root: Path, data_dir: Path) -> int:
    """Returns how many files there are. An unfinished transfer into the same folder is taken up."""
    mark = data_dir / UNFINISHED_TRANSFER
    is_resumed = mark.exists() and mark.read_bytes() == os.fsencode(root)
    is_used = (
        (data_dir / "state.db").exists() or any(files_of_store(root, data_dir)) or any(files_under(data_dir / "trash"))
    )
    if is_used and not is_resumed:
        raise Conflict(f"{root} or {data_dir} is not empty, and nothing is overwritten; name empty folders")
    with closing(open_tables(url)) as database, database.snapshot() as source:
        if meta.get(source, UNFINISHED):
            raise Unavailable("a transfer into this database is unfinished; run that command again first")
        if is_unused(source):
            raise NotFound("the database holds nothing; check TEAMRECALL_DATABASE_URL")
        data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_durably(mark, os.fsencode(root))
        count = _copy_files(source, root, data_dir)
        _copy_trash(source, data_dir / "trash")
        with closing(open_state(data_dir)) as state, state.write() as target:
            copy_state(source, target)
    if (root / PRIVATE_FOLDER).is_dir():
        keep_out_of_git(root / PRIVATE_FOLDER)
    os.sync()
    mark.unlink()
    return count


def _copy_files(source: Connection, root: Path, data_dir: Path) -> int:
    folder, stored = Mirror(root), documents.versions_under(source)
    for path in set(files_of_store(root, data_dir)) - stored.keys():  # deleted since an interrupted transfer copied it
        folder.put(path, None, 0)
    for document in documents.contents(source, folder.differing(stored.items())):
        folder.put(*document)
    if folder.differing(stored.items()):
        raise Unavailable("the copied files differ from the database's; run the same command again")
    return len(stored)


def _copy_trash(source: Connection, folder: Path) -> None:
    entries, copies = set(map(tuple, trash.list_all(source))), FolderTrash(folder)
    for entry in list(copies.entries()):
        if entry not in entries:
            copies.remove(entry)
    for deletion, path, content in entries:
        require_storable(f"{deletion}/{path}")
        write_durably(folder / deletion / path, content)
    if set(copies.entries()) != entries:
        raise Unavailable("the copied trash differs from the database's; run the same command again")
