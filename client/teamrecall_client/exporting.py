"""`teamrecall export`: memories as Claude Code auto-memory."""

from __future__ import annotations

import hashlib
import json
import re
from argparse import Namespace
from pathlib import Path, PurePosixPath
from typing import Any

from teamrecall_client import home
from teamrecall_client.commands import AXES, connected, given
from teamrecall_client.errors import ClientError
from teamrecall_client.place import Workspace
from teamrecall_shared.files import write_durably
from teamrecall_shared.text import truncate

INDEX, RECORD = "MEMORY.md", ".teamrecall-export.json"
_LONGEST_LINE, _LARGEST_INDEX = 150, 25_000  # characters; bytes. The server sends at most 200 memories.


def _line(memory: dict[str, Any], name: str) -> str:
    title = truncate(memory["title"].replace("[", "(").replace("]", ")"), 50)
    repeats_title = memory["summary"].rstrip("。.") in ("", title)
    return truncate(f"- [{title}]({name})" + ("" if repeats_title else f" — {memory['summary']}"), _LONGEST_LINE) + "\n"


def _topic(memory: dict[str, Any], name: str) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    kind = memory["type"] if memory["type"] in ("user", "feedback", "reference") else "project"
    head = [f"name: {quoted(name[:-3])}", f"description: {quoted(memory['summary'] or memory['title'])}", "metadata:"]
    head += [f"  type: {kind}", f"  modified: {memory['updated']}", f"  teamrecall_id: {quoted(memory['id'])}"]
    origin = f"{memory['title']}: recorded by {memory['owner']} in teamrecall, as of {memory['updated'][:10]}."
    corrections = [
        f"> Correction: {each['text']} This replaces: “{each['statement']}”" for each in memory.get("corrections", ())
    ]
    return "\n".join(["---", *head, "---", origin, *corrections, "", memory["body"], ""])


class _Folder:
    """A file counts as ours only while it still holds what we wrote."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.written: dict[str, str] = home.read_object(path / RECORD)

    def may_write(self, name: str) -> bool:
        file = self.path / name
        if file.is_symlink() or name != Path(name).name:
            return False
        return not file.exists() or (
            file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == self.written.get(name)
        )

    def write(self, name: str, text: str) -> None:
        write_durably(self.path / name, text.encode())
        self.written[name] = hashlib.sha256(text.encode()).hexdigest()


def run(options: Namespace) -> tuple[dict[str, Any], str]:
    folder, workspace = _Folder(Path(options.folder).expanduser()), Workspace(Path.cwd())
    axes = workspace.axes()
    filters = {"project": axes["project"] if workspace.is_repository else None}
    filters.update(given(options, *AXES, "tags", "type", "since", "until", "limit"))
    reply = connected().call("GET", "/export", caller=axes["owner"], **filters)
    if not reply["items"]:
        raise ClientError("no memory matches, so nothing was written; widen the filters, or give --project")
    folder.path.mkdir(parents=True, exist_ok=True)
    index, names, notes = "", list[str](), []
    try:
        for memory in reply["items"]:
            stem = re.sub(r"[^\w-]+", "-", PurePosixPath(memory["path"]).stem).strip("-").lower()[:36] or "topic"
            choices = [f"{stem}.md", f"{stem}-{hashlib.sha256(memory['id'].encode()).hexdigest()[:6]}.md"]
            name = next((n for n in choices if n not in (*names, "memory.md") and folder.may_write(n)), None)
            if not name:
                notes.append(f"Left {choices[0]} alone: it is not as teamrecall wrote it.")
            elif len((index + _line(memory, name)).encode()) > _LARGEST_INDEX:
                break
            else:
                folder.write(name, _topic(memory, name))
                index += _line(memory, name)
                names.append(name)
        index_name = next((name for name in (INDEX, "teamrecall-index.md") if folder.may_write(name)), None)
        if index_name:
            folder.write(index_name, index)
        if index_name != INDEX:
            advice = f"add the line `- [Team memory]({index_name})` to it" if index_name else "no index was written"
            notes.append(f"Left {INDEX} alone, as it is not as teamrecall wrote it; {advice}.")
        for name in set(folder.written) - {*names, index_name}:  # no longer current, or no longer chosen
            if folder.may_write(name):
                (folder.path / name).unlink(missing_ok=True)
            del folder.written[name]
    finally:
        folder.write(RECORD, json.dumps(folder.written, indent=1))
    closing = f"Wrote {len(names)} of {reply['of']} memories to {folder.path}, the most reused first."
    return {"files": names, "index": index_name, "of": reply["of"], "notes": notes}, "\n".join([*notes, closing])
