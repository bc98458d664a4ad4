"""Writes events in the background, so that logging neither slows a request nor fails it."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import Connection

from teamrecall.errors import Unavailable
from teamrecall.language.models.loading import Models
from teamrecall.memory.model import new_id
from teamrecall.metrics.events import Event, Recalled, Saved, Used
from teamrecall.metrics.ledger import Entries
from teamrecall.metrics.recording import record_recall, record_save
from teamrecall.metrics.reuse import earlier_misses, offered_in, recall_of, record_use
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.runtime.jobs import Job
from teamrecall.runtime.turns import taking_turns
from teamrecall.state import meta, recalls

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_WRITES, _SECONDS_WHEN_SHARED = 0.5, 0.1
_WAIT_FOR_OTHERS, _WAIT_FOR_A_RECALL = 0.3, 2  # seconds
_MOST_WAITING = 10_000  # past this, the oldest are dropped


class EventLog:
    def __init__(
        self,
        state: Database,
        models: Models,
        clock: Clock,
        leads: Sequence[str],
        keep_queries: bool,
        *,
        is_shared: bool,
    ) -> None:
        """`is_shared` says that other workers or replicas answer requests too."""
        self._state = state
        self._models = models
        self._clock = clock
        self._leads = leads
        self._keep_queries = keep_queries
        self._is_shared = is_shared
        self._waiting: deque[Event] = deque(maxlen=_MOST_WAITING)
        self._batches: deque[Callable[[], None]] = deque()
        self._latest_batch = f"latest events of {new_id()}"  # in `meta`
        self._writing = threading.Lock()

    def job(self) -> Job:
        def step() -> float:
            self._state.retry_writing()
            self._write_waiting()
            return _SECONDS_WHEN_SHARED if self._is_shared else _SECONDS_BETWEEN_WRITES

        return Job("events", step, finish=self._finish)

    def add(self, event: Event) -> None:
        if isinstance(event, Used):
            self._wait_for_recall(event)
        self._waiting.append(event)

    def wait_for_others(self) -> None:
        """Until the other workers and replicas have written what they had answered."""
        if self._is_shared:
            time.sleep(_WAIT_FOR_OTHERS)

    def _wait_for_recall(self, use: Used) -> None:
        """It may still be in another worker's or replica's queue."""
        deadline = time.monotonic() + _WAIT_FOR_A_RECALL
        while self._is_shared and use.recall_id and time.monotonic() < deadline:
            with self._state.read() as connection:
                if recalls.find(connection, use.recall_id):
                    return
            time.sleep(_SECONDS_WHEN_SHARED / 5)

    def flush(self) -> None:
        """For a request that reads the figures. A fault leaves them a little behind, and does not fail it."""
        try:
            self._write_waiting()
        except Unavailable as error:
            log.error("the latest events are not recorded yet: %s", error)

    def offered_for(self, use: Used) -> list[str]:
        """The marks of the passages for which its recall offered the memory. None if it did not."""
        if not use.recall_id:
            return []
        if any(isinstance(event, Recalled) and event.id == use.recall_id for event in list(self._waiting)):
            self.flush()
        with self._writing, self._state.read() as connection:  # a batch on its way is written first
            recall = recall_of(connection, use)
        return offered_in(recall).get(use.memory.id, []) if recall else []

    def write_now(self, use: Used) -> None:
        """For feedback, whose refusal the caller should hear of."""
        self.flush()
        self._wait_for_recall(use)
        self._write_uses([use])

    def _write_waiting(self) -> None:
        """A use refers to its recall, so uses come last."""
        with self._writing:
            self._write_batches()  # those that met a fault
            events = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if others := [event for event in events if not isinstance(event, Used)]:
                self._batches.append(partial(self._write_recalls_and_saves, others, new_id()))
            if uses := [event for event in events if isinstance(event, Used)]:
                self._batches.append(partial(self._write_uses, uses, new_id()))
            self._write_batches()

    def _write_batches(self) -> None:
        while self._batches:
            write = self._batches.popleft()
            try:
                write()
            except Unavailable:
                self._batches.appendleft(write)
                raise

    def _is_new(self, connection: Connection, batch_id: str) -> bool:
        """Where a connection was cut just after a commit, the batch that is tried again is in already."""
        if not (self._is_shared and batch_id):
            return True
        if meta.get(connection, self._latest_batch) == batch_id:
            return False
        meta.put(connection, self._latest_batch, batch_id)
        return True

    def _finish(self) -> None:
        self._write_waiting()
        if self._is_shared:
            with self._state.write() as connection:
                meta.remove(connection, self._latest_batch)

    def _write_recalls_and_saves(self, events: list[Recalled | Saved], batch_id: str) -> None:
        entries = Entries()
        with taking_turns(), self._state.write() as connection:
            if not self._is_new(connection, batch_id):
                return
            for event in events:
                if isinstance(event, Recalled):
                    record_recall(connection, entries, event, self._keep_queries)
                else:
                    record_save(connection, entries, event)
            entries.write(connection, self._clock)

    def _write_uses(self, uses: list[Used], batch_id: str = "") -> None:
        with self._state.read() as connection:  # the embedder must not run inside a write transaction
            misses = [earlier_misses(connection, use, self._models) for use in uses]
        entries = Entries()
        with self._state.write() as connection:
            if not self._is_new(connection, batch_id):
                return
            for use, its_misses in zip(uses, misses, strict=True):
                record_use(connection, entries, use, its_misses, self._leads)
            entries.write(connection, self._clock)
