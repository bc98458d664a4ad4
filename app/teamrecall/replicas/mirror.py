"""A replica's copy of the documents. It is checked against the database at each start, so nothing here is flushed."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from teamrecall.errors import Invalid, Unavailable
from teamrecall.memory.disk import disk_faults, local_folder
from teamrecall.state.documents import version_of

_LOCK_SECONDS = 30
_LONGEST_NAME, _LONGEST_PATH = 255, 2000  # bytes; what a file system, and an index of PostgreSQL, can hold
_BEHIND = "this replica is catching up with the database; try again"


def require_storable(path: str) -> None:
    if path.encode(errors="replace").decode() != path:
        raise Invalid(f"the name of the file {path.encode(errors='replace').decode()} is not UTF-8; rename it")
    if len(path.encode()) > _LONGEST_PATH or max(map(len, path.encode().split(b"/"))) > _LONGEST_NAME:
        raise Invalid(f"the name of the file {path[:100]} is over {_LONGEST_NAME} bytes, or too deep; rename it")
    if {"", ".", ".."} & set(path.split("/")):
        raise Invalid(f"{path} is not a path inside the store; remove that document")


class Mirror:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._own = local_folder(root)
        self._threads = threading.RLock()
        self._processes = FileLock(self._own / "mirror.lock")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Whoever changes the copy holds this from reading the database on, so that no older text follows a newer."""
        if not self._threads.acquire(timeout=_LOCK_SECONDS):
            raise Unavailable(_BEHIND)
        try:
            with self._processes.acquire(_LOCK_SECONDS, poll_interval=0.002):
                yield
        except Timeout:
            raise Unavailable(_BEHIND) from None
        finally:
            self._threads.release()

    def content(self, path: str) -> bytes | None:
        try:
            return (self.root / path).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def differing(self, versions: Iterable[tuple[str, str | None]]) -> list[str]:
        return [path for path, version in versions if version_of(self.content(path)) != version]

    def put(self, path: str, content: bytes | None, modified: float) -> None:
        require_storable(path)
        file = self.root / path
        with disk_faults():
            if content is None:
                file.unlink(missing_ok=True)
                with suppress(OSError):  # an empty folder would pass for a notebook, or keep a file from its name
                    os.removedirs(file.parent)
                return
            draft = self._own / "mirror.draft"
            draft.write_bytes(content)
            os.utime(draft, (modified, modified))
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(file)
