"""One of a server's several workers. The leading one keeps the index, and each tells the others how far it is."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from teamrecall.index.filler import VectorFiller
from teamrecall.index.index import Index
from teamrecall.index.readiness import Readiness
from teamrecall.runtime.jobs import Job
from teamrecall.runtime.leader import Leader

Stage = Literal["scanned", "answering", "settled"]  # of starting up
_SECONDS_BETWEEN_LOOKS = 0.25


def _folder(data_dir: Path) -> Path:
    return data_dir / "workers"


def leader_lock(data_dir: Path) -> Path:
    return _folder(data_dir) / "leader.lock"


def forget_earlier_run(data_dir: Path) -> None:
    shutil.rmtree(_folder(data_dir), ignore_errors=True)
    _folder(data_dir).mkdir()


@dataclass
class Worker:
    data_dir: Path
    count: int  # of all the server's workers
    leader: Leader
    index: Index
    readiness: Readiness
    filler: VectorFiller
    _told: set[Stage] = field(default_factory=set)

    def job(self) -> Job:
        return Job("following", self._follow_leader, retry_seconds=(0.2, 5))

    def all_reached(self, stage: Stage) -> bool:
        """So that /healthz speaks for the whole server, whichever worker answers it."""
        return self._how_many_reached(stage) >= self.count

    def _how_many_reached(self, stage: Stage) -> int:
        return len(list(_folder(self.data_dir).glob(f"{stage}-*")))

    def _tell(self, stage: Stage) -> None:
        if stage not in self._told:
            (_folder(self.data_dir) / f"{stage}-{os.getpid()}").touch()
            self._told.add(stage)

    def _follow_leader(self) -> float:
        readiness = self.readiness
        if not self.leader.leads_workers():
            self.index.heal()
            self.index.database.retry_writing()
            self.index.warm_up()
            if not readiness.words_ready and self._how_many_reached("scanned"):
                readiness.words_ready = True
                self.filler.wake()
        if readiness.words_ready:
            self._tell("scanned")
        if readiness.words_ready and not self.filler.awaits_stored_vectors:
            self._tell("answering")
        if readiness.is_settled:
            self._tell("settled")
        return _SECONDS_BETWEEN_LOOKS
