"""What is wrong with the running server, for /healthz and `doctor`."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from teamrecall.errors import Unavailable
from teamrecall.index.index import Index
from teamrecall.index.readiness import Meaning, Readiness
from teamrecall.language.models.loading import Models
from teamrecall.memory.store import DocumentStore
from teamrecall.replicas.workers import Stage, Worker
from teamrecall.runtime.database import Database
from teamrecall.runtime.jobs import Job
from teamrecall.state import meta

if TYPE_CHECKING:  # it needs psycopg
    from teamrecall.replicas.replica import Replica

_JOB_PREFIX = "failing job: "
_LEAST_FREE = 1_000_000  # bytes
FULL_DISK = "the data folder's disk is full or cannot be written, so saves are refused; free some space"


def is_full(folder: Path) -> bool:
    return folder.exists() and shutil.disk_usage(folder).free < _LEAST_FREE


@dataclass
class Monitor:
    """Runs the background jobs. Their failures are also kept in state.db, because `doctor` is another process."""

    state: Database
    index: Index
    store: DocumentStore
    data_dir: Path
    models: Models
    readiness: Readiness
    worker: Worker | None
    replica: "Replica | None"
    jobs: Sequence[Job] = ()

    def start(self, jobs: Sequence[Job]) -> None:
        self.jobs = jobs
        with suppress(Unavailable):  # on a full disk, the server still starts and answers
            with self.state.read() as connection:
                earlier = meta.with_prefix(connection, _JOB_PREFIX)
            for name in earlier.keys() - self._run_once():
                self._record(name, "")
        for job in jobs:
            job.start(self._record)

    def stop(self) -> None:
        for job in reversed(self.jobs):
            job.stop()

    def health(self) -> tuple[Meaning, list[str]]:
        """The state of search by meaning, and the problems. Raises Unavailable where requests should go elsewhere."""
        if self.replica:
            self.replica.require_ready()
        problems = self.problems()
        if not (self.readiness.words_ready and self._all_reached("answering")):
            raise Unavailable(f"the store is still being indexed ({self.readiness.progress}); try again shortly")
        meaning = self.readiness.meaning
        if meaning == "ready" and (self.models.loading or not self._all_reached("settled")):
            meaning = "catching_up"
        return meaning, problems

    def _all_reached(self, stage: Stage) -> bool:
        return not self.worker or self.worker.all_reached(stage)

    def problems(self) -> list[str]:
        """For /healthz, which needs no token, so without causes: they may name a file or a remote.

        Raises Unavailable while the store is away.
        """
        self.store.require_present()
        failing = {job.name for job in self.jobs if job.problem}
        if run_once := self._run_once():
            with self.state.read() as connection:
                failing |= run_once & meta.with_prefix(connection, _JOB_PREFIX).keys()
        return self.disk_problems() + [
            f"the background job `{name}` is failing; `teamrecall-server doctor` names the cause"
            for name in sorted(failing)
        ]

    def _run_once(self) -> set[str]:
        """The jobs that another worker or replica may be running."""
        return {job.name for job in self.jobs if job.only_if}

    def disk_problems(self) -> list[str]:
        if self.state.cannot_write or self.index.database.cannot_write or is_full(self.data_dir):
            return [FULL_DISK]
        return []

    def _record(self, name: str, problem: str) -> None:
        with self.state.write() as connection:
            if problem:
                meta.put(connection, _JOB_PREFIX + name, problem)
            else:
                meta.remove(connection, _JOB_PREFIX + name)


def recorded_failures(state: Database) -> list[str]:
    """As the server last saw them."""
    with state.read() as connection:
        failing = meta.with_prefix(connection, _JOB_PREFIX)
    return [f"the background job `{name}` is failing: {problem}" for name, problem in failing.items()]
