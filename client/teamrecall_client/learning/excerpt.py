"""The little that a model is sent of a conversation: what the person typed, the agent's conclusions, and errors with
what ended them. It is read a line at a time, so a transcript of any size takes little memory."""

from __future__ import annotations

import re
from binascii import crc32
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from teamrecall_client.hooks import shell, tool_events
from teamrecall_client.hooks.failures import telling_lines
from teamrecall_client.hooks.transcript_lines import Listener, read_line
from teamrecall_client.hooks.typed import typed
from teamrecall_shared.redaction import redact
from teamrecall_shared.text import on_plain_lines, truncate

ROOM = 24_000  # characters of one part
_LONGEST_LINE = 2_000_000  # bytes; a longer one is an image or a dump
_PROMPT, _CONCLUSION, _ASIDE, _COMMAND = 2000, 2000, 600, 160  # characters that are kept of each
_READ_OF_A_TEXT = 40_000
_MOST_ASIDES, _MOST_ERRORS, _MOST_STEPS, _MOST_CHOICES, _MOST_OPEN = 3, 4, 4, 5, 200  # in one turn
_REAL_WORK = 3  # tool calls, or prompts
_NOT_ITS_OWN = re.compile(  # hooks' text, and what the person marked private
    r"(?s)(?:(?m:^)[^\n]{0,300}\(data[^\n]{0,300}\n)?<(teamrecall-\w+|hook_context|system-reminder)>.*?(?:</\1>|\Z)"
    r"|Tool \"\w+\" \w+\. Additional guidance from .*|(?i:<private>(?:.*</private>|.*))"
)
_A_FINDING = re.compile(
    r"(?i)\b(?:because|caused?|turns out|found (?:it|the)|the (?:real )?(?:problem|issue|bug|reason) (?:is|was))\b"
    r"|原因|ため[、。]|判明|分かりました|わかりました"
)
_ALSO_READS = re.compile(r"\b(?:curl|wget)\b|\b(?:cat|sed|head|grep|rg) [^|;&]{0,200}\.(?!log\b)[a-z]")
_UUID = re.compile(r"[0-9a-f-]{36}")


class Entry(NamedTuple):
    speaker: str  # person, agent, error or then
    text: str


@dataclass
class Part:
    """Whole turns, from byte `start` to byte `end`."""

    start: int
    end: int
    entries: list[Entry] = field(default_factory=list)
    prompts: int = 0
    tool_calls: int = 0
    is_last: bool = True
    unresolved: list[str] = field(default_factory=list)  # a command that was still failing at its end, and its error
    turn_ids: list[str] = field(default_factory=list)

    @property
    def has_real_work(self) -> bool:
        is_of_a_longer_one = self.start > 0 or not self.is_last
        return max(self.prompts, self.tool_calls) >= _REAL_WORK or is_of_a_longer_one or self.has("error")

    def has(self, speaker: str) -> bool:
        return any(entry.speaker == speaker for entry in self.entries)


def lines_of(file: Path, start: int) -> Iterator[tuple[bytes, int]]:
    """Each with the place where it ends. One that is too long comes as empty pieces."""
    with file.open("rb") as stream:
        stream.seek(start)
        is_rest = False
        while line := stream.readline(_LONGEST_LINE):
            is_cut = len(line) == _LONGEST_LINE and not line.endswith(b"\n")
            yield b"\n" if is_cut or is_rest else line, stream.tell()
            is_rest = is_cut


