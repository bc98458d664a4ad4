"""Ties a memory to its files as they are when it is saved, and says how they have moved on when it is recalled."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from teamrecall_client.checkout import Checkout, Commit, is_commit, is_plain_path
from teamrecall_client.fingerprints import Fingerprint
from teamrecall_client.place import Workspace
from teamrecall_shared.git import GitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from teamrecall_client.shapes import Hit, Recalled

_MOST_PATHS = 20
_MOST_CITED = 200  # words that look like a path
_MOST_TOLD = 3  # for each hit
_MOST_RENAMES = 10
_SECONDS = 3.0
_WORD = re.compile(r"[A-Za-z0-9_.@+/-]{3,200}")
_KANA = re.compile("[ぁ-ヿ]")
_WORDING = {  # in English and in Japanese
    "deleted": (
        "{path} was deleted since, in commit {commit}.",
        "{path} はその後、コミット {commit} で削除されました。",
    ),
    "renamed": (
        "{path} was renamed to {to} since, in commit {commit}.",
        "{path} はその後、コミット {commit} で {to} に改名されました。",
    ),
    "changed": (
        "{path} has changed much since, last in commit {commit}.",
        "{path} はその後、大きく変更されました（最後はコミット {commit}）。",
    ),
}


def from_root(workspace: Workspace, folder: Path, named: list[str]) -> list[str]:
    """Paths that were typed in `folder`, from the repository's root. One that is not there stays as it was typed."""
    paths = (workspace.relative(folder / name) if os.path.lexists(folder / name) else name for name in named)
    return list(filter(None, paths))


def written_against(workspace: Workspace, folder: Path, text: str, named: list[str]) -> dict[str, Any]:
    """A save's `commit`, its `paths`, which are the files that are named or cited, and their `fingerprints`."""
    paths = from_root(workspace, folder, named)
    fields: dict[str, Any] = {}
    cited = list(dict.fromkeys(word.rstrip(".") for word in _WORD.findall(text) if "." in word[:-1] or "/" in word))
    from_here = [workspace.relative(folder / word) for word in cited[:_MOST_CITED]]
    with suppress(GitError):
        checkout = Checkout(workspace.root, _SECONDS)
        files = checkout.files_among([*paths, *cited[:_MOST_CITED], *filter(None, from_here)])
        paths += files
        contents = {path: checkout.content(path) for path in list(dict.fromkeys(paths))[:_MOST_PATHS] if path in files}
        taken = {path: str(Fingerprint.of(content, time.time())) for path, content in contents.items() if content}
        fields |= {"fingerprints": taken} if taken else {}
        fields["commit"] = checkout.git("rev-parse", "--verify", "HEAD").strip()
    return {**fields, "paths": list(dict.fromkeys(paths))[:_MOST_PATHS] or None}


def check_hits(reply: Recalled, workspace: Workspace, project: str | None, seconds: float = _SECONDS) -> None:
    """Adds a warning for each cited file that moved on, and takes out the warning of age where none did."""
    checkout, lines = Checkout(workspace.root, seconds), reply["text"].split("\n")
    for number, hit in enumerate(reply["hits"], 1):
        # Only a commit can show that another project's memory is about this repository.
        is_ours, commit = hit["project"].casefold() == (project or "").casefold(), hit.get("commit") or ""
        if not hit.get("paths") or not (is_ours or (is_commit(commit) and checkout.is_ancestor(commit, "HEAD"))):
            continue
        try:
            warnings, is_untouched = _moved(checkout, hit, is_japanese=bool(_KANA.search(reply["text"])))
        except GitError:
            continue
        hit["warnings"] = hit.get("warnings", []) + warnings
        for at, line in enumerate(lines):
            if line.startswith(f"# {number}. ") and f"(id: {hit['id']}," in line:
                lines[at + 1 : at + 1] = [f"> {warning}" for warning in warnings]
                break
        if is_untouched and (of_age := hit.get("age_warning")):
            hit["warnings"].remove(of_age)
            hit["age_warning"] = None
    if reply.get("age_note") and not any(hit["age_warning"] for hit in reply["hits"]):
        lines, reply["age_note"] = [line for line in lines if line != reply["age_note"]], None
    reply["text"] = "\n".join(lines)


def _moved(checkout: Checkout, hit: Hit, is_japanese: bool) -> tuple[list[str], bool]:
    """The warnings, and whether its files are known to be untouched."""
    warnings, untouched = [], []
    is_exact = bool(hit["commit"] or hit.get("fingerprints"))
    for path, then in _as_they_were(checkout, hit):
        now = checkout.content(path)
        untouched.append(now is not None and then.is_of(now))
        has_moved = now is None or (is_exact and not untouched[-1] and then.differs_much_from(now))
        last = checkout.last_commit(path) if has_moved else None
        if not last or not _came_after(checkout, last, then, hit["commit"]):
            continue
        if now is not None:
            warnings.append(_WORDING["changed"][is_japanese].format(path=path, commit=last.name))
        elif gone := _followed(checkout, last, path):
            wording = _WORDING["renamed" if gone[1] else "deleted"][is_japanese]
            warnings.append(wording.format(path=path, commit=gone[0].name, to=gone[1]))
        if len(warnings) == _MOST_TOLD:
            break
    return [" ".join(each.split()) for each in warnings], is_exact and bool(untouched) and all(untouched)


def _as_they_were(checkout: Checkout, hit: Hit) -> Iterator[tuple[str, Fingerprint]]:
    """A file without a fingerprint is looked up in the memory's commit. Without that, the day stands in for one."""
    base = hit["commit"]
    for path in filter(is_plain_path, hit["paths"]):
        if stored := Fingerprint.parse(hit.get("fingerprints", {}).get(path, "")):
            yield path, stored
            continue
        if base is None:
            base = checkout.git("rev-list", "-1", "--first-parent", f"--before={hit['updated']}", "HEAD").strip()
        if is_commit(base) and (content := checkout.content_in(base, path)) is not None:
            yield (
                path,
                Fingerprint.of(content, datetime.fromisoformat(hit["updated"].replace("Z", "+00:00")).timestamp()),
            )


def _came_after(checkout: Checkout, change: Commit, then: Fingerprint, saved_on: str | None) -> bool:
    """If not, this checkout is behind the memory, which may be from a branch that is not merged yet."""
    if saved_on and is_commit(saved_on):
        if checkout.is_ancestor(change.name, saved_on):
            return False
        if checkout.is_ancestor(saved_on, change.name):
            return True
    return change.seconds >= then.taken


def _followed(checkout: Checkout, commit: Commit, path: str) -> tuple[Commit, str | None] | None:
    """The commit that last took the file away, and its name now. None where no commit did, as in a sparse checkout."""
    found = None
    for _ in range(_MOST_RENAMES):
        is_gone, to = checkout.fate(commit, path)
        if not is_gone:
            break
        found = commit, to
        if not to or checkout.content(to) is not None or not (later := checkout.last_commit(to)):
            break
        commit, path = later, to
    return found
