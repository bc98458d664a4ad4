"""The one kind of background job. `main.background_jobs` lists them all.

A job repeats one step on a thread of its own. When a step raises, the job logs the cause, waits (twice as long after
each further failure), and tries again. Until a step succeeds, the failure shows in /healthz and in `doctor`.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from teamrecall.errors import TeamrecallError

log = logging.getLogger(__name__)
_STOP_SECONDS = 15
_STANDBY_SECONDS = 1

Step = Callable[[], float]  # returns the seconds until the next step
Report = Callable[[str, str], None]  # a job's name, and its problem; empty once it works again


class Stopped(Exception):
    """Leaves a long step early, because the server is stopping."""


def leave_if_set(stopping: threading.Event) -> None:
    if stopping.is_set():
        raise Stopped


class Job:
    def __init__(
        self,
        name: str,
        step: Step,
        *,
        wake: threading.Event | None = None,
        stopping: threading.Event | None = None,
        retry_seconds: tuple[float, float] = (1, 30),
        finish: Callable[[], object] | None = None,
        wait_on_stop: bool = True,
        only_if: Callable[[], bool] | None = None,
    ) -> None:
        """
        wake: setting it ends the wait between steps.
        stopping: is set at shutdown, for a long step to look at.
        retry_seconds: the first and the longest wait after a failure.
        finish: runs once at shutdown.
        wait_on_stop: whether shutdown waits for a running step.
        only_if: for a job that one of several processes runs, whether this one is to. It is asked before each step.
        """
        self.name = name
        self.problem = ""
        self.only_if = only_if
        self._step = step
        self._wake = wake or threading.Event()
        self._retry_seconds = retry_seconds
        self._finish = finish
        self._wait_on_stop = wait_on_stop
        self._stop = stopping or threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, report: Report) -> None:
        self._stop.clear()
        self._thread = threading.Thread(target=self._repeat, args=(report,), name=self.name, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._wake.set()
        if self._thread and self._wait_on_stop:
            self._thread.join(_STOP_SECONDS)
        if self._finish and self._is_ours():
            try:
                self._finish()
            except Exception as error:
                self._failed(error)

    def _is_ours(self) -> bool:
        return not self.only_if or self.only_if()

    def _repeat(self, report: Report) -> None:
        first_retry, longest_retry = self._retry_seconds
        retry = first_retry
        reported = None if self.only_if else ""  # None: what is on record may be from another process
        while not self._stop.is_set():
            if not self._is_ours():
                self.problem, reported = "", None
                self._stop.wait(_STANDBY_SECONDS)
                continue
            self._wake.clear()
            try:
                pause = self._step()
                self.problem = ""
            except Stopped:
                return
            except Exception as error:
                self._failed(error)
            if reported != self.problem:
                with suppress(TeamrecallError):  # such as a full disk; it is reported after a later step
                    report(self.name, self.problem)
                    reported = self.problem
            if self.problem:
                self._stop.wait(retry)
                retry = min(retry * 2, longest_retry)
            else:
                retry = first_retry
                if not self._stop.is_set():
                    self._wake.wait(pause)

    def _failed(self, error: Exception) -> None:
        """Logs each cause once. An unexpected error's message is left out, because it may quote a memory."""
        is_expected = isinstance(error, TeamrecallError | OSError)
        problem = str(error) if is_expected else f"{type(error).__name__}; the server's log has the details"
        if problem != self.problem:
            log.error("the background job `%s` failed: %s", self.name, problem, exc_info=None if is_expected else error)
        self.problem = problem
