"""Progress on standard error: one line that is redrawn in a terminal, and a line now and then in a log."""

from __future__ import annotations

import sys
import time

from teamrecall_client.api import Client
from teamrecall_client.errors import ClientError

_BETWEEN_LINES, _BETWEEN_LOOKS, _STALLED = 5, 0.3, 300  # seconds
_last_line = [0.0]


def show(what: str, done: int, total: int) -> None:
    is_over = done >= total
    if sys.stderr.isatty():
        print(f"\r\x1b[K{what}: {done:,}/{total:,}", end="\n" if is_over else "", file=sys.stderr, flush=True)
    elif is_over or time.monotonic() - _last_line[0] > _BETWEEN_LINES:
        _last_line[0] = time.monotonic()
        print(f"{what}: {done:,}/{total:,}", file=sys.stderr, flush=True)


def state_of_meaning(client: Client, *, wait: bool) -> str:
    """A sentence on search by meaning. With `wait`, once it is ready or has stalled."""
    most, left, moved = 0, -1, time.monotonic()
    try:
        while (meaning := client.call("GET", "/healthz")["meaning"]) == "catching_up" or left:
            before, left = left, client.call("GET", "/sources")["unembedded"] if meaning != "unavailable" else 0
            most, moved = max(most, left), moved if left == before else time.monotonic()
            if left and (not wait or time.monotonic() - moved > _STALLED):
                return f"Search by words works now; search by meaning has {left:,} passages to go."
            if not left and (meaning != "catching_up" or not wait or time.monotonic() - moved > _STALLED):
                break
            if left:
                show("Indexing by meaning", most - left, most)
            time.sleep(_BETWEEN_LOOKS)
    except (ClientError, KeyboardInterrupt):
        return "Search by words works now; the server goes on indexing by meaning."
    if most:
        show("Indexing by meaning", most, most)
    return "The server searches by words only." if meaning == "unavailable" else "Search by meaning is ready."
