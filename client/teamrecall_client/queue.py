"""Saves that wait for the server. Each has an idempotency key, so sending one twice is harmless."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from teamrecall_client import home
from teamrecall_client.api import Client, delivery_fields
from teamrecall_client.errors import ClientError, Refused, Unreachable
from teamrecall_client.login_file import SignedOut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_WAITING = 10_000
_REST_SECONDS = 600  # for a save that fails although the server is up
_MOST_FAILURES = 3  # in one round


def folder() -> Path:
    return home.home() / "queue"


def add(client: Client, fields: dict[str, Any]) -> None:
    if len(waiting()) >= MOST_WAITING:
        raise ClientError(f"{MOST_WAITING:,} saves wait in {folder()} already; bring the server back, or delete some")
    _write(folder() / f"{time.time_ns()}-{os.getpid()}.json", {**client.addressed(), "save": fields})


def waiting() -> list[Path]:
    return sorted(file for file in folder().glob("[0-9]*.json") if file.is_file())


def refused() -> list[Path]:
    return sorted(folder().glob("refused-*.json"))


def holds_any_for(client: Client) -> bool:
    return any(client.may_send(entry) and "failed_at" not in entry for _, entry in _entries())


def _entries() -> Iterator[tuple[Path, dict[str, Any]]]:
    """The oldest first, including those that are added meanwhile. One that is no save is set aside."""
    seen: set[Path] = set()
    while files := [file for file in waiting() if file not in seen]:
        seen.update(files)
        for file in files:
            try:
                entry = home.read_object(file)
            except (ClientError, RecursionError):
                entry = {}
            if isinstance(entry.get("url"), str) and isinstance(entry.get("save"), dict):
                yield file, entry
            else:
                with suppress(OSError):  # another process has just sent it
                    file.rename(file.with_name(f"refused-{file.name}"))


def send(client: Client, *, at_once: bool = False) -> int:
    """Sends, in order, those that were meant for this server. Returns how many went.

    One that fails while the server is up steps out of the line, and is tried again after a rest or with `at_once`. The
    server then puts it in its place by its time.
    """
    if not waiting():
        return 0
    sent = failures = 0
    with home.alone(folder() / "sending") as is_alone:
        for file, entry in _entries() if is_alone else ():
            if not client.may_send(entry) or (_is_resting(entry) and not at_once):
                continue
            try:
                client.save(**{"body": None, **_delivery_of(file), **entry["save"], "dry_run": None})
            except Unreachable as error:
                if error.status == 429 or not client.is_up():
                    break
                _write(file, {**entry, "failed_at": time.time()})
                if (failures := failures + 1) >= _MOST_FAILURES:
                    break
            except (Refused, RecursionError) as refusal:
                if isinstance(refusal, Refused) and refusal.status == 401:
                    break
                _write(file.with_name(f"refused-{file.name}"), {**entry, "refused": str(refusal)})
                file.unlink()
            else:
                sent += 1
                file.unlink()
    return sent


def _is_resting(entry: dict[str, Any]) -> bool:
    failed_at = entry.get("failed_at")
    return isinstance(failed_at, float) and 0 <= time.time() - failed_at < _REST_SECONDS


def _write(file: Path, entry: dict[str, Any]) -> None:
    home.write_privately(file, json.dumps(entry, ensure_ascii=False, indent=1))


def _delivery_of(file: Path) -> dict[str, str]:
    """For a save that the first release queued, without a key or time. Its file's name has both."""
    nanoseconds = file.stem.partition("-")[0]
    return delivery_fields(file.stem, int(nanoseconds[:19]) / 1e9 if nanoseconds.isdecimal() else None)


def save_or_add(fields: dict[str, Any], is_wanted: Callable[[], bool] = lambda: True) -> dict[str, Any]:
    """The server's reply, or else one with the action `queued`."""
    client, fields = Client(), {**delivery_fields(), **fields}
    send(Client(timeout=10))
    if not is_wanted():
        raise ClientError("the save was cancelled")
    try:
        if not fields.get("dry_run") and holds_any_for(client):
            raise Unreachable("earlier saves are still waiting, and go first")
        return dict(client.save(**fields))
    except (Unreachable, SignedOut) as error:
        if fields.get("dry_run") or not is_wanted():
            raise
        add(client, fields)
        return {"action": "queued", "reason": str(error)}
