"""Keeps a running replica in step with the others."""

from dataclasses import dataclass

from teamrecall.errors import Unavailable
from teamrecall.index.filler import VectorFiller
from teamrecall.index.index import Index
from teamrecall.index.readiness import Readiness
from teamrecall.replicas.store import ReplicatedStore
from teamrecall.replicas.vectors import DatabaseVectors
from teamrecall.runtime.jobs import Job
from teamrecall.runtime.leader import Leader
from teamrecall_shared.messages import Message

_FOLLOW_SECONDS, _LEAD_SECONDS = 0.5, 1
_DAY = 86400


@dataclass
class Replica:
    store: ReplicatedStore
    index: Index
    readiness: Readiness
    filler: VectorFiller
    vectors: DatabaseVectors
    leader: Leader
    _has_checked_erasures: bool = False

    def catch_up(self) -> None:
        """Before each answer, so that what any replica has acknowledged is in it."""
        if not self.readiness.words_ready:
            raise Unavailable(
                Message(
                    "replica_not_ready",
                    "this replica is still filling its cache ({progress}); try again shortly",
                    progress=self.readiness.progress,
                )
            )
        self.store.catch_up()
        self.filler.take_latest_vectors()

    def require_ready(self) -> None:
        self.catch_up()
        if self.filler.awaits_stored_vectors:
            raise Unavailable("this replica is still loading its model and the stored vectors; try again shortly")

    def jobs(self) -> list[Job]:
        return [
            Job("leading", self._stay_in_touch, finish=self.leader.resign),
            Job("replicating", self._follow, retry_seconds=(0.2, 2)),
            Job("unused vectors", self._remove_unused_vectors, only_if=self.leader.once, wait_on_stop=False),
        ]

    def _stay_in_touch(self) -> float:
        self.leader.term()
        return _LEAD_SECONDS

    def _follow(self) -> float:
        """So that a request finds little to catch up with."""
        if self.readiness.words_ready:
            self.store.keep_turn()
            self.store.catch_up()
            if not self._has_checked_erasures:
                self.store.finish_missed_erasure()
                self._has_checked_erasures = True
        return _FOLLOW_SECONDS

    def _remove_unused_vectors(self) -> float:
        if self.readiness.meaning != "ready":
            return _LEAD_SECONDS
        self.vectors.remove_unused(self.index)
        return _DAY
