"""`teamrecall import`: finds the files and sends them raw. Only the server parses them."""

from __future__ import annotations

import base64
import os
import re
import sys
import unicodedata
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path, PurePosixPath
from typing import Any

from teamrecall_client.api import Client
from teamrecall_client.commands import connected, filing, given
from teamrecall_client.errors import ClientError
from teamrecall_client.place import Workspace, git_lines
from teamrecall_shared.git import commit_times

_LARGEST_FILE, _BYTES_AT_ONCE, _FILES_AT_ONCE = 1_000_000, 1_500_000, 25
Item = dict[str, Any]


def _notes(top: Path, failed: list[Item]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        failed.append({"source": error.filename, "action": "failed", "reason": error.strerror})

    if top.is_file():
        yield top
    for folder, folders, names in os.walk(top, onerror=unreadable) if top.is_dir() else ():
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        for name in sorted(names):
            if name.lower().endswith((".md", ".markdown")) and not name.startswith((".", "~$")) and name != "MEMORY.md":
                yield Path(folder, name)


def _commit_times(root: Path, top: Path) -> dict[str, int]:
    """For files without uncommitted changes. In a fresh clone, every file's own time is today."""
    times = commit_times(root, top.relative_to(root).as_posix())
    for changed in git_lines(root, "-c", "core.quotepath=false", "diff", "--name-only", "HEAD"):
        times.pop(changed, None)
    return times


def _batches(top: Path, workspace: Workspace, notes: list[Path], failed: list[Item]) -> Iterator[list[Item]]:
    """A file is named by its place in its repository, so that every clone agrees, or else by its path."""
    prefix, base = (
        (workspace.axes()["project"], workspace.root) if workspace.is_repository else ("~", Path.home().resolve())
    )
    commits = _commit_times(workspace.root, top) if workspace.is_repository else {}
    batch: list[Item] = []
    size = 0
    for file in notes:
        inside = file.relative_to(base).as_posix() if file.is_relative_to(base) else ""
        source = unicodedata.normalize("NFC", f"{prefix}/{inside}" if inside else file.as_posix())
        try:
            if not file.resolve().is_relative_to(top) or not file.is_file():
                raise ClientError("it is a link that leads out of the folder, or no ordinary file")
            if file.stat().st_size > _LARGEST_FILE:
                raise ClientError("it is over 1 MB; split it")
            if re.search("[\ud800-\udfff]", source):
                raise ClientError("its name is not UTF-8; rename it")
            content, seconds = file.read_bytes(), commits.get(inside) or file.stat().st_mtime
        except (OSError, ClientError) as error:
            failed.append(
                {"source": source, "action": "failed", "reason": getattr(error, "strerror", None) or str(error)}
            )
            continue
        if batch and (len(batch) == _FILES_AT_ONCE or size + len(content) > _BYTES_AT_ONCE):
            yield batch
            batch, size = [], 0
        modified = datetime.fromtimestamp(int(seconds), timezone.utc).isoformat()
        batch.append({"source": source, "content": base64.b64encode(content).decode(), "modified": modified})
        size += len(content)
    if batch:
        yield batch


def _referred_to(reference: str, origin: Item, items: list[Item]) -> Item | None:
    """By a file's name, in the same folder first; by an ADR's number, in the same folder only."""
    folder, wanted = PurePosixPath(origin["source"]).parent, re.fullmatch(r"(?i)(?:adr[-_ ]?)?(\d+)", reference)
    found: list[tuple[bool, int, Item]] = []
    for item in items:
        path = PurePosixPath(item["source"])
        number = re.match(r"(?i)(?:adr[-_ ]?)?(\d+)", path.stem)
        by_number = wanted and number and int(number[1]) == int(wanted[1]) and path.parent == folder
        if item is not origin and item.get("id") and (by_number or path.stem.casefold() == reference.casefold()):
            found.append((path.parent != folder, len(found), item))
    return min(found)[2] if found else None


def _link_decisions(client: Client, settings: Item, items: list[Item]) -> list[str]:
    """Tells the server which memory supersedes which. Returns what could not be linked."""
    warnings, pairs = [], {}
    for item in items:
        for relation in ("superseded_by", "supersedes"):
            for reference in item.get(relation, ()):
                if other := _referred_to(reference, item, items):
                    older, newer = (item, other) if relation == "superseded_by" else (other, item)
                    pairs[older["id"], newer["id"]] = older["source"]
                else:
                    warnings.append(
                        f"{item['source']}: {relation.replace('_', ' ')} {reference}, which this run did not import"
                    )
    listed = [{"older": older, "newer": newer} for older, newer in pairs]
    for start in range(0, len(listed), 100):
        reply = client.call("POST", "/import", replacements=listed[start : start + 100], **settings)
        refused = reply["refused_replacements"]
        warnings += [f"{source}: {refused[older]}" for (older, _), source in pairs.items() if older in refused]
    return warnings


def run(options: Namespace) -> tuple[Item, str]:
    top = Path(options.path).expanduser().resolve()
    if not top.exists():
        raise ClientError(f"there is no {options.path}; name a folder of Markdown files")
    client, workspace = connected(), Workspace(top if top.is_dir() else top.parent)
    settings = {**filing(options), "work_unit": options.work_unit, **given(options, "visibility", "dry_run")}
    if not options.project and not Workspace(Path.cwd()).is_repository:
        settings["project"] = workspace.axes()["project"] if workspace.is_repository else None
    settings["personal"] = not workspace.is_repository
    items: list[Item] = []
    notes = list(_notes(top, items))
    if not notes and not items:
        raise ClientError(f"{options.path} holds no Markdown notes; name a folder that does")
    for batch in _batches(top, workspace, notes, items):
        items += client.call("POST", "/import", files=batch, **settings)["items"]
        print(
            f"{len(items)}/{len(notes)} files", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr, flush=True
        )
    warnings = _link_decisions(client, settings, items)

    tally = Counter(item["action"] for item in items)
    counts = {action: tally[action] for action in ("created", "updated", "unchanged", "skipped", "failed")}
    named = ("created", "updated", "skipped", "failed") if options.dry_run else ("skipped", "failed")
    lines = [
        f"{item['action']}: {item['source']} {item['reason']}".strip() for item in items if item["action"] in named
    ]
    lines += [
        f"secrets replaced: {item['source']} ({', '.join(item['redacted'])})" for item in items if item.get("redacted")
    ]
    lines += [f"not linked: {warning}" for warning in warnings]
    closing = ", ".join(f"{count} {action}" for action, count in counts.items())
    if private := sum(bool(item.get("private")) for item in items):
        closing += f"; {private} private"
    closing += f", in the project {settings['project'] or 'general'}"
    lines.append(f"{closing} (a dry run)" if options.dry_run else closing)
    return {**counts, "items": items, "warnings": warnings, "ok": not counts["failed"]}, "\n".join(lines)
