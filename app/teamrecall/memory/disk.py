"""The store's folder on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teamrecall.errors import Unavailable
from teamrecall_shared.files import write_durably

LOCAL_FOLDER = ".teamrecall"  # this machine's locks and markers; git ignores it
GIT_LOCK = "git.lock"  # in that folder; whoever also needs the store's lock takes this one first


@contextmanager
def disk_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or "disk fault"
        raise Unavailable(
            f"cannot write to the store: {cause}. Free space or fix permissions, then try again"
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
