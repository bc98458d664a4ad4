"""The conversations that wait to be learned from. Hooks add to it, and a process in the background works it off."""

from __future__ import annotations

import json
import time
from pathlib import Path

from teamrecall_client import home, locations

_IDLE = 1800  # seconds after which a conversation that announced no end counts as over
_FIRST_PAUSE, _LONGEST_PAUSE = 900, 86400  # after a failure; it doubles each time


def _folder() -> Path:
    return Path(locations.learning_folder(), "backlog")


def add(transcript: str, *, is_due: bool) -> None:
    file = _folder() / f"{locations.file_name(transcript)}.json"
    if is_due or not file.exists():
        home.write_privately(file, json.dumps({"transcript": transcript, "is_due": is_due, "at": time.time()}))


def waiting() -> list[Path]:
    return sorted(_folder().glob("*.json"))


def due() -> list[tuple[Path, dict[str, object]]]:
    """A transcript that its program has deleted leaves the backlog."""
    found: list[tuple[Path, dict[str, object]]] = []
    for file in waiting():
        job = home.read_object(file)
        transcript = Path(job.get("transcript", ""))
        if not transcript.is_file():
            if time.time() - job.get("at", 0) > _IDLE:
                file.unlink(missing_ok=True)
        elif job.get("not_before", 0) <= time.time():
            is_over = job["is_due"] or time.time() - transcript.stat().st_mtime > _IDLE
            found += [(file, job)] if is_over else []
    return found


def finish(file: Path, job: dict[str, object], *, is_done: bool) -> None:
    """One that a hook has added again meanwhile stays due."""
    if home.read_object(file) != job:
        return
    if is_done:
        file.unlink(missing_ok=True)
        return
    pause = min(2 * float(str(job.get("pause", _FIRST_PAUSE / 2))), _LONGEST_PAUSE)
    home.write_privately(file, json.dumps({**job, "pause": pause, "not_before": time.time() + pause}))
