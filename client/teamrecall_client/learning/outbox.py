"""Proposals that were paid for, and wait for the server."""

from __future__ import annotations

import json
import time
import uuid
from pathlib import Path
from typing import Any

from teamrecall_client import home, locations
from teamrecall_client.api import Client
from teamrecall_client.errors import ClientError, Refused
from teamrecall_client.learning import spending

Json = dict[str, Any]
_UNKNOWN_ROUTE, _INVALID = 404, 422


def _folder() -> Path:
    return Path(locations.learning_folder(), "outbox")


def waiting() -> list[Path]:
    return sorted(_folder().glob("[0-9]*.json"))


def put(proposals: Json) -> None:
    entry = {**Client().addressed(), "fields": proposals}
    home.write_privately(_folder() / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.json", json.dumps(entry))


def send() -> tuple[list[Json], str | None]:
    """What became of each proposal, and why some still wait. They go only to the server that they were meant for."""
    client, taken, trouble = Client(), list[Json](), None
    for file in waiting():
        try:
            entry = home.read_object(file)
            if not client.may_send(entry):
                continue
            reply = client.call("POST", "/drafts", **entry["fields"])
            if not isinstance(reply, dict) or not isinstance(reply.get("items"), list):
                raise ClientError(f"{client.url} answered, but not as a teamrecall server")
        except Refused as refusal:
            trouble = "the server is too old for drafts" if refusal.status == _UNKNOWN_ROUTE else str(refusal)
            if refusal.status == _INVALID:
                file.replace(file.with_name(f"refused-{file.name}"))
            continue
        except ClientError as error:
            trouble = str(error)
            break
        file.unlink(missing_ok=True)
        for proposal, item in zip(entry["fields"]["memories"], reply["items"]):
            spending.note(**{item["outcome"]: 1})
            taken.append({**item, "title": proposal["title"] or proposal["body"]})
    if trouble:
        spending.note(failure=f"proposals wait on this machine: {trouble}")
    return taken, trouble
