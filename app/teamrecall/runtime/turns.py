"""Lets busy threads take turns, instead of fighting over the interpreter's lock.

SQLite and NumPy give that lock up hundreds of times in a recall. With other threads waiting, each time is a switch
to another core, which costs more than the call. So one thread works on while the others sleep, and steps aside for a
model, which needs no interpreter. A turn protects no data, so nobody waits long for one, or for one that is overdue.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_TURN = 0.05  # seconds
_turn = threading.Lock()
_taken_at = 0.0


class _Thread(threading.local):
    has_turn = False


_this = _Thread()


@contextmanager
def taking_turns() -> Iterator[None]:
    if _this.has_turn:
        yield
        return
    _take()
    try:
        yield
    finally:
        _give_up()


@contextmanager
def stepping_aside() -> Iterator[None]:
    had_turn = _this.has_turn
    _give_up()
    try:
        yield
    finally:
        if had_turn:
            _take()


def _take() -> None:
    global _taken_at
    is_overdue = time.monotonic() - _taken_at > _LONGEST_TURN
    _this.has_turn = _turn.acquire(timeout=0 if is_overdue else _LONGEST_TURN)
    if _this.has_turn:
        _taken_at = time.monotonic()


def _give_up() -> None:
    if _this.has_turn:
        _this.has_turn = False
        _turn.release()
