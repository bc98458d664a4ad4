"""Keeps a running server's index in step: follows edits on disk, and fills in vectors."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import watchfiles

from teamrecall.errors import ModelUnavailable, Unavailable
from teamrecall.index import embedding, sync
from teamrecall.index.index import Index
from teamrecall.jobs import Job, Stopped
from teamrecall.language.models.interfaces import Embedder
from teamrecall.language.models.loading import Models
from teamrecall.memory.store import is_ignored
from teamrecall.workers import Workers

log = logging.getLogger(__name__)
Meaning = Literal["ready", "catching_up", "unavailable"]

_RESCAN_WATCHED, _RESCAN_UNWATCHED = 60, 2  # seconds between scans, at least
_LONGEST_RESCAN_PAUSE = 600
_SECONDS_BETWEEN_REPORTS = 5
_WAITING_SECONDS = 0.25  # between looks at what another worker or replica is doing
_WAIT_FOR_THE_SAVER = 1  # seconds; the replica that took a save is embedding it
_IDLE_SECONDS = 2  # between looks for chunks that another process has added


class IndexUpdater:
    def __init__(
        self, index: Index, models: Models, root: Path, workers: Workers, shared: embedding.SharedVectors | None
    ) -> None:
        self.words_ready = False
        self.progress = "the files are being listed"
        self._reported_at = time.monotonic()
        self.work_waiting = threading.Event()
        self._index = index
        self._models = models
        self._root = root
        self._workers = workers
        self._shared = shared
        self._has_taken_shared = False
        self._behind_since: float | None = None
        self._stopping = threading.Event()
        self._is_behind = True
        self._adopted_in: object = None  # the database whose vectors were checked against the model
        self._edits: Iterator[set[str]] | None = None
        self._can_watch = True
        self._rescan_at = 0.0

    def jobs(self) -> list[Job]:
        self._edits = None
        retry, only_if = (0.2, 5), self._workers.leads if self._workers.are_several else None
        jobs = [
            Job("indexing", self._follow_files, stopping=self._stopping, retry_seconds=retry, only_if=only_if),
            Job("snapshot", self._snapshot, retry_seconds=(60, 3600), only_if=only_if),
            Job("embedding", self._fill_vectors, wake=self.work_waiting, retry_seconds=retry),
        ]
        return [*jobs, Job("following", self._follow_leader, retry_seconds=retry)] if only_if else jobs

    @property
    def embedder(self) -> Embedder | None:
        """The model, once the index's vectors are its own."""
        embedder = self._models.embedder
        return embedder if embedder and embedder.signature == self._index.model else None

    @property
    def meaning(self) -> Meaning:
        if self._models.problem:
            return "unavailable"
        return "catching_up" if self._is_behind or not (self.words_ready and self.embedder) else "ready"

    @property
    def is_settled(self) -> bool:
        """Whether recall is as good as it will get."""
        return self.words_ready and not self._models.loading and self.meaning != "catching_up"

    @property
    def awaits_stored_vectors(self) -> bool:
        return bool(self._shared) and self.meaning == "catching_up" and not self._has_taken_shared

    def index_now(self, paths: Sequence[str]) -> None:
        """What another replica wrote."""
        sync.sync(self._index, paths)
        self.look_for_work()

    def take_latest_vectors(self) -> None:
        """Those that other replicas made for their saves."""
        if self._shared and self._is_behind and (embedder := self.embedder):
            next(embedding.take_shared(self._index, embedder.signature, self._shared), None)
            self._is_behind = bool(embedding.pending(self._index, most=1))

    def embed_now(self, paths: Sequence[str]) -> None:
        """So that the next recall finds these by meaning. The rest of a long text is left to the background."""
        try:
            if embedder := self.embedder:
                for path in paths:
                    embedding.embed_pending(self._index, embedder, path, shared=self._shared)
            self.look_for_work()
        except Unavailable as error:
            log.error("a change is on disk but not yet embedded: %s", error)

    def look_for_work(self) -> None:
        if embedding.pending(self._index, most=1):
            self._is_behind = True
            self.work_waiting.set()

    def _fill_vectors(self) -> float:
        embedder = self._models.embedder
        if not embedder:
            return _IDLE_SECONDS
        if self._adopted_in is not self._index.database:
            embedding.adopt(self._index, embedder)
            if self._index.needs_common_terms:
                self._read_common_terms()  # on a restart, beside the first scan
            self._adopted_in = self._index.database
        self._index.warm_up()
        if not self.embedder:
            self._models.problem = "another process changed the index's model; restart the server"
            raise ModelUnavailable(self._models.problem)
        self._models.problem = ""
        self._is_behind = bool(embedding.pending(self._index, most=1))
        if self._shared and self.words_ready and not self._is_behind:
            self._has_taken_shared = True
            self._shared.leave_to_others(embedding.kind_of(embedder))
            self._behind_since = None
        # Words come first: they take a fraction of the time, and make every memory findable.
        if self._is_behind and self.words_ready and self._embed_some(embedder):
            if time.monotonic() - self._reported_at > _SECONDS_BETWEEN_REPORTS:  # counting them is not free
                self._report(f"{embedding.pending(self._index):,} chunks wait for their vectors")
            return 0
        self._reported_at = time.monotonic() if self.words_ready else self._reported_at
        return _WAITING_SECONDS if self._is_behind else _IDLE_SECONDS

    def _embed_some(self, embedder: Embedder) -> bool:
        """False where there is nothing to do but wait for another worker or replica."""
        shared, is_ours = self._shared, self._workers.leads()
        if shared and is_ours:
            self._behind_since = self._behind_since or time.monotonic()
            is_overdue = time.monotonic() - self._behind_since > _WAIT_FOR_THE_SAVER
            is_ours = is_overdue and shared.is_ours_to_fill(embedding.kind_of(embedder))
        if shared and not (is_ours and self._has_taken_shared):
            for _ in embedding.take_shared(self._index, embedder.signature, shared):
                self._leave_if_stopping()
            self._has_taken_shared = True
        return is_ours and bool(embedding.embed_pending(self._index, embedder, shared=shared))

    def _follow_leader(self) -> float:
        """The leading worker keeps the index. Each tells the others how far it is."""
        if not self._workers.leads():
            self._index.heal()
            self._index.database.retry_writing()
            self._index.warm_up()
            if not self.words_ready and self._workers.any_reached("scanned"):
                self.words_ready = True
                self.work_waiting.set()
        if self.words_ready:
            self._workers.tell("scanned")
        if self.words_ready and not self.awaits_stored_vectors:
            self._workers.tell("answering")
        if self.is_settled:
            self._workers.tell("settled")
        return _WAITING_SECONDS

    def _snapshot(self) -> float:
        if self.is_settled:
            self._index.snapshot_if_due()
        return _IDLE_SECONDS

    def _follow_files(self) -> float:
        edited = self._next_edits()
        try:
            if self._index.heal():
                self.words_ready = False
                self._rescan_at = 0
            self._index.database.retry_writing()
            if time.monotonic() > self._rescan_at:
                self._rescan()
            if edited:
                self._sync(edited)
        except Exception:
            self._rescan_at = 0  # so that the edits are not forgotten
            raise
        return 0 if self._can_watch else _RESCAN_UNWATCHED

    def _next_edits(self) -> set[str]:
        """Waits a moment for paths that changed."""
        if not self._can_watch:
            return set()
        if self._edits is None:
            self._require_store()
            self._edits = self._watch()
            self._rescan_at = 0  # the scan follows the watch's first round, so that no edit falls between them
        try:
            return next(self._edits)
        except StopIteration:
            self._edits = None
        except FileNotFoundError:
            self._edits = None  # the store is away
        except (OSError, RuntimeError) as error:
            log.warning("cannot watch the store (%s), so it is scanned instead", error)
            self._can_watch = False
        return set()

    def _require_store(self) -> None:
        """While the store is away, what is indexed still answers."""
        try:
            self._index.store.require_present()
        except Unavailable:
            self.words_ready = True
            raise

    def _watch(self) -> Iterator[set[str]]:
        """Ends when the folder is replaced, as by a new clone."""
        root = self._root
        watched = root.stat().st_ino
        for changes in watchfiles.watch(
            root, watch_filter=None, stop_event=self._stopping, rust_timeout=200, yield_on_timeout=True, debounce=1000
        ):
            if root.stat().st_ino != watched:
                return
            paths = {Path(file).relative_to(root).as_posix() for _, file in changes}
            yield {path for path in paths if not is_ignored(path)}

    def _rescan(self) -> None:
        """Catches what the watch misses, as on network disks. A store that is slow to scan is scanned less often."""
        began = time.monotonic()
        try:
            self._sync({""})
            if self.words_ready or self._index.needs_common_terms:
                self._read_common_terms()
        finally:
            self.words_ready = not self._index.database.damaged  # on a full disk, what is indexed still answers
            self.work_waiting.set()
        shortest = _RESCAN_WATCHED if self._can_watch else _RESCAN_UNWATCHED
        by_cost = min(_LONGEST_RESCAN_PAUSE, (time.monotonic() - began) * shortest * 5)
        self._rescan_at = time.monotonic() + max(shortest, by_cost)

    def _read_common_terms(self) -> None:
        for _ in self._index.read_common_terms():
            self._leave_if_stopping()

    def _report(self, progress: str) -> None:
        """Only work that takes a while gets into the log."""
        self.progress = progress
        if time.monotonic() - self._reported_at > _SECONDS_BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            log.info("indexing: %s", progress)

    def _leave_if_stopping(self) -> None:
        if self._stopping.is_set():
            raise Stopped

    def _sync(self, paths: set[str]) -> None:
        def between_batches(done: int, of: int) -> None:
            self._report(f"words of {done:,} of {of:,} files are indexed")
            self._index.warm_up()
            self._leave_if_stopping()

        self._leave_if_stopping()
        sync.sync(self._index, paths, between_batches)
        self._index.warm_up()
        self.look_for_work()
