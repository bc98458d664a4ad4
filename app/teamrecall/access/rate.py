"""Counts the requests of each token and sign-in in the database, so that one limit holds across workers and replicas.

A process takes several requests' worth at a time. So a token never gets more than its limit, and hardly less.
"""

import logging
import threading
from dataclasses import dataclass, field

from teamrecall.errors import RateLimited, Unavailable
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.state import usage
from teamrecall_shared.messages import Message

log = logging.getLogger(__name__)
_MINUTE = 60
_SHARES = 300  # into which a minute's limit is divided


@dataclass
class _Share:
    until: float = 0
    left: int = 0
    is_last: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class RateLimit:
    state: Database
    clock: Clock
    per_minute: int
    _shares: dict[usage.Holder, _Share] = field(default_factory=dict)

    def count(self, holder: usage.Holder) -> None:
        share, now = self._shares.setdefault(holder, _Share()), self.clock.now().timestamp()
        with share.lock:
            if now >= share.until or not (share.left or share.is_last):
                self._renew(share, holder, now)
            if not share.left:
                raise RateLimited(
                    Message(
                        "too_many_requests",
                        "this token made over {per_minute:,} requests in a minute; wait a minute",
                        per_minute=self.per_minute,
                    )
                )
            share.left -= 1

    def _renew(self, share: _Share, holder: usage.Holder, now: float) -> None:
        wanted = max(1, self.per_minute // _SHARES)
        try:
            with self.state.write() as connection:
                began, granted = usage.get(connection, holder)
                if abs(now - began) >= _MINUTE:
                    began, granted = now, 0
                wanted = max(0, min(wanted, self.per_minute - granted))
                usage.put(connection, holder, began, granted + wanted)
        except Unavailable as error:  # recalls are still answered on a full disk
            log.error("a token's requests are not counted: %s", error)
            began = now
        share.until, share.left, share.is_last = began + _MINUTE, wanted, not wanted
