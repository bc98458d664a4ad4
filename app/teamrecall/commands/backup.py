"""`backup` and `restore`: the store, state.db and the trash, in one archive. The index is left out, being derived."""

import os
import shutil
import tarfile
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import typer

from teamrecall.commands.common import read_settings, require_store
from teamrecall.config import Settings
from teamrecall.errors import Conflict, Invalid
from teamrecall.memory.disk import GIT_LOCK, LOCAL_FOLDER, local_folder, require_apart
from teamrecall_shared.files import UNFINISHED_SUFFIX

Archive = Annotated[Path, typer.Argument(metavar="FILE", help="A .tar.gz file.")]


def backup(archive: Archive) -> None:
    """Write everything that cannot be rebuilt to one file. Safe beside a running server."""
    settings = read_settings()
    require_store(settings)
    if archive.exists() or archive.resolve().is_relative_to(settings.store_dir):
        raise Conflict(f"{archive} exists already or lies inside the store; name a new file elsewhere")
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        snapshot = Path(scratch, "snapshot").resolve()
        (_copy_database if settings.database_url else _copy_folders)(settings, snapshot)
        draft = Path(scratch, "archive")
        draft.touch(0o600)  # it holds private memories
        with tarfile.open(draft, "w:gz", compresslevel=3) as tar:
            for name in ("data", "memories"):
                tar.add(snapshot / name, name)
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.rename(archive)
    print(f"Wrote {archive} ({archive.stat().st_size:,} bytes).")


def _copy_database(settings: Settings, snapshot: Path) -> None:
    from teamrecall.transfer.to_folder import to_folder

    to_folder(settings.database_url, snapshot / "memories", snapshot / "data")


def _copy_folders(settings: Settings, snapshot: Path) -> None:
    from filelock import FileLock

    from teamrecall.storage import open_local

    root, data_dir = settings.memories_dir, settings.data_dir
    require_apart(root, data_dir)
    storage = open_local(settings)
    storage.store.require_present()
    copies = [
        _Copy(root, snapshot / "memories", leave_out=data_dir if data_dir.is_relative_to(root) else None),
        _Copy(data_dir / "trash", snapshot / "data/trash"),
    ]
    # The bulk is copied first, so that writers wait only while the copy catches up.
    for copy in copies:
        copy.update()
    with ExitStack() as locks:
        if os.access(root, os.W_OK):
            locks.enter_context(FileLock(local_folder(root) / GIT_LOCK))
            locks.enter_context(storage.store.locked())
        for copy in copies:
            copy.update()
    storage.state.copy_to(snapshot / "data/state.db")


def _is_temporary(name: Path) -> bool:
    """A half-written file, or a lock of git's or of ours. Any other `.lock` file, such as `uv.lock`, is the team's."""
    return name.suffix == UNFINISHED_SUFFIX or (
        name.suffix == ".lock" and bool({".git", LOCAL_FOLDER} & set(name.parts))
    )


@dataclass
class _Copy:
    """A copy of a folder, without links and temporary files."""

    source: Path
    target: Path
    leave_out: Path | None = None
    _copied: dict[Path, tuple[int, int, int]] = field(default_factory=dict)

    def update(self) -> None:
        self.target.mkdir(parents=True, exist_ok=True)
        present = {}
        for path in self.source.rglob("*"):
            name = path.relative_to(self.source)
            is_left_out = self.leave_out and path.is_relative_to(self.leave_out)
            if not (is_left_out or path.is_symlink() or _is_temporary(name)):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    present[name] = (status.st_ino, status.st_size, status.st_ctime_ns)
        for name in sorted(self._copied.keys() - present.keys(), reverse=True):
            gone = self.target / name
            if gone.is_dir():
                gone.rmdir()
            else:
                gone.unlink(missing_ok=True)
        for name in sorted(present):
            if (self.source / name).is_dir():
                (self.target / name).mkdir(parents=True, exist_ok=True)
            elif self._copied.get(name) != present[name]:
                (self.target / name).parent.mkdir(parents=True, exist_ok=True)
                (self.target / name).unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    shutil.copy2(self.source / name, self.target / name)
        self._copied = present


def restore(archive: Archive) -> None:
    """Unpack a backup. The database must be empty; or else the store, with no state.db in the data folder."""
    settings = read_settings()
    targets = {"memories": settings.memories_dir, "data": settings.data_dir}
    is_used = any(settings.memories_dir.glob("*")) or (settings.data_dir / "state.db").exists()
    if is_used and not settings.database_url:
        raise Conflict(f"restoring overwrites nothing; move {targets['memories']} and {targets['data']} away first")
    settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(dir=settings.data_dir) as scratch:
        try:
            with tarfile.open(archive) as tar:
                tar.getmember("data/state.db")
                _unpack(tar, Path(scratch))
        except (tarfile.TarError, EOFError, KeyError) as error:
            raise Invalid(
                f"{archive} is damaged, or not from `teamrecall-server backup`; nothing was restored"
            ) from error
        Path(scratch, "memories").mkdir(exist_ok=True)
        if settings.database_url:
            _fill_database(settings, Path(scratch), origin=str(archive.resolve()))
        else:
            for leftover in settings.data_dir.glob("state.db-*"):
                leftover.unlink()
            for name, target in targets.items():
                _copy_contents(Path(scratch, name), target)
            local_folder(settings.memories_dir)  # so that even an empty store is not taken for a missing one
    print("Restored. The index is rebuilt when the server starts.")


def _unpack(tar: tarfile.TarFile, folder: Path) -> None:
    """A backup holds only files and folders. Debian 12's Python lacks the filters of `extractall`."""
    for member in tar:
        target = (folder / member.name).resolve()
        if not (target.is_relative_to(folder.resolve()) and (member.isfile() or member.isdir())):
            raise tarfile.TarError("it holds a link, or a path outside itself")
        (target.parent if member.isfile() else target).mkdir(parents=True, exist_ok=True)
        if content := tar.extractfile(member):
            with target.open("wb") as file:
                shutil.copyfileobj(content, file)
            target.chmod(member.mode & 0o755 | 0o600)
            os.utime(target, (member.mtime, member.mtime))


def _copy_contents(source: Path, target: Path) -> None:
    """`target` keeps its own permissions, which `copytree` would replace with those of `source`."""
    target.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir():
        if path.is_dir():
            shutil.copytree(path, target / path.name, dirs_exist_ok=True)
        else:
            shutil.copy2(path, target / path.name)


def _fill_database(settings: Settings, unpacked: Path, origin: str) -> None:
    from teamrecall.transfer.to_database import to_database

    folders = {"database_url": "", "memories_dir": unpacked / "memories", "data_dir": unpacked / "data"}
    to_database(settings.model_copy(update=folders), settings.database_url, origin)
