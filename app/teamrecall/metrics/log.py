"""Writes events in the background, so that logging neither slows a request nor fails it."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from sqlalchemy import Connection

from teamrecall.clock import Clock
from teamrecall.database import Database
from teamrecall.metrics.ledger import Entries

log = logging.getLogger(__name__)
Event = Callable[[Connection, Entries], None]
_SECONDS_BETWEEN_WRITES = 0.5
_MOST_WAITING = 50_000


class EventLog:
    def __init__(self, state: Database, clock: Clock) -> None:
        self.state = state
        self.clock = clock
        self._waiting: deque[Event] = deque(maxlen=_MOST_WAITING)
        self._flushing = threading.Lock()
        self._stop = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        self._stop.set()
        self.flush()

    def _run(self) -> None:
        while not self._stop.wait(_SECONDS_BETWEEN_WRITES):
            self.flush()

    def add(self, event: Event) -> None:
        self._waiting.append(event)

    def flush(self) -> None:
        """Returns once every event added so far is written, or was dropped for a fault that is logged."""
        with self._flushing:
            events = [self._waiting.popleft() for _ in range(len(self._waiting))]
            try:
                if events:
                    self._write(events)
            except Exception as error:
                log.error("%d events were not recorded: %s", len(events), error)

    def write_now(self, event: Event) -> None:
        """For an event whose refusal the caller should hear of."""
        self.flush()
        self._write([event])

    def _write(self, events: list[Event]) -> None:
        entries = Entries()
        with self.state.write() as connection:
            for event in events:
                event(connection, entries)
            entries.write(connection, self.clock)
