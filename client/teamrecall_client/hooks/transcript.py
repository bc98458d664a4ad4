"""The end of a conversation, from the transcript of Claude Code, Codex, Gemini CLI or Copilot CLI.

No program promises its format, so a line of an unknown shape is passed over.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from pathlib import Path

from teamrecall_client.hooks.typed import attached, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TAIL_BYTES = 512 * 1024
_LONGEST_LINE = 128 * 1024  # bytes; a longer one is a tool's output or an image
_PATH_ARGUMENTS = ("file_path", "absolute_path", "path")
_DOCUMENT = r"[^\s\"'|;&<>]{1,200}\.(?:md|mdc|mdx|markdown)"
_IN_A_COMMAND = rf"(?:\b(?:cat|nl -ba|sed -n \S+)|\*\*\* (?:Add|Update) File:) +[\"']?({_DOCUMENT})(?![\w/])"


class Transcript:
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

    def add_tool_call(self, arguments: Any) -> None:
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
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                _read_line(json.loads(line), transcript, seen)
    return transcript


def _text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str) and not part.get("thought"))


def _read_line(line: Any, transcript: Transcript, seen: set[str]) -> None:
    if "payload" in line:
        _read_codex(line, transcript)
    elif "message" in line:
        _read_claude_code(line, transcript)
    elif "data" in line:
        _read_copilot(line, transcript)
    elif line["type"] == "user" and line["id"] not in seen:  # Gemini CLI writes a line again as its tools progress
        seen.add(line["id"])
        transcript.add_prompt(_text_of(line["content"]))
    elif line["type"] == "gemini":
        transcript.add_reply(_text_of(line["content"]))
        for call in line.get("toolCalls", []):
            transcript.add_tool_call(call.get("args"))


def _read_claude_code(line: Any, transcript: Transcript) -> None:
    content = line["message"]["content"]
    if line.get("isCompactSummary"):
        transcript.compact()
    elif line.get("isSidechain") or line.get("isMeta"):
        return
    elif line["type"] == "user":
        transcript.add_prompt(_text_of(content))
    elif line["type"] == "assistant":
        transcript.add_reply(_text_of(content))
        for part in content if isinstance(content, list) else ():
            transcript.add_tool_call(part.get("input"))


def _read_codex(line: Any, transcript: Transcript) -> None:
    payload = line["payload"]
    if line["type"] == "compacted":
        transcript.compact()
    elif payload["type"] == "function_call":
        transcript.add_tool_call(json.loads(payload["arguments"]))
    elif payload["type"] == "custom_tool_call":
        transcript.add_tool_call(payload["input"])
    elif payload["type"] == "item_completed" and payload["item"]["type"] == "UserMessage":
        transcript.add_prompt(_text_of(payload["item"]["content"]))
    elif payload["type"] == "item_completed" and payload["item"]["type"] == "AgentMessage":
        transcript.add_reply(_text_of(payload["item"]["content"]))


def _read_copilot(line: Any, transcript: Transcript) -> None:
    data = line["data"]
    if line["type"] == "session.compaction_complete":
        transcript.compact()
    elif line["type"] == "user.message":
        transcript.add_prompt(data["content"])
    elif line["type"] == "assistant.message":
        transcript.add_reply(data["content"])
    elif line["type"] == "tool.execution_start":
        transcript.add_tool_call(data["arguments"])
