"""Follows the store's files while a server runs, and indexes the words of those that change."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import watchfiles

from teamrecall.errors import Unavailable
from teamrecall.index import sync
from teamrecall.index.filler import VectorFiller
from teamrecall.index.index import Index
from teamrecall.index.readiness import Readiness
from teamrecall.memory.store import is_ignored
from teamrecall.runtime.jobs import Job, leave_if_set

log = logging.getLogger(__name__)
_RESCAN_WATCHED, _RESCAN_UNWATCHED = 60, 2  # seconds between scans, at least
_LONGEST_RESCAN_PAUSE = 600
_SECONDS_BETWEEN_SNAPSHOT_CHECKS = 2


class FileFollower:
    def __init__(self, index: Index, root: Path, readiness: Readiness, filler: VectorFiller) -> None:
        self._index = index
        self._root = root
        self._readiness = readiness
        self._filler = filler
        self._stopping = threading.Event()
        self._edits: Iterator[set[str]] | None = None
        self._can_watch = True
        self._rescan_at = 0.0

    def jobs(self, only_if: Callable[[], bool] | None) -> list[Job]:
        self._edits = None
        return [
            Job("indexing", self._follow_files, stopping=self._stopping, retry_seconds=(0.2, 5), only_if=only_if),
            Job("snapshot", self._snapshot, retry_seconds=(60, 3600), only_if=only_if),
        ]

    def index_now(self, paths: Sequence[str]) -> None:
        """What another replica wrote."""
        sync.sync(self._index, paths)
        self._filler.look_for_work()

    def _snapshot(self) -> float:
        if self._readiness.is_settled:
            self._index.snapshot_if_due()
        return _SECONDS_BETWEEN_SNAPSHOT_CHECKS

    def _follow_files(self) -> float:
        edited = self._next_edits()
        try:
            if self._index.heal():
                self._readiness.words_ready = False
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
            self._readiness.words_ready = True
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
            if self._readiness.words_ready or self._index.needs_common_terms:
                for _ in self._index.read_common_terms():
                    leave_if_set(self._stopping)
        finally:
            # On a full disk, what is indexed still answers.
            self._readiness.words_ready = not self._index.database.damaged
            self._filler.wake()
        shortest = _RESCAN_WATCHED if self._can_watch else _RESCAN_UNWATCHED
        by_cost = min(_LONGEST_RESCAN_PAUSE, (time.monotonic() - began) * shortest * 5)
        self._rescan_at = time.monotonic() + max(shortest, by_cost)

    def _sync(self, paths: set[str]) -> None:
        def between_batches(done: int, of: int) -> None:
            self._readiness.report(f"words of {done:,} of {of:,} files are indexed")
            self._index.warm_up()
            leave_if_set(self._stopping)

        leave_if_set(self._stopping)
        sync.sync(self._index, paths, between_batches)
        self._index.warm_up()
        self._filler.look_for_work()
