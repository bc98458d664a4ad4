"""The store's git repository."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from teamrecall.errors import Invalid, Unavailable
from teamrecall.memory.disk import LOCAL_FOLDER
from teamrecall.memory.place import PRIVATE_FOLDER
from teamrecall_shared.git import AUTHOR, IDENTITY, GitError, run_git
from teamrecall_shared.redaction import redact

ABSENT = "000000"  # the mode of a path that a tree does not have
_LOOSE_OBJECTS = 500  # each commit leaves several, and a large folder's tree is tens of kilobytes
_MOST_COMMITS = 200  # in a history
_OLDEST = (2, 38)  # for `merge-tree --write-tree`


class Entry(NamedTuple):
    mode: str  # ABSENT removes the path
    blob: str
    path: str


class Commit(NamedTuple):
    """One that changed a file."""

    id: str
    author: str
    seconds: int
    path: str
    blob: str
    is_edit: bool  # as against adding, copying or renaming it


def stays_local(path: str) -> bool:
    """True for what is never committed, and never taken from a remote."""
    parts = [part.casefold().rstrip(". ") for part in re.split(r"[/\\]", path)]
    return parts[0] in (PRIVATE_FOLDER, LOCAL_FOLDER) or any(part in ("", ".git", "git~1") for part in parts)


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    def exists(self) -> bool:
        return (self.root / ".git").exists()

    def prepare(self) -> None:
        """Makes the store a repository, unless it lies in somebody else's."""
        if not self.exists():
            if any((folder / ".git").exists() for folder in self.root.parents):
                raise Invalid(
                    f"TEAMRECALL_GIT needs the store to be the root of its own repository; run `git init {self.root}`"
                )
            self.run("init", "--quiet", "--initial-branch", "main")
        if tuple(map(int, re.findall(r"\d+", self.text("version"))[:2])) < _OLDEST:
            raise Invalid("TEAMRECALL_GIT needs git 2.38 or newer; upgrade git")

    def run(self, *words: str, feed: bytes = b"", also_fine: int = 0, env: dict[str, str] | None = None) -> bytes:
        # Git must never look above the store, as it would while the store's volume is away.
        confined = {"GIT_DIR": str(self.root / ".git"), "GIT_WORK_TREE": str(self.root)}
        try:
            return run_git(self.root, *words, feed=feed, also_fine=also_fine, env=IDENTITY | confined | (env or {}))
        except GitError as error:
            raise Unavailable(redact(str(error))[0][:300]) from error

    def text(self, *words: str, feed: bytes = b"", also_fine: int = 0, env: dict[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*words, feed=feed, also_fine=also_fine, env=env)).strip()

    def resolve(self, name: str) -> str:
        """Empty where there is no such object."""
        return self.text("rev-parse", "--quiet", "--verify", name, also_fine=1)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return bool(older and newer) and self.text("merge-base", older, newer, also_fine=1) == older

    def pack_if_due(self) -> None:
        self.run("-c", f"gc.auto={_LOOSE_OBJECTS}", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")

    def store_blob(self, content: bytes) -> str:
        return self.text("hash-object", "-w", "--stdin", feed=content)

    def blobs(self, ids: Sequence[str]) -> Iterator[bytes]:
        output = io.BytesIO(self.run("cat-file", "--batch", feed="".join(f"{each}\n" for each in ids).encode()))
        for head in output:
            yield output.read(int(head.split()[2]) + 1)[:-1]

    def stage(self, entries: Iterable[Entry], env: dict[str, str] | None = None) -> None:
        listing = "".join(f"{mode} {blob}\t{path}\0" for mode, blob, path in entries)
        self.run("update-index", "-z", "--index-info", feed=os.fsencode(listing), env=env)

    def removal(self, path: str) -> Entry:
        return Entry(ABSENT, self.store_blob(b""), path)

    def commit_staged(self, message: str, author: str = AUTHOR) -> None:
        head, tree = self.resolve("HEAD"), self.text("write-tree")
        if tree != (self.resolve("HEAD^{tree}") if head else self.text("mktree")):
            name = re.sub(r"[<>\n]", "", author).strip(" .,:;\"'\\") or AUTHOR
            parents = ["-p", head] if head else []
            commit = self.text("commit-tree", tree, *parents, feed=message.encode(), env={"GIT_AUTHOR_NAME": name})
            self.run("update-ref", "HEAD", commit, head)

    def commits_of(self, path: str) -> list[Commit]:
        """The newest first. Git follows a file to any that resembled it, so the older ones may be another's."""
        if not self.exists() or stays_local(path) or not self.resolve("HEAD"):
            return []
        options = ("--follow", f"-{_MOST_COMMITS}", "--raw", "--no-abbrev", "-z", "--format=%x01%H%x00%an%x00%at")
        commits = []
        for entry in os.fsdecode(self.run("log", *options, "--", f":(literal){path}")).split("\x01")[1:]:
            commit, author, seconds, *change = entry.rstrip("\0").split("\0")
            if change:
                *_, blob, status = change[0].split()
                if status != "D":
                    commits.append(Commit(commit, author, int(seconds), change[-1], blob, status == "M"))
        return commits
