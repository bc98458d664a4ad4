"""Ties a memory to the code when it is saved, and says how that code has moved on when it is recalled.

A stored path or commit is somebody's text. Git gets it on standard input, or after `--` as a literal path, or once it
has proved to be hexadecimal.
"""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from teamrecall_client.place import Workspace
from teamrecall_shared.git import GitError, run_git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from teamrecall_client.shapes import Hit, Recalled

_MOST_PATHS = 20
_MOST_CITED = 200  # words that look like a path
_MOST_TOLD = 3  # for each hit
_MUCH = 0.5  # of a file's lines
_SECONDS = 3.0
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}  # a partial clone would fetch what it lacks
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


class _Checkout:
    """Each method raises GitError where git cannot tell, or the time is up."""

    def __init__(self, root: Path, seconds: float) -> None:
        self._root, self._deadline = root, time.monotonic() + seconds

    def git(self, *words: str, feed: str = "") -> str:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise GitError("the time is up")
        return os.fsdecode(run_git(self._root, *words, feed=os.fsencode(feed), env=_OFFLINE, seconds=left))

    def blobs(self, commit: str, paths: list[str]) -> dict[str, str]:
        """Of those paths that are files in that commit."""
        paths = [path for path in paths if path.isprintable() and not {".", "..", ""} & set(path.split("/"))]
        lines = self.git("cat-file", "--batch-check", feed="".join(f"{commit}:{path}\n" for path in paths)).splitlines()
        found = (re.fullmatch(r"([0-9a-f]+) blob \d+", line) for line in lines)
        return {path: blob[1] for path, blob in zip(paths, found) if blob}

    def last_commit(self, base: str, path: str) -> str:
        return self.git("log", "-1", "--format=%h", f"{base}..HEAD", "--", f":(literal){path}").strip()

    def new_name(self, commit: str, path: str) -> str | None:
        fields = self.git("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", f"{commit}^", commit)
        names = fields.split("\0")
        return dict(zip(names[1::3], names[2::3])).get(path)

    def differs_much(self, before: str, after: str) -> bool:
        counts = self.git("diff", "--numstat", "--no-ext-diff", "--no-textconv", before, after).split()[:2]
        lines = [int(count) for count in counts if count.isdecimal()]
        return bool(lines) and max(lines) >= _MUCH * self.git("cat-file", "blob", before).count("\n")


def written_against(workspace: Workspace, folder: Path, text: str, named: list[str]) -> dict[str, Any]:
    """A save's `commit` and `paths`: the files that are named, and those of the commit that the text cites."""
    paths = [workspace.relative(folder / name) if os.path.lexists(folder / name) else name for name in named]
    fields: dict[str, Any] = {}
    with suppress(GitError):
        checkout = _Checkout(workspace.root, _SECONDS)
        fields["commit"] = checkout.git("rev-parse", "--verify", "HEAD").strip()
        cited = list(dict.fromkeys(word.rstrip(".") for word in _WORD.findall(text) if "." in word[:-1] or "/" in word))
        from_here = [workspace.relative(folder / word) for word in cited[:_MOST_CITED]]
        paths += checkout.blobs("HEAD", [*cited[:_MOST_CITED], *filter(None, from_here)])
    return {**fields, "paths": list(dict.fromkeys(filter(None, paths)))[:_MOST_PATHS] or None}


def check_hits(reply: Recalled, workspace: Workspace, project: str | None, seconds: float = _SECONDS) -> None:
    """Adds a warning for each cited file that moved on, and takes out the warning of age where none did."""
    checkout, lines = _Checkout(workspace.root, seconds), reply["text"].split("\n")
    for number, hit in enumerate(reply["hits"], 1):
        # Only a commit can show that another project's memory is about this repository.
        if not hit.get("paths") or not (hit["commit"] or hit["project"].casefold() == (project or "").casefold()):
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


def _moved(checkout: _Checkout, hit: Hit, is_japanese: bool) -> tuple[list[str], bool]:
    """The warnings, and whether its files are known to be untouched. Without a commit, the day stands in for one."""
    base = hit["commit"] or checkout.git("rev-list", "-1", "--first-parent", f"--before={hit['updated']}", "HEAD")
    base = base.strip()
    if not re.fullmatch("[0-9a-fA-F]{7,64}", base):
        return [], False
    then = checkout.blobs(base, hit["paths"])
    if not then:
        return [], False
    checkout.git("merge-base", "--is-ancestor", base, "HEAD")
    now = checkout.blobs("HEAD", list(then))
    warnings = []
    for path, blob in then.items():
        if path not in now:
            commit = checkout.last_commit(base, path)
            to = checkout.new_name(commit, path)
            warnings.append(
                _WORDING["renamed" if to else "deleted"][is_japanese].format(path=path, to=to, commit=commit)
            )
        elif now[path] != blob and hit["commit"] and checkout.differs_much(blob, now[path]):
            warnings.append(_WORDING["changed"][is_japanese].format(path=path, commit=checkout.last_commit(base, path)))
        if len(warnings) == _MOST_TOLD:
            break
    return [" ".join(warning.split()) for warning in warnings], bool(hit["commit"]) and now == then
