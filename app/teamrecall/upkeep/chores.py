"""What the server does every hour: erase what has expired, and ask the team's questions again."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from teamrecall.index.readiness import Readiness
from teamrecall.metrics.ledger import sum_days_anew
from teamrecall.reading.versions import KEPT_FOR
from teamrecall.review.questions import Questions
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.runtime.jobs import Job
from teamrecall.state import dismissals, meta, recalls, receipts, sign_ins, versions

_HOUR = 3600
_RECEIPTS_KEPT = timedelta(days=180)
_DISMISSALS_KEPT = timedelta(days=90)
_WHILE_INDEXING = 30  # seconds until the next look


@dataclass
class Chores:
    state: Database
    questions: Questions
    readiness: Readiness
    clock: Clock
    query_days: int

    def job(self, only_if: Callable[[], bool] | None) -> Job:
        return Job("chores", self.run, retry_seconds=(10, 600), wait_on_stop=False, only_if=only_if)

    def run(self) -> float:
        with self.state.write() as connection:
            if not self.query_days:
                recalls.erase_queries(connection)
            recalls.erase_text_before(connection, (self.clock.now() - timedelta(max(self.query_days, 1))).timestamp())
            receipts.remove_before(connection, (self.clock.now() - _RECEIPTS_KEPT).timestamp())
            dismissals.remove_before(connection, (self.clock.now() - _DISMISSALS_KEPT).timestamp())
            versions.remove_before(connection, (self.clock.now() - KEPT_FOR).timestamp())
            sign_ins.end_expired(connection, self.clock.now().timestamp())
            if meta.get(connection, "zone") != str(self.clock.zone):
                sum_days_anew(connection, self.clock)
                meta.put(connection, "zone", str(self.clock.zone))
        if not self.readiness.is_settled:
            return _WHILE_INDEXING
        self.questions.ask_again()
        return _HOUR
