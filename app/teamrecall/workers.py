"""A process's place among the workers of one server. One of them leads, and runs what must run once."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

Stage = Literal["scanned", "answering", "settled"]  # of starting up


def _folder(data_dir: Path) -> Path:
    return data_dir / "workers"


def forget_earlier_run(data_dir: Path) -> None:
    shutil.rmtree(_folder(data_dir), ignore_errors=True)
    _folder(data_dir).mkdir()


class Workers:
    def __init__(self, data_dir: Path = Path(), count: int = 1) -> None:
        self.are_several = count > 1
        self._count = count
        self._folder = _folder(data_dir)
        self._lead = FileLock(self._folder / "leader.lock", thread_local=False)
        self._asking = threading.Lock()
        self._told: set[Stage] = set()

    def leads(self) -> bool:
        """The first to ask does, for as long as it lives."""
        if not self.are_several:
            return True
        with self._asking, suppress(Timeout):
            if not self._lead.is_locked:
                self._lead.acquire(blocking=False)
        return self._lead.is_locked

    def tell(self, stage: Stage) -> None:
        if stage not in self._told:
            (self._folder / f"{stage}-{os.getpid()}").touch()
            self._told.add(stage)

    def any_reached(self, stage: Stage) -> bool:
        return any(self._folder.glob(f"{stage}-*"))

    def all_reached(self, stage: Stage) -> bool:
        """So that /healthz speaks for the whole server, whichever worker answers it."""
        return not self.are_several or len(list(self._folder.glob(f"{stage}-*"))) >= self._count
