"""Fills in the vectors of a running server's index: a save's at once, and the rest in the background."""

import logging
import threading
import time
from collections.abc import Sequence

from teamrecall.errors import ModelUnavailable, Unavailable
from teamrecall.index import embedding
from teamrecall.index.index import Index
from teamrecall.index.readiness import Readiness
from teamrecall.language.models.interfaces import Embedder
from teamrecall.language.models.loading import Models
from teamrecall.runtime.jobs import Job, leave_if_set
from teamrecall.runtime.leader import Leader

log = logging.getLogger(__name__)
_WAITING_SECONDS = 0.25  # between looks at what another worker or replica is doing
_WAIT_FOR_THE_SAVER = 1  # seconds; the replica that took a save is embedding it
_IDLE_SECONDS = 2  # between looks for chunks that another process has added


def _duty(embedder: Embedder) -> str:
    """One replica embeds what is missing, for all that need vectors of this kind."""
    return f"embedding {embedding.kind_of(embedder)}"


class VectorFiller:
    def __init__(
        self, index: Index, models: Models, readiness: Readiness, leader: Leader, shared: embedding.SharedVectors | None
    ) -> None:
        self._index = index
        self._models = models
        self._readiness = readiness
        self._leader = leader
        self._shared = shared
        self._has_taken_shared = False
        self._behind_since: float | None = None
        self._work_waiting = threading.Event()
        self._stopping = threading.Event()
        self._adopted_in: object = None  # the database whose vectors were checked against the model

    def job(self) -> Job:
        return Job("embedding", self._fill, wake=self._work_waiting, stopping=self._stopping, retry_seconds=(0.2, 5))

    @property
    def awaits_stored_vectors(self) -> bool:
        return bool(self._shared) and self._readiness.meaning == "catching_up" and not self._has_taken_shared

    def wake(self) -> None:
        self._work_waiting.set()

    def look_for_work(self) -> None:
        if self._is_any_pending():
            self._readiness.lacks_vectors = True
            self.wake()

    def embed_now(self, paths: Sequence[str]) -> None:
        """So that the next recall finds these by meaning. The rest of a long text is left to the background."""
        try:
            if embedder := self._readiness.embedder:
                for path in paths:
                    embedding.embed_pending(self._index, embedder, path, shared=self._shared)
            self.look_for_work()
        except Unavailable as error:
            log.error("a change is on disk but not yet embedded: %s", error)

    def take_latest_vectors(self) -> None:
        """Those that other replicas made for their saves."""
        if self._shared and self._readiness.lacks_vectors and (embedder := self._readiness.embedder):
            next(embedding.take_shared(self._index, embedder.signature, self._shared), None)
            self._readiness.lacks_vectors = self._is_any_pending()

    def _is_any_pending(self) -> bool:
        return bool(embedding.pending(self._index, most=1))

    def _fill(self) -> float:
        embedder, readiness = self._models.embedder, self._readiness
        if not embedder:
            return _IDLE_SECONDS
        self._adopt(embedder)
        readiness.lacks_vectors = self._is_any_pending()
        if not readiness.words_ready:  # words come first: they take far less time, and make every memory findable
            return _WAITING_SECONDS if readiness.lacks_vectors else _IDLE_SECONDS
        if not readiness.lacks_vectors:
            # Another replica may lack what this one has only in its cache, as after a restore.
            self._leader.give_up(_duty(embedder))
            self._has_taken_shared, self._behind_since = True, None
        elif self._embed_some(embedder):
            if readiness.is_report_due:  # counting them is not free
                readiness.report(f"{embedding.pending(self._index):,} chunks wait for their vectors")
            return 0
        readiness.put_off_report()
        return _WAITING_SECONDS if readiness.lacks_vectors else _IDLE_SECONDS

    def _adopt(self, embedder: Embedder) -> None:
        if self._adopted_in is not self._index.database:
            embedding.adopt(self._index, embedder)
            if self._index.needs_common_terms:
                for _ in self._index.read_common_terms():  # on a restart, beside the first scan
                    leave_if_set(self._stopping)
            self._adopted_in = self._index.database
        self._index.warm_up()
        if not self._readiness.embedder:
            self._models.problem = "another process changed the index's model; restart the server"
            raise ModelUnavailable(self._models.problem)
        self._models.problem = ""

    def _embed_some(self, embedder: Embedder) -> bool:
        """False where there is nothing to do but wait for another worker or replica."""
        shared, is_ours = self._shared, self._leader.leads_workers()
        if shared and is_ours:
            self._behind_since = self._behind_since or time.monotonic()
            is_overdue = time.monotonic() - self._behind_since > _WAIT_FOR_THE_SAVER
            is_ours = is_overdue and self._leader.leads(_duty(embedder))
        if shared and not (is_ours and self._has_taken_shared):
            for _ in embedding.take_shared(self._index, embedder.signature, shared):
                leave_if_set(self._stopping)
            self._has_taken_shared = True
        return is_ours and bool(embedding.embed_pending(self._index, embedder, shared=shared))
