"""Runs a few recalls at once, in order of arrival. Dozens at once would only fight over the interpreter's lock."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from teamrecall.errors import Unavailable
from teamrecall_shared.messages import Message

T = TypeVar("T")
AT_ONCE = 3  # one in Python, one in the embedder, and one in the reranker
MOST_WAITING, MOST_WAITING_DEEP = 256, 32


class Scheduler:
    def __init__(self, cores: int) -> None:
        self._quick = ThreadPoolExecutor(AT_ONCE if cores > 1 else 1, "recall")  # on one core, nothing overlaps
        self._slow = ThreadPoolExecutor(1, "deep-recall")
        self._open: set[Future[Any]] = set()  # waiting or running
        self._deep: set[Future[Any]] = set()  # those of them that are slow
        self._reranking = threading.Lock()

    def take(self, work: Callable[[], T], *, slow: bool) -> Future[T]:
        """Slow work has a line of its own, so that nothing quick waits behind it."""
        waiting = self._deep if slow else self._open
        if len(waiting) >= (MOST_WAITING_DEEP if slow else MOST_WAITING):
            raise Unavailable(Message("too_many_recalls_waiting", "too many recalls are waiting; try again"))
        future = (self._slow if slow else self._quick).submit(work)
        if slow:
            self._deep.add(future)
            future.add_done_callback(self._deep.discard)
        self._open.add(future)
        future.add_done_callback(self._open.discard)
        return future

    @contextmanager
    def reranking(self, *, insist: bool) -> Iterator[bool]:
        """Whether the reranker may run. Unless one insists, it may not while it is busy or any recall is waiting."""
        granted = (insist or len(self._open) <= AT_ONCE) and self._reranking.acquire(blocking=insist)
        try:
            yield granted
        finally:
            if granted:
                self._reranking.release()
