"""The store's folder on this machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teamrecall.errors import Invalid, Unavailable
from teamrecall_shared.files import UNFINISHED_SUFFIX, write_durably
from teamrecall_shared.messages import Message

LOCAL_FOLDER = ".teamrecall"  # this machine's locks and markers; git ignores it
GIT_LOCK = "git.lock"  # in that folder; whoever also needs the store's lock takes this one first


@contextmanager
def disk_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or "disk fault"
        raise Unavailable(
            Message(
                "store_unwritable",
                "cannot write to the store: {cause}. Free space or fix permissions, then try again",
                cause=cause,
            )
        ) from error


def keep_out_of_git(folder: Path) -> Path:
    if not (folder / ".gitignore").exists():
        with disk_faults():
            write_durably(folder / ".gitignore", b"*\n")
    return folder


def local_folder(root: Path) -> Path:
    return keep_out_of_git(root / LOCAL_FOLDER)


def has_marker(root: Path, name: str) -> bool:
    return (root / LOCAL_FOLDER / name).exists()


def set_marker(root: Path, name: str, explanation: str) -> None:
    if not has_marker(root, name):
        with disk_faults():
            write_durably(local_folder(root) / name, f"{explanation}\n".encode())


def files_under(root: Path, folder: str = "") -> Iterator[str]:
    """Every file that belongs to the store, memory or not. Not git's, local or temporary files, nor links."""
    for parent, folders, names in os.walk(root / folder):
        folders[:] = [name for name in folders if name not in (".git", LOCAL_FOLDER)]
        prefix = "" if parent == str(root) else f"{Path(parent).relative_to(root).as_posix()}/"
        for name in names:
            if name != ".git" and not name.endswith(UNFINISHED_SUFFIX) and not Path(parent, name).is_symlink():
                yield prefix + name


def require_apart(root: Path, data_dir: Path) -> None:
    """For a copy of the store, which could not tell its files from the databases."""
    if root == data_dir:
        raise Invalid("TEAMRECALL_MEMORIES_DIR and TEAMRECALL_DATA_DIR name the same folder; give each its own")


def files_of_store(root: Path, data_dir: Path) -> Iterator[str]:
    """Without the data folder's, where that lies inside the store."""
    is_inside = data_dir.is_relative_to(root)
    return (path for path in files_under(root) if not (is_inside and (root / path).is_relative_to(data_dir)))
