"""What a repository's files hold, and what git knows of them. A file in a submodule is asked of the submodule.

A stored path or commit is somebody's text. Git gets it on standard input, or after `--` as a literal path, or once it
has proved to be hexadecimal.
"""

from __future__ import annotations

import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from teamrecall_shared.git import GitError, run_git

_LARGEST = 2_000_000  # bytes of a file that are read
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}  # a partial clone would fetch what it lacks


class Commit(NamedTuple):
    name: str  # abbreviated
    seconds: int


def is_plain_path(path: str) -> bool:
    return path.isprintable() and not {".", "..", "", ".git"} & set(path.split("/"))


def is_commit(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-fA-F]{7,64}", name))


class Checkout:
    """Methods that ask git, except `is_ancestor`, raise GitError where git cannot tell or the time is up."""

    def __init__(self, root: Path, seconds: float) -> None:
        self._root, self._deadline = root, time.monotonic() + seconds

    def _run(self, *words: str, feed: str = "", within: str = "") -> bytes:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise GitError("the time is up")
        return run_git(self._root / within, *words, feed=os.fsencode(feed), env=_OFFLINE, seconds=left)

    def git(self, *words: str, within: str = "") -> str:
        return os.fsdecode(self._run(*words, within=within))

    def _submodule_of(self, path: str) -> str:
        """With its last slash. Empty for a file of the repository itself."""
        folders = (path[: slash.end()] for slash in re.finditer("/", path))
        return max((each for each in folders if self._lies_within(each + ".git")), key=len, default="")

    def _lies_within(self, path: str) -> bool:
        file = self._root / path
        return os.path.lexists(file) and Path(os.path.realpath(file)).is_relative_to(os.path.realpath(self._root))

    def content(self, path: str) -> bytes | None:
        """As it is in the folder now, committed or not."""
        try:
            if not (is_plain_path(path) and self._lies_within(path) and (self._root / path).is_file()):
                return None
            with (self._root / path).open("rb") as file:
                return file.read(_LARGEST)
        except OSError:
            return None

    def content_in(self, commit: str, path: str) -> bytes | None:
        heading, _, rest = self._run("cat-file", "--batch", feed=f"{commit}:{path}\n").partition(b"\n")
        return rest[:-1][:_LARGEST] if re.fullmatch(rb"[0-9a-f]+ blob \d+", heading) else None

    def files_among(self, paths: list[str]) -> list[str]:
        """Those that git tracks, or would. An ignored file may hold secrets, and teammates do not have it."""
        present = {path: self._submodule_of(path) for path in paths if is_plain_path(path) and self._lies_within(path)}
        listed: set[str] = set()
        for folder in set(present.values()):
            own = [path for path, its in present.items() if its == folder and (self._root / path).is_file()]
            if literals := [f":(literal){path[len(folder) :]}" for path in own]:
                names = self.git("ls-files", "-zco", "--exclude-standard", "--", *literals, within=folder)
                listed.update(folder + name for name in names.split("\0"))
        return [path for path in present if path in listed]

    def last_commit(self, path: str) -> Commit | None:
        folder = self._submodule_of(path)
        found = self.git(
            "log", "-1", "--format=%h %ct", "--", f":(literal){path[len(folder) :]}", within=folder
        ).split()
        return Commit(found[0], int(found[1])) if found else None

    def fate(self, commit: Commit, path: str) -> tuple[bool, str | None]:
        """Whether the commit took the file away, and its new name if it has one."""
        folder = self._submodule_of(path)
        words = ("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=DR", f"{commit.name}^", commit.name)
        fields = iter(self.git(*words, within=folder).split("\0")[:-1])
        names = {next(fields): None if status == "D" else folder + next(fields) for status in fields}
        return path[len(folder) :] in names, names.get(path[len(folder) :])

    def is_ancestor(self, earlier: str, later: str) -> bool:
        """False also where this clone lacks either commit, or the time is up."""
        try:
            self.git("merge-base", "--is-ancestor", earlier, later)
        except GitError:
            return False
        return True
