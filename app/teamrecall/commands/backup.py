"""`backup` and `restore`: the store, state.db and the trash, in one archive. The index is left out, being derived."""

import os
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from teamrecall.commands.common import read_settings, require_store
from teamrecall.errors import Conflict, Invalid

Archive = Annotated[Path, typer.Argument(metavar="FILE", help="A .tar.gz file.")]


def backup(archive: Archive) -> None:
    """Write everything that cannot be rebuilt to one file. Safe beside a running server."""
    from teamrecall.state.opening import open_state

    settings = read_settings()
    require_store(settings)
    root = settings.memories_dir
    if archive.exists() or archive.resolve().is_relative_to(root):
        raise Conflict(f"{archive} exists already or lies inside the store; name a new file elsewhere")
    state = open_state(settings.data_dir)
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        state.copy_to(Path(scratch, "state.db"))
        draft = Path(scratch, "archive")
        draft.touch(0o600)  # it holds private memories
        with tarfile.open(draft, "w:gz", compresslevel=3) as tar:
            tar.add(f"{scratch}/state.db", "data/state.db")
            added: set[Path] = set()
            # The second round catches a file that was moved behind the first one's back.
            for folder, name in [(root, "memories"), (settings.data_dir / "trash", "data/trash")] * 2:
                for path in sorted(set(folder.rglob("*")) - added):
                    added.add(path)
                    if not (folder == root and path.is_relative_to(settings.data_dir)):
                        _add(tar, path, f"{name}/{path.relative_to(folder).as_posix()}")
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.rename(archive)
    print(f"Wrote {archive} ({archive.stat().st_size:,} bytes).")


def _add(tar: tarfile.TarFile, path: Path, name: str) -> None:
    if path.is_symlink() or path.suffix == ".lock":
        return
    try:
        if path.is_dir():
            tar.add(path, name, recursive=False)
        else:
            with path.open("rb") as file:  # measured once open, in case a save replaces it meanwhile
                tar.addfile(tar.gettarinfo(arcname=name, fileobj=file), file)
    except FileNotFoundError:
        return


def restore(archive: Archive) -> None:
    """Unpack a backup. The store must be empty, and the data folder without a state.db."""
    settings = read_settings()
    targets = {"memories": settings.memories_dir, "data": settings.data_dir}
    if any(settings.memories_dir.glob("*")) or (settings.data_dir / "state.db").exists():
        raise Conflict(f"restoring overwrites nothing; move {targets['memories']} and {targets['data']} away first")
    settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(dir=settings.data_dir) as scratch:
        try:
            with tarfile.open(archive) as tar:
                tar.getmember("data/state.db")
                tar.extractall(scratch, filter="data")
        except (tarfile.TarError, EOFError, KeyError) as error:
            raise Invalid(
                f"{archive} is damaged, or not from `teamrecall-server backup`; nothing was restored"
            ) from error
        for leftover in settings.data_dir.glob("state.db-*"):
            leftover.unlink()
        for name, target in targets.items():
            Path(scratch, name).mkdir(exist_ok=True)
            shutil.copytree(Path(scratch, name), target, dirs_exist_ok=True)
    print("Restored. The index is rebuilt when the server starts.")
