"""What was asked of a model each day, and what failed. A day is a file of JSON lines, which holds no conversation."""

from __future__ import annotations

import json
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from teamrecall_client import home, locations
from teamrecall_client.errors import ClientError

_REQUESTS_A_DAY, _DAYS_KEPT = 40, 30


def daily_limit() -> int:
    given = home.setting("learn_limit") or str(_REQUESTS_A_DAY)
    if not given.isdecimal():
        raise ClientError(f"TEAMRECALL_LEARN_LIMIT must be a number of requests a day, not {given!r}")
    return int(given)


def _days() -> list[Path]:
    return sorted(Path(locations.learning_folder(), "days").glob("*.jsonl"))


def _today() -> Path:
    return Path(locations.learning_folder(), "days", time.strftime("%Y-%m-%d.jsonl"))


def note(**facts: int | str) -> None:
    """Numbers are added up. `failure` is a text."""
    home.make_private_folder(_today().parent)
    with _today().open("a", encoding="utf-8") as file:
        file.write(json.dumps({"at": time.strftime("%Y-%m-%d %H:%M"), **facts}) + "\n")
    for old in _days()[:-_DAYS_KEPT]:
        old.unlink(missing_ok=True)


def _notes(days: list[Path]) -> list[dict[str, Any]]:
    notes = []
    for line in (line for day in days for line in locations.text_of(str(day)).splitlines()):
        with suppress(ValueError):  # torn by a crash
            notes.append(json.loads(line))
    return notes


def totals(*, only_today: bool) -> Counter[str]:
    sums: Counter[str] = Counter()
    for each in _notes([_today()] if only_today else _days()):
        sums.update({name: value for name, value in each.items() if isinstance(value, int)})
    return sums


def failures() -> list[dict[str, str]]:
    """The latest last."""
    return [{"at": each["at"], "failure": each["failure"]} for each in _notes(_days()) if "failure" in each]
