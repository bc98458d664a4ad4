"""Which replica does what only one may: whichever holds the advisory lock for that duty."""

import threading

from sqlalchemy import Connection

from teamrecall.errors import Unavailable
from teamrecall.postgres import Postgres


class Leadership:
    """A duty passes on when its holder's connection ends, or is not used for a while. So ask often."""

    def __init__(self, database: Postgres) -> None:
        self._database = database
        self._connection: Connection | None = None
        self._lock = threading.RLock()
        self._terms: dict[str, object] = {}

    def term(self, duty: str = "leader") -> object | None:
        """None while another has the duty. The same value for as long as nobody else can have had it."""
        with self._lock:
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
        with self._lock:
            if self._connection and self._terms.pop(duty, None):
                try:
                    self._database.unlock(self._connection, duty)
                except Unavailable:
                    self.resign()

    def resign(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.invalidate()
                self._connection.close()
            self._connection = None
            self._terms.clear()
