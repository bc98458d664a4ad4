"""Saves that wait for the server. Sending one twice is harmless: the server reports a duplicate."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

from teamrecall_client import home
from teamrecall_client.api import Client
from teamrecall_client.errors import ClientError, Refused, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def folder() -> Path:
    return home.home() / "queue"


def add(client: Client, fields: dict[str, Any]) -> None:
    entry = json.dumps({"url": client.url, "save": fields}, ensure_ascii=False, indent=1)
    home.write_privately(folder() / f"{time.time_ns()}-{os.getpid()}.json", entry)


def waiting() -> list[Path]:
    return sorted(folder().glob("[0-9]*.json"))


def refused() -> list[Path]:
    return sorted(folder().glob("refused-*.json"))


def send(client: Client) -> int:
    """Sends, in order, those that were meant for this server. Returns how many went."""
    if not waiting():
        return 0
    sent = 0
    with home.alone(folder() / "sending") as is_alone:
        for file in waiting() if is_alone else []:
            try:
                entry = home.read_object(file)
            except ClientError:
                file.rename(file.with_name(f"refused-{file.name}"))
                continue
            if entry.get("url") != client.url:
                continue
            try:
                client.call("POST", "/save", **entry["save"])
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
