"""What the server does every hour."""

import logging
import threading
from datetime import timedelta

from teamrecall.errors import TeamrecallError
from teamrecall.metrics.ledger import sum_days_anew
from teamrecall.recall.service import Recaller
from teamrecall.upkeep.questions import ask_again

log = logging.getLogger(__name__)


class Chores:
    def __init__(self, recaller: Recaller) -> None:
        self._recaller = recaller
        self._stop = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._repeat, daemon=True).start()

    def stop(self) -> None:
        self._stop.set()

    def _repeat(self) -> None:
        pause = 0
        while not self._stop.wait(pause):
            try:
                pause = 3600 if self.run() else 30
            except TeamrecallError as error:
                log.warning("the hourly chores failed: %s", error)
                pause = 600

    def run(self) -> bool:
        """False where the questions had to wait for the index."""
        recaller, days = self._recaller, self._recaller.settings.query_days
        clock = recaller.clock
        with recaller.events.state.write() as connection:
            erase = "UPDATE recalls SET query = NULL, is_gap = 0"
            if not days:
                connection.exec_driver_sql(f"{erase} WHERE topic IS NOT NULL AND query IS NOT NULL")
            too_old = (clock.now() - timedelta(max(days, 1))).timestamp()
            connection.exec_driver_sql(f"{erase}, topic = NULL WHERE topic IS NOT NULL AND at < ?", (too_old,))
            if connection.exec_driver_sql("SELECT value FROM meta WHERE name = 'zone'").scalar() != str(clock.zone):
                sum_days_anew(connection, clock)
                connection.exec_driver_sql("INSERT OR REPLACE INTO meta VALUES ('zone', ?)", (str(clock.zone),))
        if recaller.models.loading or not recaller.follower.words_ready or recaller.follower.meaning == "catching_up":
            return False
        ask_again(recaller)
        return True
