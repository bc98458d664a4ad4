"""Real conversations: for each project a folder with its notes, and what people typed to their agents there."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpus import Row
from teamrecall.memory.model import derived_id

NOTES, CONVERSATIONS = "notes.jsonl.gz", "conversations.jsonl.gz"
LONGEST_PROMPT = 18_000  # characters; the hook sends no more


class Turn(NamedTuple):
    prompt: str
    reply: str  # the agent's
    wanted: frozenset[str]  # ids of the notes that would have helped
    answers: list[str]  # words of theirs that should be heard
    fine: frozenset[str]  # ids of those that would have done no harm


class Talk(NamedTuple):
    project: str
    turns: list[Turn]


def holds_conversations(folder: Path) -> bool:
    return any(folder.glob(f"*/{CONVERSATIONS}"))


def gzipped_rows(file: Path) -> list[Row]:
    try:
        with gzip.open(file, "rt", encoding="utf-8-sig") as lines:
            return [json.loads(line) for line in lines if line.strip()]
    except (OSError, ValueError) as error:
        raise SystemExit(f"cannot read {file}: {error}") from None


def read_conversations(folder: Path) -> tuple[list[Row], list[Talk]]:
    """The notes, each with the `source` that an import would give it, and the conversations."""
    notes, talks = [], []
    for project in sorted(file.parent.name for file in folder.glob(f"*/{CONVERSATIONS}")):
        for note in gzipped_rows(folder / project / NOTES):
            source = f"{project}/{note['path']}"
            notes.append({"id": derived_id(source), "project": project, "source": source, "body": note["body"]})
        for talk in gzipped_rows(folder / project / CONVERSATIONS):
            turns = [
                Turn(
                    prompt=turn["prompt"],
                    reply=turn["reply"],
                    wanted=frozenset(derived_id(f"{project}/{path}") for path in turn["wanted"]),
                    answers=[answer for answers in turn["wanted"].values() for answer in answers],
                    fine=frozenset(derived_id(f"{project}/{path}") for path in turn["fine"]),
                )
                for turn in talk["turns"]
            ]
            talks.append(Talk(project, turns))
    return notes, talks


class Heard(NamedTuple):
    """What the hook said at one turn."""

    turn: Turn
    quoted: list[str]
    offered: list[str]
    text: str


def conversation_figures(conversations: Iterable[Sequence[Heard]]) -> dict[str, float]:
    """docs/benchmarks.md says what each means."""
    values: dict[str, list[float]] = defaultdict(list)
    for conversation in conversations:
        named, said = set[str](), ""
        for turn, quoted, offered, text in conversation:
            named.update(quoted, offered)
            said += text
            helped = not turn.wanted.isdisjoint(quoted)
            distracted = not helped and not turn.fine.issuperset(quoted)
            values["precision"] += [helped] * (helped or distracted)
            values["distracted"].append(distracted)
            values["notes_offered"].append(len(offered))
            values["chars"].append(len(text))
            if turn.wanted:
                values["served"].append(helped or any(answer in said for answer in turn.answers))
                values["reached"].append(not turn.wanted.isdisjoint(named))
                values["top3"].append(not turn.wanted.isdisjoint([*quoted, *offered][:3]))
                values["answered"].append(helped and any(answer in text for answer in turn.answers))
            else:
                values["silent_where_unneeded"].append(not text)
    return defaultdict(float, {name: sum(each) / len(each) for name, each in values.items() if each})
