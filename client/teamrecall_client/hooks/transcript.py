"""The end of a conversation, as the prompt hook needs it."""

from __future__ import annotations

import os
import re
from pathlib import Path

from teamrecall_client.hooks.transcript_lines import Listener, read_line
from teamrecall_client.hooks.typed import attached, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TAIL_BYTES = 512 * 1024
_LONGEST_LINE = 128 * 1024  # bytes; a longer one is a tool's output or an image
_PATH_ARGUMENTS = ("file_path", "absolute_path", "path")
_DOCUMENT = r"[^\s\"'|;&<>]{1,200}\.(?:md|mdc|mdx|markdown)"
_IN_A_COMMAND = rf"(?:\b(?:cat|nl -ba|sed -n \S+)|\*\*\* (?:Add|Update) File:) +[\"']?({_DOCUMENT})(?![\w/])"


class Transcript(Listener):
    """What is in the agent's context, as far as the tail shows it."""

    def __init__(self) -> None:
        self.prompts: list[str] = []
        self.replies: list[str] = []
        self.files: list[str] = []  # attached, read or written
        self.ends_with_prompt = False

    def add_prompt(self, prompt: str) -> None:
        if text := typed(prompt):
            self.prompts.append(text)
            self.files += attached(text)
            self.ends_with_prompt = True

    def add_reply(self, reply: str) -> None:
        if reply.strip():
            self.replies.append(reply.strip())
            self.ends_with_prompt = False

    def add_tool_call(self, arguments: Any, call_id: str) -> None:
        if isinstance(arguments, dict):
            is_partial = any(arguments.get(name) for name in ("offset", "limit", "view_range", "pattern"))
            paths = [] if is_partial else [arguments.get(name) for name in _PATH_ARGUMENTS]
            self.files += [path for path in paths if isinstance(path, str)]
            arguments = arguments.get("command") or arguments.get("cmd")
        command = " ".join(map(str, arguments)) if isinstance(arguments, list) else arguments
        if isinstance(command, str) and ".md" in command:
            self.files += re.findall(_IN_A_COMMAND, command)

    def compact(self) -> None:
        """The agent keeps only a summary, so it no longer has the files."""
        self.files = []


def read_transcript(path: object) -> Transcript:
    """Empty where there is none."""
    transcript = Transcript()
    try:
        if not isinstance(path, str) or not Path(path).is_file():
            return transcript
        with Path(path).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
            lines = file.read(TAIL_BYTES).split(b"\n")
    except (OSError, ValueError):
        return transcript
    seen: set[str] = set()
    for line in lines:
        if len(line) <= _LONGEST_LINE and b'"tool_result"' not in line[:1000]:
            read_line(line, transcript, seen)
    return transcript
