"""A process's place among the workers of one server. One of them leads, and runs what must run once."""

import shutil
import threading
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout


def _folder(data_dir: Path) -> Path:
    return data_dir / "workers"


def forget_earlier_run(data_dir: Path) -> None:
    shutil.rmtree(_folder(data_dir), ignore_errors=True)
    _folder(data_dir).mkdir()


class Workers:
    def __init__(self, data_dir: Path | None = None) -> None:
        """Without a folder, this process is the only one."""
        self.are_several = data_dir is not None
        self._scanned = data_dir and _folder(data_dir) / "scanned"
        self._lead = data_dir and FileLock(_folder(data_dir) / "leader.lock", thread_local=False)
        self._asking = threading.Lock()

    def leads(self) -> bool:
        """The first to ask does, for as long as it lives."""
        if not self._lead:
            return True
        with self._asking, suppress(Timeout):
            if not self._lead.is_locked:
                self._lead.acquire(blocking=False)
        return self._lead.is_locked

    @property
    def store_is_scanned(self) -> bool:
        return bool(self._scanned and self._scanned.exists())

    def tell_scanned(self) -> None:
        if self._scanned:
            self._scanned.touch()