def _ends(text: str, room: int) -> str:
    """Its start and its end. By whole lines where it can, so that no secret is cut off from its label."""
    if len(text) <= room:
        return text
    head, tail = text[: room * 2 // 3], text[-room // 3 :]
    head, tail = head.rpartition("\n")[0] or head.rpartition(" ")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[…]\n{tail}"


def _fit_to_send(text: str, room: int) -> str:
    text = _ends(_NOT_ITS_OWN.sub("", text), _READ_OF_A_TEXT)
    return _ends(re.sub(r"\n\s*\n", "\n", on_plain_lines(redact(text)[0])).strip(), room)


class _Turn(Listener):
    """From one prompt to the next. What it keeps is bounded, however long the agent works."""

    def __init__(self, unresolved: Sequence[str]) -> None:
        self.entries: list[Entry] = []
        self.next_prompt = self.line_id = ""
        self.tool_calls = 0
        self._reply = ""
        self._calls: dict[str, str | None] = {}  # by id, a command until its result has come
        self._failing, self._error = unresolved or ("", "")
        self._steps: list[str] = []  # since that command failed

    @property
    def unresolved(self) -> list[str]:
        return [self._failing, self._error] if self._failing else []

    def note(self, agent: str, **facts: object) -> None:
        self.line_id = str(facts.get("line"))

    def _keep(self, entry: Entry, most: int) -> None:
        """At most `most` for each speaker: the first, which usually states the problem, and the latest ones."""
        if entry.text and entry not in self.entries:
            alike = [each for each in self.entries if each.speaker == entry.speaker]
            if len(alike) >= most:
                self.entries.remove(alike[1])
            self.entries.append(entry)

    def _pass_reply(self) -> None:
        if _A_FINDING.search(self._reply):
            self._keep(Entry("agent", _fit_to_send(self._reply, _ASIDE)), _MOST_ASIDES)
        self._reply = ""

    def add_prompt(self, prompt: str) -> None:
        self.next_prompt = _fit_to_send(typed(prompt), _PROMPT)

    def add_reply(self, reply: str) -> None:
        if reply.strip() and reply != self._reply:
            self._pass_reply()
            self._reply = reply

    def add_choice(self, question: str, answer: str) -> None:
        self._keep(Entry("person", _fit_to_send(f"{question} → {answer}", _ASIDE)), _MOST_CHOICES)

    def add_tool_call(self, arguments: Any, call_id: str) -> None:
        fields = arguments if isinstance(arguments, dict) else {"input": arguments}
        given = fields.get("command") or fields.get("cmd") or ""
        command = str(given[-1] if isinstance(given, list) else given)
        if call_id in self._calls and call_id != "None":
            return
        self.tool_calls += 1
        self._calls = dict([*self._calls.items(), (call_id, command)][-_MOST_OPEN:])
        is_an_edit = any(name in fields for name in ("new_string", "new_str", "content", "file_text", "edits"))
        edited = [str(fields.get("file_path") or fields.get("path"))] if is_an_edit else []
        for path in edited + shell.patched_files(command or str(fields.get("input") or "")):
            self._note_step(f"edited {'/'.join(path.split('/')[-3:])}")

    def _note_step(self, step: str) -> None:
        if self._failing:
            self._steps = [*(each for each in self._steps if each != step), step][-_MOST_STEPS:]

    def add_result(self, output: str, call_id: str, has_failed: bool) -> None:
        if not (command := self._calls.get(call_id)):
            return
        self._calls[call_id] = None
        if shell.only_shows(command) or (_ALSO_READS.search(command) and not has_failed):
            return
        output, shown = (
            _NOT_ITS_OWN.sub("", output),
            truncate(" ".join(_fit_to_send(command, _ASIDE).split()), _COMMAND),
        )
        event = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": command, "tool_response": output}
        if failure := telling_lines(output if has_failed else tool_events.failure_of(event)):
            self._pass_reply()
            self._failing, self._error = shown, truncate(f"$ {shown}\n{on_plain_lines(failure)}", _ASIDE)
            self._keep(Entry("error", self._error), _MOST_ERRORS)
            self._steps = []
        elif self._failing and self._failing.split()[:2] == shown.split()[:2]:
            self._keep(Entry("error", self._error), _MOST_ERRORS)  # it may have been in an earlier turn
            steps = truncate("; ".join([*self._steps, f"`{shown}` passed"]), _ASIDE)
            self._keep(Entry("then", steps), _MOST_ERRORS)
            self._failing = ""
        else:
            self._note_step(f"ran `{shown}`")

    def close(self) -> list[Entry]:
        tried = [Entry("then", truncate("; ".join(self._steps), _ASIDE))] if self._failing else []
        last = [*tried, Entry("agent", _fit_to_send(self._reply, _CONCLUSION))]
        return [*self.entries, *(entry for entry in last if entry.text)]


def read_part(file: Path, start: int, unresolved: Sequence[str] = (), read: Container[str] = ()) -> Part:
    """As many turns as fit. A last line that is still being written is left for the next time.

    `read` holds the ids of turns to pass over: a conversation that is forked begins with a copy of another.
    """
    part, turn, seen = Part(start, start), _Turn(unresolved), set[str]()
    began, turn_id = start, ""

    def take(end: int) -> bool:
        entries = [] if turn_id and turn_id in read else turn.close()
        if part.entries and sum(len(entry.text) + 10 for entry in part.entries + entries) > ROOM:
            part.is_last = False
            return False
        part.entries += entries
        part.prompts += any(entry.speaker == "person" for entry in entries)
        part.tool_calls += turn.tool_calls
        part.end, part.unresolved = end, turn.unresolved
        part.turn_ids += filter(None, [turn_id])
        return True

    for line, end in lines_of(file, start):
        if not read_line(line, turn, seen) and not line.endswith(b"\n"):
            break
        if prompt := turn.next_prompt:
            if not take(began):
                return part
            turn_id = (
                f"{turn.line_id}/{crc32(prompt.encode(errors='replace'))}" if _UUID.fullmatch(turn.line_id) else ""
            )
            turn = _Turn(turn.unresolved)
            turn.entries.append(Entry("person", prompt))
        began = end
    take(began)
    return part
