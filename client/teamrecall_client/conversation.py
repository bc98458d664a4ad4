"""What the hooks remember of one conversation: empty marker files, which two hooks cannot both create."""

from __future__ import annotations

import json
import os
import time
from binascii import crc32

from teamrecall_client import home

_KEPT_SECONDS = 14 * 86400
_SAME_EVENT_SECONDS = 2  # a hook that is installed twice runs twice at once


def _name(text: str) -> str:
    readable = "".join(character for character in text[:48] if character.isascii() and character.isalnum())
    return f"{readable}-{crc32(text.encode(errors='replace')):08x}"


class Conversation:
    def __init__(self, session_id: str) -> None:
        self._folder = home.make_private_folder(home.home() / "conversations" / _name(session_id))

    def once(self, what: str) -> bool:
        """True for the first caller only."""
        try:
            os.close(os.open(self._folder / _name(what), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except FileExistsError:
            return False
        return True

    def is_first_to_see(self, event: object) -> bool:
        """The same event may come again later, as when a person repeats a prompt."""
        what = f"event{crc32(json.dumps(event, sort_keys=True).encode())}"
        if self.once(what):
            return True
        marker = self._folder / _name(what)
        seen = marker.stat().st_mtime
        if time.time() - seen > _SAME_EVENT_SECONDS and self.once(f"{what} after {seen}"):
            marker.touch()
            return True
        return False

    def shown(self) -> list[str]:
        file = self._folder / "shown"
        return file.read_text("utf-8").splitlines() if file.exists() else []

    def add_shown(self, names: list[str]) -> None:
        with (self._folder / "shown").open("a", encoding="utf-8") as file:
            file.write("".join(f"{name}\n" for name in names))

    def forget_shown(self) -> None:
        (self._folder / "shown").unlink(missing_ok=True)

    def forget_old_ones(self) -> None:
        for folder in self._folder.parent.iterdir():
            if folder.is_dir() and time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                for file in folder.iterdir():
                    file.unlink(missing_ok=True)
                folder.rmdir()
