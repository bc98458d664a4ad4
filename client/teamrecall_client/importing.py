"""`teamrecall import`: sends the files as they are, and gives an account of what the server made of them."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections import Counter
from functools import partial, reduce
from operator import add
from pathlib import Path

from teamrecall_client import progress
from teamrecall_client.api import Client
from teamrecall_client.commands import connected, filing, given
from teamrecall_client.errors import ClientError, Refused
from teamrecall_client.local_notes import Item, LocalNotes, in_batches
from teamrecall_client.place import Workspace
from teamrecall_shared.import_limits import MOST_GONE, MOST_RETIRED

ACTIONS = ("created", "updated", "unchanged", "skipped", "failed")
_OF_ANY_FILE = ("source", "content", "modified")
_MOST_NAMED = 20  # created or updated files, outside a dry run


def run(options: Namespace) -> tuple[Item, str]:
    tops = {Path(path).expanduser().resolve(): path for path in options.path}
    if missing := next((path for top, path in tops.items() if not top.exists()), None):
        raise ClientError(f"there is no {missing}; name a folder of Markdown files")
    client = connected()
    results, texts = zip(*(_import(client, top, path, options) for top, path in tops.items()))
    total = {name: reduce(add, (result[name] for result in results)) for name in results[0]}
    has_written = not options.dry_run and (total["created"] or total["updated"])
    meaning = progress.state_of_meaning(client, wait=sys.stderr.isatty()) if has_written else ""
    if "words works now" in meaning:
        print(meaning, file=sys.stderr)
    return {**total, "ok": not total["failed"]}, "\n".join(texts)


def _import(client: Client, top: Path, path: str, options: Namespace) -> tuple[Item, str]:
    workspace = Workspace(top if top.is_dir() else top.parent)
    settings = {**filing(options), "work_unit": options.work_unit, **given(options, "visibility", "dry_run")}
    if not options.project and not Workspace(Path.cwd()).is_repository:
        settings["project"] = workspace.axes()["project"] if workspace.is_repository else None
    settings["personal"] = not workspace.is_repository
    sources = LocalNotes(top, workspace)
    earlier = _known(client, sources.name_of(top), settings)
    if not (sources.files or sources.set_aside or earlier):
        raise ClientError(f"{path} holds no Markdown notes; name a folder that does")

    sent = set(map(sources.name_of, sources.files))
    gone = [each["source"] for each in earlier if each["source"] not in sent and not sources.exists(each["source"])]
    items = _send(client, sources, gone, settings) + sources.set_aside
    renamed = {item.get("renamed_from") for item in items}
    withheld = {item["source"] for item in items if item["action"] == "skipped" and not item.get("id")}
    missing = {*gone, *withheld} - renamed
    deleted = [each["source"] for each in earlier if each["source"] in missing and not each["is_retired"]]
    if options.retire:
        for start in range(0, len(deleted), MOST_RETIRED):
            items += client.call("POST", "/import", retire=deleted[start : start + MOST_RETIRED], **settings)["items"]
    now_known = [] if options.dry_run else _known(client, sources.name_of(top), settings)
    warnings = [
        f"{each['source']}: superseded by {', '.join(each['unlinked'])}, which is not in the store"
        for each in now_known
        if each["unlinked"]
    ]

    counts = Counter(item["action"] for item in items)
    result = {**{action: counts[action] for action in (*ACTIONS, "retired")}, "items": items, "deleted": deleted}
    lines = lines_of(items, options.dry_run) + [f"not linked: {warning}" for warning in warnings]
    if not options.retire:
        lines += [
            f"deleted: {source} is gone or no longer shared; --retire stops its memory from answering"
            for source in deleted
        ]
    lines.append(_closing(items, counts, settings["project"], options.dry_run))
    return {**result, "warnings": warnings}, "\n".join(lines)


def _known(client: Client, prefix: str, settings: Item) -> list[Item]:
    """What was imported from here before. The first release's server cannot say."""
    try:
        known: list[Item] = client.call("POST", "/import", under=prefix, **settings)["known"]
    except Refused as refusal:
        if "under: unknown field" not in str(refusal):
            raise
        print("This server cannot follow renames or link superseded notes; upgrade it.", file=sys.stderr)
        return []
    return known


def _send(client: Client, sources: LocalNotes, gone: list[str], settings: Item) -> list[Item]:
    items: list[Item] = []
    for batch in in_batches(sources.as_sent()):
        renamed = {item.get("renamed_from") for item in items}
        candidates = [source for source in gone if source not in renamed][:MOST_GONE]
        send = partial(client.call, "POST", "/import", gone=candidates or None, **settings)
        try:
            items += send(files=batch)["items"]
        except Refused as refusal:
            if "_by: unknown field" not in str(refusal):  # a server from before rule files
                raise
            items += send(files=[{name: file[name] for name in _OF_ANY_FILE} for file in batch])["items"]
        end = "\r" if sys.stderr.isatty() else "\n"
        print(f"{len(items)}/{len(sources.files)} files", end=end, file=sys.stderr, flush=True)
    return items


def lines_of(items: list[Item], dry_run: bool) -> list[str]:
    changed = [item for item in items if item["action"] in ("created", "updated")]
    lines = []
    for item in items:
        source, action = item["source"], item["action"]
        if item.get("renamed_from"):
            lines.append(f"renamed: {item['renamed_from']} -> {source}")
        elif action in ("skipped", "failed", "retired") or (
            action != "unchanged" and (dry_run or len(changed) <= _MOST_NAMED)
        ):
            lines.append(f"{action}: {source} {item.get('reason', '')}".strip())
    for item in changed:
        source = item["source"]
        if item.get("superseded_by"):
            lines.append(f"superseded: {source}, by {', '.join(item['superseded_by'])}")
        elif item.get("status"):
            lines.append(f"{item['status']}: {source}, by its own status")
        lines += [f"superseded: {older}, by {source}" for older in item["supersedes"]]
        lines += [f"note: {source}, {note}" for note in item.get("notes", ())]
        if item["redacted"]:
            lines.append(f"secrets replaced: {source} ({', '.join(item['redacted'])})")
    return lines


def _closing(items: list[Item], counts: Counter[str], project: str | None, dry_run: bool) -> str:
    closing = ", ".join(f"{counts[action]} {action}" for action in ACTIONS)
    others = {
        "private": sum(bool(item.get("private")) for item in items),
        "superseded": sum(item.get("status") == "superseded" for item in items),
        "retired": counts["retired"],
    }
    closing += "".join(f"; {count} {name}" for name, count in others.items() if count)
    closing += f", in the project {project or 'general'}"
    return f"{closing} (a dry run)" if dry_run else closing
