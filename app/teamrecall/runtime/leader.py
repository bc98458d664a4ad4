"""Which process does what must be done only once.

Among the workers of one server, the first to lock a file leads, for as long as it lives. Among replicas, each duty goes
to the leading worker that holds its advisory lock in PostgreSQL. A lone process leads in everything.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout
from sqlalchemy import Connection

from teamrecall.errors import Unavailable

if TYPE_CHECKING:
    from teamrecall.runtime.postgres import Postgres


class Leader:
    def __init__(self, lock_file: Path | None = None, database: "Postgres | None" = None) -> None:
        """`lock_file` is shared with the server's other workers, and `database` with the other replicas."""
        self._file_lock = FileLock(lock_file, thread_local=False) if lock_file else None
        self._database = database
        self._connection: Connection | None = None
        self._asking_workers = threading.Lock()
        self._asking_replicas = threading.RLock()
        self._terms: dict[str, object] = {}

    @property
    def once_per_server(self) -> Callable[[], bool] | None:
        """A Job's `only_if`, for work on this machine's index."""
        return self.leads_workers if self._file_lock else None

    @property
    def once(self) -> Callable[[], bool] | None:
        """A Job's `only_if`, for work on what all replicas share."""
        return self.leads if self._file_lock or self._database else None

    def leads_workers(self) -> bool:
        if not self._file_lock:
            return True
        with self._asking_workers, suppress(Timeout):
            if not self._file_lock.is_locked:
                self._file_lock.acquire(blocking=False)
        return self._file_lock.is_locked

    def leads(self, duty: str = "leader") -> bool:
        return self.term(duty) is not None

    def term(self, duty: str = "leader") -> object | None:
        """None while another has the duty. The same value for as long as nobody else can have had it.

        A replica's duties pass on when its connection ends, or is not used for a while. So ask often.
        """
        if not self.leads_workers():
            return None
        if not self._database:
            return self
        with self._asking_replicas:
            try:
                self._connection = self._connection or self._database.connect()
                if duty in self._terms:
                    self._database.keep_alive(self._connection)
                elif self._database.try_lock(self._connection, duty):
                    self._terms[duty] = object()
            except Unavailable:
                self.resign()
            return self._terms.get(duty)

    def give_up(self, duty: str) -> None:
        """To another replica."""
        with self._asking_replicas:
            if self._database and self._connection and self._terms.pop(duty, None):
                try:
                    self._database.unlock(self._connection, duty)
                except Unavailable:
                    self.resign()

    def resign(self) -> None:
        with self._asking_replicas:
            if self._connection:
                self._connection.invalidate()
                self._connection.close()
            self._connection = None
            self._terms.clear()
