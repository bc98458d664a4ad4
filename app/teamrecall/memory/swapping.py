"""Replaces a file while holding on to the one that it displaces.

Editors take no lock, so a person can write between our last look at a file and our rename, or even after it through
a file that is already open. Either way their text is in the displaced file.
"""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path
from typing import BinaryIO

_AT_WORKING_DIRECTORY, _RENAME_EXCHANGE = -100, 2
_WAIT_FOR_WRITERS = 0.5  # seconds


def swap(draft: Path, file: Path) -> bytes:
    """Puts the draft in the file's place, and returns the file's last content."""
    if _exchange(draft, file):
        with draft.open("rb") as displaced:
            return _once_written(displaced)
    if os.name != "posix":  # an open file cannot be replaced there, so nobody has this one open
        content = file.read_bytes()
        draft.replace(file)
        return content
    with file.open("rb") as displaced:
        draft.replace(file)
        return _once_written(displaced)


def _exchange(one: Path, other: Path) -> bool:
    """In one step, on Linux. False where the system or the file system cannot."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    here = _AT_WORKING_DIRECTORY
    return bool(renameat2 and renameat2(here, os.fsencode(one), here, os.fsencode(other), _RENAME_EXCHANGE) == 0)


def _once_written(displaced: BinaryIO) -> bytes:
    deadline = time.monotonic() + _WAIT_FOR_WRITERS
    while _has_writer(displaced) and time.monotonic() < deadline:
        time.sleep(0.002)
    return displaced.read()


def _has_writer(file: BinaryIO) -> bool:
    """Linux refuses a read lease on a file that somebody has open for writing."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # an open during the lease signals us; this one is harmless
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
