"""Which program held a conversation, and where."""

from __future__ import annotations

from itertools import islice
from pathlib import Path

from teamrecall_client import locations
from teamrecall_client.hooks.transcript_lines import Listener, read_line
from teamrecall_client.learning.excerpt import lines_of
from teamrecall_client.learning.request import OPENING

_LINES_READ = 200


class Origin(Listener):
    """From a transcript's first lines. `agent` is empty where it is no transcript."""

    def __init__(self, file: Path) -> None:
        self.agent, self.is_our_own_run = "", False
        self.facts: dict[str, str] = {}
        self._has_a_reply = False
        seen: set[str] = set()
        for line, _ in islice(lines_of(file, 0), _LINES_READ):
            read_line(line, self, seen)
        if self.agent == "gemini":
            self.note("gemini", folder=locations.text_of(str(file.parent.parent), ".project_root").strip())

    def note(self, agent: str, **facts: object) -> None:
        self.agent = self.agent or agent
        self.facts = {name: value for name, value in facts.items() if value and isinstance(value, str)} | self.facts

    def add_prompt(self, prompt: str) -> None:
        self.is_our_own_run |= OPENING in prompt and not self._has_a_reply

    def add_reply(self, reply: str) -> None:
        self._has_a_reply = True
