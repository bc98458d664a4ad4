"""How far the index is: whether search by words works yet, and search by meaning."""

import logging
import time
from typing import Literal

from teamrecall.index.index import Index
from teamrecall.language.models.interfaces import Embedder
from teamrecall.language.models.loading import Models

log = logging.getLogger(__name__)
Meaning = Literal["ready", "catching_up", "unavailable"]
_SECONDS_BETWEEN_REPORTS = 5


class Readiness:
    """`FileFollower` and `VectorFiller` keep it true."""

    def __init__(self, index: Index, models: Models) -> None:
        self.words_ready = False
        self.lacks_vectors = True
        self.progress = "the files are being listed"
        self._reported_at = time.monotonic()
        self._index = index
        self._models = models

    @property
    def embedder(self) -> Embedder | None:
        """The model, once the index's vectors are its own."""
        embedder = self._models.embedder
        return embedder if embedder and embedder.signature == self._index.model else None

    @property
    def meaning(self) -> Meaning:
        if self._models.problem:
            return "unavailable"
        return "catching_up" if self.lacks_vectors or not (self.words_ready and self.embedder) else "ready"

    @property
    def is_settled(self) -> bool:
        """Whether recall is as good as it will get."""
        return self.words_ready and not self._models.loading and self.meaning != "catching_up"

    @property
    def is_report_due(self) -> bool:
        return time.monotonic() - self._reported_at > _SECONDS_BETWEEN_REPORTS

    def report(self, progress: str) -> None:
        """Only work that takes a while gets into the log."""
        self.progress = progress
        if self.is_report_due:
            self.put_off_report()
            log.info("indexing: %s", progress)

    def put_off_report(self) -> None:
        self._reported_at = time.monotonic()
