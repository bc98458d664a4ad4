"""What the hooks remember of one conversation: empty marker files, which two hooks cannot both create."""

from __future__ import annotations

import json
import os
import time
from binascii import crc32
from pathlib import Path

from teamrecall_client import home, locations
from teamrecall_client.hooks.watching import SHOWN

_KEPT_SECONDS = 14 * 86400
_PROMPTS = "prompts"  # a byte for each
_TASK, _EARLIER_FILES = "task", 8
_SAME_EVENT_SECONDS = 2  # a hook that is installed twice runs twice at once


def _create(marker: Path) -> bool:
    try:
        os.close(os.open(marker, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        return False
    return True


def _name_of(event: object) -> str:
    return f"event{crc32(json.dumps(event, sort_keys=True).encode())}"


class Conversation:
    """A subagent has a context of its own, and so is told things anew."""

    def __init__(self, session_id: str, agent_id: str) -> None:
        self.session_id = session_id
        self.folder = home.make_private_folder(Path(locations.conversation_folder(session_id)))
        self._context = home.make_private_folder(Path(locations.context_folder(session_id, agent_id)))

    def once(self, what: str) -> bool:
        """True for the first caller only."""
        return _create(self.folder / locations.file_name(what))

    def once_in_context(self, what: str) -> bool:
        """The same, and true again after a compaction."""
        return _create(self._context / locations.file_name(what))

    def is_first_to_see(self, event: object) -> bool:
        """The same event may come again later, as when a person repeats a prompt."""
        what = _name_of(event)
        if self.once_in_context(what):
            return True
        marker = self._context / locations.file_name(what)
        seen = marker.stat().st_mtime
        if time.time() - seen > _SAME_EVENT_SECONDS and self.once_in_context(f"{what} after {seen}"):
            marker.touch()
            return True
        return False

    def count_prompt(self) -> int:
        """How many came before this one."""
        with (self.folder / _PROMPTS).open("ab") as file:
            file.write(b".")
            return file.tell() - 1

    def shown(self) -> list[str]:
        file = self._context / SHOWN
        return file.read_text("utf-8").splitlines() if file.exists() else []

    def add_shown(self, names: list[str]) -> bool:
        """False where parallel tool calls have just been told all of them."""
        with (self._context / SHOWN).open("a", encoding="utf-8") as file:
            file.write("".join(f"{name}\n" for name in names))
        return sum(self.once_in_context(f"shown {name}") for name in names) > 0

    def begin_task(self, leads: dict[str, float], marks_before: int) -> None:
        """At a prompt. `marks_before` is how much had been shown by then."""
        (self._context / _TASK).write_text(json.dumps({"leads": leads, "marks_before": marks_before}) + "\n", "utf-8")

    def task(self, paths: list[str]) -> dict[str, object]:
        """What has happened since the prompt. These paths are then part of that."""
        lines = [json.loads(line) for line in locations.text_of(str(self._context / _TASK)).splitlines()]
        begun = next((line for line in lines if isinstance(line, dict)), {})
        with (self._context / _TASK).open("a", encoding="utf-8") as file:
            file.write("".join(json.dumps(path) + "\n" for path in paths))
        earlier = [line for line in lines if isinstance(line, str)][-_EARLIER_FILES:]
        marks = max(0, len(self.shown()) - begun.get("marks_before", 0))
        return {"leads": begun.get("leads", {}), "files": earlier, "marks": marks}

    def forget_context(self, but_not: object) -> None:
        """`but_not` is the event at hand."""
        kept = locations.file_name(_name_of(but_not))
        for file in self._context.iterdir():
            if file.name != kept:
                file.unlink(missing_ok=True)

    def forget_old_ones(self) -> None:
        for folder in self.folder.parent.iterdir():
            if folder != self.folder and folder.is_dir() and time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                from shutil import rmtree

                rmtree(folder, ignore_errors=True)
