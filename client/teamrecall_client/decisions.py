"""`teamrecall decisions`: a person's own past answers, as one Markdown file a project. Only `share` sends anything."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import time
import unicodedata
from argparse import Namespace
from datetime import datetime
from functools import cache
from pathlib import Path

from teamrecall_client import home
from teamrecall_client.commands import Result, connected, filing, here
from teamrecall_client.errors import ClientError
from teamrecall_client.place import Workspace, git_lines
from teamrecall_client.transcripts import Answered, read_new, transcripts
from teamrecall_notebook.brief import rough_words

CAUTION = "These are dated records of past answers, not rules."
_MOST_SHOWN = 20
_QUESTION_WORDS = {"a", "the", "or", "to", "of", "which", "what"}
_ID = re.compile(r"^## .* · (\w{8})$", re.MULTILINE)


def _folder() -> Path:
    return home.home() / "decisions"


def _require_enabled() -> None:
    if not (_folder() / "enabled").exists():
        raise ClientError("the decision digest is off; `teamrecall decisions enable` turns it on")


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:8]


def _file(project: str) -> Path:
    name = unicodedata.normalize("NFKC", project).casefold()
    safe = re.sub(r"[^\w-]", "-", name)[:60]
    return _folder() / f"{safe if safe == name else f'{safe}-{_digest(name)}'}.md"


@cache
def _project_of(cwd: str) -> str:
    """The folder may be gone, as a finished worktree is."""
    folder = Path(re.split(r"[/\\]\.claude[/\\]worktrees[/\\]", cwd)[0])
    if not folder.is_absolute():
        return "general"
    workspace = Workspace(next(each for each in [folder, *folder.parents] if each.is_dir()))
    try:
        return (workspace.is_repository and workspace.axes()["project"]) or folder.name or "general"
    except ClientError:
        return workspace.main_root.name


def _entry(answered: Answered, entry_id: str) -> str:
    def quoted(text: str) -> str:
        return "\n".join(f"> {line}" for line in text.splitlines())

    def flat(text: str) -> str:
        return " ".join(text.split())

    try:
        day = str(datetime.fromisoformat(answered.timestamp.replace("Z", "+00:00")).astimezone().date())
    except ValueError:
        day = "0000-00-00 (undated)"
    lines = [
        " · ".join(filter(None, [f"## {day}", flat(answered.branch), entry_id])),
        "",
        f"Question: {flat(answered.question)}",
        "",
    ]
    for label, description in answered.options:
        lines.append(
            f"- [{'x' if label in answered.chosen else ' '}] {flat(label)}{description and f': {flat(description)}'}"
        )
    if answered.chosen:
        lines += ["", f"Answer: {flat(', '.join(answered.chosen))}"]
        if answered.own_words:
            lines += ["The whole answer, in their own words:", quoted(answered.own_words)]
    elif answered.own_words:
        lines += ["", "Answer: **none of the options.** In their own words:", quoted(answered.own_words)]
    else:
        lines += ["", "Answer: **none of the options.**"]
    if answered.notes:
        lines += ["", "Their note:", quoted(answered.notes)]
    return "\n".join(lines) + "\n\n"


def _refresh() -> int:
    """The Markdown only grows, so entries outlive the transcripts, and one that the person deletes stays deleted."""
    with home.alone(_folder() / "refreshing") as is_alone:
        if not is_alone:
            return 0
        state = home.read_object(_folder() / "state.json")
        seen = set(state.get("seen", ()))
        progress = {str(file): state.get("progress", {}).get(str(file), {}) for file in transcripts()}
        new: dict[str, dict[str, str]] = {}
        for file, reached in progress.items():
            try:
                for answered in read_new(Path(file), reached):
                    # A resumed conversation repeats a question with its id, or at least with its time.
                    entry_id = _digest(answered.call_id, answered.question)
                    said = (answered.question, answered.folder, *answered.chosen, answered.own_words)
                    marks = {entry_id, _digest(answered.timestamp or entry_id, *said)}
                    if not marks & seen:
                        new.setdefault(_project_of(answered.folder), {})[entry_id] = _entry(answered, entry_id)
                    seen |= marks
            except OSError:
                continue  # deleted meanwhile; what was read of it stands
        _require_enabled()  # it may have been purged meanwhile
        added = 0
        for project, entries in new.items():
            text = _file(project).read_text("utf-8") if _file(project).exists() else f"# {project}\n\n{CAUTION}\n\n"
            fresh = sorted(entry for entry_id, entry in entries.items() if f" · {entry_id}\n" not in text)
            home.write_privately(_file(project), f"{text.rstrip()}\n\n{''.join(fresh)}")
            added += len(fresh)
        home.write_privately(_folder() / "state.json", json.dumps({"seen": sorted(seen), "progress": progress}))
        (_folder() / "enabled").touch()
        return added


def _entries(options: Namespace) -> list[str]:
    """The latest first."""
    file = _file(options.project or here()["project"] or "general")
    entries = re.split(r"^(?=## )", file.read_text("utf-8"), flags=re.MULTILINE)[1:] if file.exists() else []
    return sorted((entry.strip() for entry in reversed(entries)), key=lambda entry: entry[:13], reverse=True)


def enable(_: Namespace) -> Result:
    existing = next(folder for folder in [home.home(), *home.home().absolute().parents] if folder.is_dir())
    if git_lines(existing, "rev-parse", "--show-toplevel") and not git_lines(
        existing, "check-ignore", str(_folder().absolute())
    ):
        raise ClientError(
            f"{home.home()} lies in a git repository, where this could get committed; set TEAMRECALL_HOME"
        )
    home.write_privately(_folder() / "enabled", "")
    added = _refresh()
    return {"added": added}, f"On. Found {added} decision(s); they stay in {_folder()}."


def disable(options: Namespace) -> Result:
    (_folder() / "enabled").unlink(missing_ok=True)
    if options.purge and _folder().exists():
        shutil.rmtree(_folder())
    return {}, "Off, and everything is deleted." if options.purge else "Off. Add --purge to delete what was kept."


def refresh(_: Namespace) -> Result:
    _require_enabled()
    added = _refresh()
    return {"added": added}, f"{added} new decision(s)."


def show(options: Namespace) -> Result:
    _require_enabled()
    if time.time() - (_folder() / "enabled").stat().st_mtime > home.DECISIONS_GO_STALE:
        _refresh()
    entries = _entries(options)
    if wanted := rough_words(" ".join(options.query)) - _QUESTION_WORDS:
        scores = {entry: len(wanted & rough_words(entry)) for entry in entries}
        entries = sorted(
            (e for e in entries if scores[e] >= max(1, max(scores.values()) / 2)), key=lambda e: -scores[e]
        )
    shown = [CAUTION, *entries[:_MOST_SHOWN]] if entries else ["No past answer fits."]
    if len(entries) > _MOST_SHOWN:
        shown.append(f"({len(entries) - _MOST_SHOWN} more; narrow it with a query.)")
    return {"entries": entries}, "\n\n".join(shown)


def share(options: Namespace) -> Result:
    for entry in _entries(options):
        if _ID.findall(entry) == [options.id]:
            heading, _, body = entry.partition("\n\n")
            title = body.partition("\n")[0].removeprefix("Question: ")[:200]
            place = {**filing(options), "work_unit": None}
            saved = connected().save(
                f"{body}\n\nAnswered on {heading[3:13]}.", title=title, type="decision", mode="create", **place
            )
            return saved, f"{saved['action']} {saved['id']} {saved['path']}"
    raise ClientError(
        f"this project has no entry {options.id}; the id ends each heading of `teamrecall decisions show`"
    )
