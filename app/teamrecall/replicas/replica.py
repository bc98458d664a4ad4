"""Keeps a running replica in step with the others."""

from dataclasses import dataclass

from teamrecall.errors import Unavailable
from teamrecall.index.index import Index
from teamrecall.index.updater import IndexUpdater
from teamrecall.jobs import Job
from teamrecall.replicas.leader import Leadership
from teamrecall.replicas.store import ReplicatedStore
from teamrecall.replicas.vectors import DatabaseVectors
from teamrecall.workers import Workers
from teamrecall_shared.messages import Message

_FOLLOW_SECONDS, _LEAD_SECONDS = 0.5, 1
_DAY = 86400


@dataclass
class Replica:
    store: ReplicatedStore
    index: Index
    updater: IndexUpdater
    vectors: DatabaseVectors
    leadership: Leadership
    workers: Workers

    def catch_up(self) -> None:
        """Before each answer, so that what any replica has acknowledged is in it."""
        if not self.updater.words_ready:
            raise Unavailable(
                Message(
                    "replica_not_ready",
                    "this replica is still filling its cache ({progress}); try again shortly",
                    progress=self.updater.progress,
                )
            )
        self.store.catch_up()
        self.updater.take_latest_vectors()

    def require_ready(self) -> None:
        self.catch_up()
        if self.updater.awaits_stored_vectors:
            raise Unavailable("this replica is still loading its model and the stored vectors; try again shortly")

    def term(self) -> object | None:
        return self.leadership.term() if self.workers.leads() else None

    def leads(self) -> bool:
        return self.term() is not None

    def jobs(self) -> list[Job]:
        return [
            Job("leading", self._stay_in_touch, finish=self.leadership.resign),
            Job("replicating", self._follow, retry_seconds=(0.2, 2)),
            Job("unused vectors", self._remove_unused_vectors, only_if=self.leads, wait_on_stop=False),
        ]

    def _stay_in_touch(self) -> float:
        self.term()
        return _LEAD_SECONDS

    def _follow(self) -> float:
        """So that a request finds little to catch up with."""
        if self.updater.words_ready:
            self.store.keep_turn()
            self.store.catch_up()
        return _FOLLOW_SECONDS

    def _remove_unused_vectors(self) -> float:
        if self.updater.meaning != "ready":
            return _LEAD_SECONDS
        self.vectors.remove_unused(self.index)
        return _DAY
