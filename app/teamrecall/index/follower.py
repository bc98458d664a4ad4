"""Keeps a running server's index in step: loads the models, follows edits on disk and fills in vectors."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import watchfiles

from teamrecall.config import Settings
from teamrecall.errors import ModelUnavailable
from teamrecall.index import embedding, sync
from teamrecall.index.index import Index
from teamrecall.language.interfaces import Embedder
from teamrecall.language.models import Models, load_embedder, load_reranker, stretch_of
from teamrecall.memory.store import is_ignored

log = logging.getLogger(__name__)
Meaning = Literal["ready", "catching_up", "unavailable"]


class _Stopped(Exception):
    pass


class Follower:
    def __init__(self, index: Index, models: Models, settings: Settings) -> None:
        self.words_ready = False
        self._index, self._models, self._settings = index, models, settings
        self._stop = threading.Event()
        self._wake = threading.Event()
        self._behind = True
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        self._stop.clear()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._follow, self._fill)]
        self._models.loading = self._models.embedder is None
        for thread in self._threads:
            thread.start()
        if self._models.loading:
            threading.Thread(target=self._load_models, daemon=True).start()

    def stop(self) -> None:
        self._stop.set()
        self._wake.set()
        for thread in self._threads:
            thread.join(15)

    @property
    def embedder(self) -> Embedder | None:
        """The model, once the index's vectors are its own."""
        embedder = self._models.embedder
        return embedder if embedder and embedder.signature == self._index.model else None

    @property
    def meaning(self) -> Meaning:
        if self._models.problem:
            return "unavailable"
        return "catching_up" if self._behind or not (self.words_ready and self.embedder) else "ready"

    def look_for_work(self) -> None:
        """Call after indexing words whose vectors are left to the background."""
        if embedding.pending(self._index, 1):
            self._behind = True
            self._wake.set()

    def _load_models(self) -> None:
        models, pause = self._models, 60
        while True:
            try:
                if not models.embedder:
                    embedder = load_embedder(self._settings)
                    models.stretch = stretch_of(embedder, self._settings.embedder)
                    models.embedder, models.problem = embedder, ""
                    self._wake.set()
                models.reranker = load_reranker(self._settings)
                return
            except Exception as error:  # whatever a model's libraries raise, words must keep working
                if not models.embedder:
                    models.problem = str(error)
                log.warning("working without %s: %s", "the reranker" if models.embedder else "meaning", error)
            finally:
                models.loading = False
            if self._stop.wait(pause):
                return
            pause = min(pause * 4, 3600)

    def _keep_trying(self, job: Callable[[], None]) -> None:
        while not self._stop.is_set():
            try:
                job()
            except _Stopped:
                return
            except Exception:
                log.exception("indexing failed, and will be tried again")
                self._stop.wait(0.2 if self._index.database.damaged else 5)

    def _fill(self) -> None:
        adopted = None

        def step() -> None:
            nonlocal adopted
            self._wake.clear()
            if embedder := self._models.embedder:
                if adopted is not self._index.database:
                    embedding.adopt(self._index, embedder)
                    self._read_common_terms()  # on a restart, beside the first scan
                    adopted = self._index.database
                self._index.warm_up()
                try:
                    if not self.embedder:
                        raise ModelUnavailable("another process changed the index's model; restart the server")
                    self._models.problem = ""
                    self._behind = bool(embedding.pending(self._index, 1))
                    # Words come first: they take a fraction of the time, and make every memory findable.
                    if self._behind and self.words_ready and embedding.embed_pending(self._index, embedder):
                        return
                except ModelUnavailable as error:
                    self._models.problem = str(error)
            self._wake.wait(2)

        self._keep_trying(step)

    def _follow(self) -> None:
        self._keep_trying(self._watch)

    def _watch(self) -> None:
        root = self._index.store.root
        rescan_at = 0.0
        try:
            watched = root.stat().st_ino
            # The first round comes once the watch is set, so that no edit falls between it and the scan.
            for changes in watchfiles.watch(
                root, watch_filter=None, stop_event=self._stop, rust_timeout=200, yield_on_timeout=True, debounce=1000
            ):
                if root.is_dir() and root.stat().st_ino != watched:
                    return  # the folder was replaced, as by a new clone; the caller starts over
                if self._heal() or time.monotonic() > rescan_at:
                    rescan_at = self._rescan(at_least=60)
                paths = {Path(file).relative_to(root).as_posix() for _, file in changes}
                if paths := {path for path in paths if not is_ignored(path)}:
                    self._sync(paths)
        except (OSError, RuntimeError) as error:
            log.warning("cannot watch the store (%s), so it is scanned instead", error)
            while not self._stop.wait(max(0.0, rescan_at - time.monotonic())):
                self._heal()
                rescan_at = self._rescan(at_least=2)

    def _heal(self) -> bool:
        if healed := self._index.heal():
            self.words_ready = False
        return healed

    def _rescan(self, at_least: float) -> float:
        """Catches what the watch misses, as on network disks. Returns when to do so again."""
        began = time.monotonic()
        try:
            self._sync({""})
            self._read_common_terms()
        finally:
            self.words_ready = not self._index.database.damaged  # on a full disk, what is indexed still answers
            self._wake.set()
        return time.monotonic() + max(at_least, min(600, (time.monotonic() - began) * at_least * 5))

    def _read_common_terms(self) -> None:
        for _ in self._index.read_common_terms():
            self._check_stop()

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise _Stopped

    def _sync(self, paths: set[str]) -> None:
        def step(_done: int, _of: int) -> None:
            self._index.warm_up()
            self._check_stop()

        sync.sync(self._index, paths, step)
        self._index.warm_up()
        self.look_for_work()
