"""Finds, in Claude Code's transcripts, the questions that a person really answered."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

_LONGEST_LINE = 2_000_000  # bytes; a question is far shorter, and a longer line is passed over in pieces
_MOST_OPEN = 20  # questions that may still get their answer
Json = dict[str, Any]


class Answered(NamedTuple):
    call_id: str
    timestamp: str
    folder: str
    branch: str
    question: str
    options: list[tuple[str, str]]  # a label and its description
    chosen: list[str]
    own_words: str  # whatever of the answer was none of the options
    notes: str


def transcripts() -> list[Path]:
    """Subagents' transcripts lie deeper, and cannot hold a question."""
    return sorted(
        (Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "projects").glob("*/*.jsonl")
    )


def read_new(file: Path, progress: Json) -> Iterator[Answered]:
    """Goes on from `progress`, and keeps it up to date."""
    with file.open("rb") as stream:
        facts = os.fstat(stream.fileno())
        if progress.get("inode") != facts.st_ino or progress["offset"] > facts.st_size:
            progress.update(inode=facts.st_ino, offset=0, open={})
        stream.seek(progress["offset"])
        asked: Json = progress["open"]
        while line := stream.readline(_LONGEST_LINE):
            if b"AskUserQuestion" in line or any(call_id.encode() in line for call_id in asked):
                try:
                    found = list(_answers_in(json.loads(line), asked))
                except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                    found = []  # a broken line, or a shape from another version
                yield from found
            if line.endswith(b"\n") or len(line) == _LONGEST_LINE:  # an unfinished last line is read again
                progress["offset"] += len(line)


def _answers_in(entry: Json, asked: Json) -> Iterator[Answered]:
    if entry.get("isSidechain"):
        return
    where = {name: entry[name] for name in ("timestamp", "cwd", "gitBranch") if isinstance(entry.get(name), str)}
    for block in entry["message"]["content"]:
        if block["type"] == "tool_use" and block["name"] == "AskUserQuestion":
            asked[str(block["id"])] = {**where, "questions": block["input"]["questions"]}
            for oldest in list(asked)[:-_MOST_OPEN]:
                del asked[oldest]
        elif block["type"] == "tool_result" and block["tool_use_id"] in asked:
            call, result = {**asked.pop(block["tool_use_id"]), **where}, entry.get("toolUseResult")
            if not block.get("is_error") and isinstance(result, dict) and result.get("afkTimeoutMs") is None:
                for question in call["questions"]:
                    yield from _answer(block["tool_use_id"], call, question, result)


def _answer(call_id: str, call: Json, question: Json, result: Json) -> Iterator[Answered]:
    text = str(question["question"])
    options = [(str(option["label"]), str(option.get("description") or "")) for option in question.get("options") or ()]
    answer = (result.get("answers") or {}).get(text) or ""
    answer = "" if answer == "(notes only)" else ", ".join(answer) if isinstance(answer, list) else str(answer)
    notes = str(((result.get("annotations") or {}).get(text) or {}).get("notes") or "")
    chosen, own_words = _split(answer, [label for label, _ in options], bool(question.get("multiSelect")))
    own_words = own_words or ("" if chosen else str(result.get("response") or ""))
    if chosen or own_words.strip() or notes.strip():
        place = call.get("timestamp", ""), call.get("cwd", ""), call.get("gitBranch", "")
        yield Answered(call_id, *place, text, options, chosen, own_words, notes)


def _split(answer: str, labels: list[str], several: bool) -> tuple[list[str], str]:
    """Labels are joined by commas. One that holds a comma or a quote stands as a JSON string, or else as it is."""
    if answer in labels:
        return [answer], ""
    spellings = {spelling: label for label in labels for spelling in (json.dumps(label, ensure_ascii=False), label)}
    chosen, rest = [], answer
    while several and (
        label := max((x for x in spellings if x and f"{rest}, ".startswith(f"{x}, ")), key=len, default="")
    ):
        chosen.append(spellings[label])
        rest = rest[len(label) + 2 :]
    return chosen, answer if rest else ""  # "No, wait" may only look like a choice, so all of it is kept
