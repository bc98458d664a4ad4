"""Counts each token's requests in the database, so that one limit holds across workers and replicas.

A process takes several requests' worth at a time. So a token never gets more than its limit, and hardly less.
"""

import logging
import threading
from dataclasses import dataclass, field

from teamrecall.clock import Clock
from teamrecall.database import Database
from teamrecall.errors import RateLimited, Unavailable
from teamrecall.state import tokens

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
    _shares: dict[int, _Share] = field(default_factory=dict)  # by token

    def count(self, token_id: int) -> None:
        share, now = self._shares.setdefault(token_id, _Share()), self.clock.now().timestamp()
        with share.lock:
            if now >= share.until or not (share.left or share.is_last):
                self._renew(share, token_id, now)
            if not share.left:
                raise RateLimited(f"this token made over {self.per_minute:,} requests in a minute; wait a minute")
            share.left -= 1

    def _renew(self, share: _Share, token_id: int, now: float) -> None:
        wanted = max(1, self.per_minute // _SHARES)
        try:
            with self.state.write() as connection:
                began, granted = tokens.usage(connection, token_id)
                if abs(now - began) >= _MINUTE:
                    began, granted = now, 0
                wanted = max(0, min(wanted, self.per_minute - granted))
                tokens.change(connection, token_id, minute_began=began, requests=granted + wanted)
        except Unavailable as error:  # recalls are still answered on a full disk
            log.error("a token's requests are not counted: %s", error)
            began = now
        share.until, share.left, share.is_last = began + _MINUTE, wanted, not wanted
