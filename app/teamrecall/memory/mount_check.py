"""Notices when the store's volume has gone away, and left nothing or a bare mount point."""

import os
from contextlib import suppress
from pathlib import Path

from teamrecall.errors import Unavailable
from teamrecall.memory.disk import LOCAL_FOLDER
from teamrecall.memory.store import MARKDOWN_SUFFIXES
from teamrecall_shared.files import write_durably


class StoreMissing(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "the store's folder is missing, or empty where it was not before; mount it again."
            f" To start over with an empty store, create a folder named {LOCAL_FOLDER} in it"
        )


class MountCheck:
    """Any folder with something in it is accepted, so a fresh clone works. Only a bare one must be the known one."""

    def __init__(self, root: Path, record: Path) -> None:
        self._root = root
        self._record = record
        self._known = os.fsdecode(record.read_bytes()) if record.exists() else ""

    @property
    def was_seen(self) -> bool:
        return self._known.startswith(f"{self._root}\n")

    def require(self) -> None:
        try:
            identity = f"{self._root}\n{self._root.stat().st_ino}\n{(self._root / LOCAL_FOLDER).is_dir()}"
            if identity == self._known:
                return
            is_bare = self._is_bare()
        except OSError:
            raise StoreMissing from None
        if is_bare and self.was_seen:
            raise StoreMissing
        if not is_bare:
            self._known = identity
            with suppress(OSError):  # on a full disk, this process still knows it
                write_durably(self._record, os.fsencode(identity))

    def _is_bare(self) -> bool:
        with os.scandir(self._root) as entries:
            return not any(
                entry.name != "lost+found" and (entry.is_dir() or entry.name.lower().endswith(MARKDOWN_SUFFIXES))
                for entry in entries
            )
