"""The store's git repository."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from teamrecall.errors import Invalid, Unavailable
from teamrecall.language.redaction import redact
from teamrecall.memory.disk import LOCAL_FOLDER
from teamrecall.memory.place import PRIVATE_FOLDER
from teamrecall_shared.git import AUTHOR, IDENTITY, GitError, run_git

ABSENT = "000000"  # the mode of a path that a tree does not have
_OLDEST = (2, 38)  # for `merge-tree --write-tree`


class Entry(NamedTuple):
    mode: str  # ABSENT removes the path
    blob: str
    path: str


def stays_local(path: str) -> bool:
    """True for what is never committed, and never taken from a remote."""
    parts = [part.casefold().rstrip(". ") for part in re.split(r"[/\\]", path)]
    return parts[0] in (PRIVATE_FOLDER, LOCAL_FOLDER) or any(part in ("", ".git", "git~1") for part in parts)


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    def exists(self) -> bool:
        return (self.root / ".git").exists()

    def check(self) -> None:
        if not self.exists():
            raise Invalid(
                f"TEAMRECALL_GIT needs the store to be the root of its own repository; run `git init {self.root}`"
            )
        if tuple(map(int, re.findall(r"\d+", self.text("version"))[:2])) < _OLDEST:
            raise Invalid("TEAMRECALL_GIT needs git 2.38 or newer; upgrade git")

    def run(self, *words: str, feed: bytes = b"", also_fine: int = 0, env: dict[str, str] | None = None) -> bytes:
        try:
            return run_git(self.root, *words, feed=feed, also_fine=also_fine, env=IDENTITY | (env or {}))
        except GitError as error:
            raise Unavailable(redact(str(error))[0][:300]) from error

    def text(self, *words: str, feed: bytes = b"", also_fine: int = 0, env: dict[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*words, feed=feed, also_fine=also_fine, env=env)).strip()

    def resolve(self, name: str) -> str:
        """Empty where there is no such object."""
        return self.text("rev-parse", "--quiet", "--verify", name, also_fine=1)

    def store_blob(self, content: bytes) -> str:
        return self.text("hash-object", "-w", "--stdin", feed=content)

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

    def versions(self, path: str) -> list[tuple[str, str, int]]:
        """The commit, its author and its time, the newest first."""
        if not self.exists() or stays_local(path) or not self.resolve("HEAD"):
            return []
        listing = self.text("log", "--follow", "-200", "--format=%H%x00%an%x00%at", "--", f":(literal){path}")
        rows = (line.split("\0") for line in listing.split("\n") if line)
        return [(commit, author, int(seconds)) for commit, author, seconds in rows]
