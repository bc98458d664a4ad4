"""Keeps work/ on a branch of its own, for a job that has only a fresh clone and may not push to main.

The branch holds nothing but work/ folders, so the rules always come from the clone, out of the job's reach.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from typing import TypeVar

from teamrecall_notebook.notebook import Notebook, NotebookError, decode, locked
from teamrecall_shared.git import IDENTITY, GitError, run_git

T = TypeVar("T")
_TRIES = 5


class _Branch:
    def __init__(self, notebook: Notebook, scratch: str) -> None:
        self._notebook, self._ref = notebook, f"refs/heads/{notebook.settings.state_branch}"
        self._env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_LITERAL_PATHSPECS": "1"}
        self._root = notebook.path
        self._prefix = self._text("rev-parse", "--show-prefix") + "work/"
        self._root = notebook.path / self._text("rev-parse", "--show-toplevel")
        if not self._text("config", "--default", "", "user.email"):  # some hosts accept only their user's commits
            self._env.update({name: os.environ.get(name, value) for name, value in IDENTITY.items()})
        self.tip = ""

    def _git(self, *words: str, feed: bytes = b"") -> bytes:
        try:
            return run_git(self._root, *words, feed=feed, env=self._env)
        except GitError as error:
            raise NotebookError(f"state_branch: {error}") from None

    def _text(self, *words: str) -> str:
        return os.fsdecode(self._git(*words)).strip()

    def remote_tip(self) -> str:
        return self._text("ls-remote", "origin", self._ref).partition("\t")[0]

    def pull(self) -> None:
        """Writes the branch's files over those in work/. Only plain files are taken."""
        self.tip = self.remote_tip()
        if not self.tip:
            return
        self._git("fetch", "--quiet", "origin", self._ref)
        wanted = {}
        for row in filter(
            None, os.fsdecode(self._git("ls-tree", "-r", "-z", self.tip, "--", self._prefix)).split("\0")
        ):
            facts, _, path = row.partition("\t")
            if facts.startswith("100"):
                wanted[path[len(self._prefix) :]] = facts.split()[2]
        blobs = self._git("cat-file", "--batch", feed="".join(f"{blob}\n" for blob in wanted.values()).encode())
        start = 0
        for name in wanted:
            end_of_head = blobs.index(b"\n", start) + 1
            start = end_of_head + int(blobs[start:end_of_head].split()[2]) + 1
            text = decode(blobs[end_of_head : start - 1], name)
            if self._notebook.read(f"work/{name}") != text or not text:
                self._notebook.write_work(name, text)

    def push(self, message: str) -> None:
        if not self._notebook.work_files("**/*"):
            return
        self._git("read-tree", self.tip or "--empty")
        self._git("add", "--all", "--force", "--", self._prefix)
        tree = self._text("write-tree")
        if not self.tip or tree != self._text("rev-parse", f"{self.tip}^{{tree}}"):
            commit = self._text("commit-tree", tree, "-m", message, *(["-p", self.tip] if self.tip else []))
            self._git("push", "--quiet", "origin", f"{commit}:{self._ref}")


def transact(notebook: Notebook, step: Callable[[], T], change: str = "") -> T:
    """Runs a step on the latest state. One that names a `change` is on the branch before this returns.

    If another clone pushed first, the step runs again on what it pushed.
    """
    with locked(notebook.path):
        if not notebook.settings.state_branch:
            return step()
        with tempfile.TemporaryDirectory() as scratch:
            branch, tries = _Branch(notebook, scratch), _TRIES
            while True:
                branch.pull()
                before = set(notebook.work_files("**/*"))
                result = step()
                try:
                    if change:
                        branch.push(f"{notebook.name}: {change}")
                    return result
                except NotebookError:
                    for name in set(notebook.work_files("**/*")) - before:
                        (notebook.path / "work" / name).unlink()
                    tries -= 1
                    if not tries or branch.remote_tip() == branch.tip:
                        raise
