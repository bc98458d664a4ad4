"""Saves that wait for the server. Each has an idempotency key, so sending one twice is harmless."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

from teamrecall_client import home
from teamrecall_client.api import Client, delivery_fields
from teamrecall_client.errors import ClientError, Refused, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_WAITING = 10_000


def folder() -> Path:
    return home.home() / "queue"


def add(client: Client, fields: dict[str, Any]) -> None:
    if len(waiting()) >= MOST_WAITING:
        raise ClientError(f"{MOST_WAITING:,} saves wait in {folder()} already; bring the server back, or delete some")
    entry = json.dumps({"url": client.url, "save": fields}, ensure_ascii=False, indent=1)
    home.write_privately(folder() / f"{time.time_ns()}-{os.getpid()}.json", entry)


def waiting() -> list[Path]:
    return sorted(folder().glob("[0-9]*.json"))


def refused() -> list[Path]:
    return sorted(folder().glob("refused-*.json"))


def holds_any_for(client: Client) -> bool:
    return any(entry.get("url") == client.url for _, entry in _entries())


def _entries() -> Iterator[tuple[Path, dict[str, Any]]]:
    """The oldest first, including those that are added meanwhile."""
    seen: set[Path] = set()
    while files := [file for file in waiting() if file not in seen]:
        seen.update(files)
        for file in files:
            try:
                yield file, home.read_object(file)
            except ClientError:
                file.rename(file.with_name(f"refused-{file.name}"))


def send(client: Client) -> int:
    """Sends, in order, those that were meant for this server. Returns how many went."""
    if not waiting():
        return 0
    sent = 0
    with home.alone(folder() / "sending") as is_alone:
        for file, entry in _entries() if is_alone else ():
            if entry.get("url") != client.url:
                continue
            try:
                client.save(**{**_delivery_of(file), **entry["save"]})
                sent += 1
            except Unreachable:
                break
            except Refused as refusal:
                if refusal.status == 401:
                    break
                kept = json.dumps({**entry, "refused": str(refusal)}, ensure_ascii=False, indent=1)
                home.write_privately(file.with_name(f"refused-{file.name}"), kept)
            file.unlink()
    return sent


def _delivery_of(file: Path) -> dict[str, str]:
    """For a save that the first release queued, without a key or time. Its file's name has both."""
    nanoseconds = file.stem.partition("-")[0]
    return delivery_fields(file.stem, int(nanoseconds) / 1e9 if nanoseconds.isdecimal() else None)


def save_or_add(fields: dict[str, Any]) -> dict[str, Any]:
    """The server's reply, or else one with the action `queued`."""
    client, fields = Client(), {**delivery_fields(), **fields}
    send(Client(timeout=10))
    try:
        if not fields.get("dry_run") and holds_any_for(client):
            raise Unreachable("earlier saves are still waiting, and go first")
        return dict(client.save(**fields))
    except Unreachable as error:
        if fields.get("dry_run"):
            raise
        add(client, fields)
        return {"action": "queued", "reason": str(error)}
