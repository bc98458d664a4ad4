"""The default branch, and the files that it tracks."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from teamrecall_client.errors import ClientError
from teamrecall_client.place import git_lines
from teamrecall_shared.git import run_git

_USUAL = ("main", "master", "trunk", "develop", "development")
# Or else git maps a whole pack into memory.
_FRUGAL = ("-c", "core.packedGitLimit=64m", "-c", "core.packedGitWindowSize=8m", "-c", "core.deltaBaseCacheLimit=32m")
_BLOBS_AT_ONCE = 50
_LINK, _SUBMODULE = "120000", "160000"


class Tip(NamedTuple):
    branch: str
    commit: str
    seconds: int


class File(NamedTuple):
    blob: str
    is_link: bool


def as_path(name: bytes) -> str:
    return unicodedata.normalize("NFC", name.decode(errors="replace"))


def default_branch(root: Path, chosen: str | None = None, last_read: str | None = None) -> Tip | None:
    """As the remote had it at the last fetch, so that unpushed commits stay out. None in an empty repository."""
    fields = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)"
    refs = {
        words[0]: words[1:]
        for words in map(str.split, git_lines(root, "for-each-ref", fields, "refs/heads", "refs/remotes"))
    }
    remotes = [name.split("/")[2] for name in refs if name.startswith("refs/remotes/")]
    remote = next((name for name in ("upstream", "origin") if name in remotes), next(iter(remotes), None))
    under = f"refs/remotes/{remote}/" if remote else "refs/heads/"
    branches = [name.removeprefix(under) for name in refs if name.startswith(under)]
    head = "".join(refs.get(f"{under}HEAD", ())[2:]).removeprefix(under)
    # A clone of a colleague's folder takes whatever they had checked out for the remote's HEAD.
    likeliest_first = [chosen] if chosen else [head if head in _USUAL else None, last_read, head, *_USUAL]
    if not (remote or chosen or last_read) and len(branches) == 1:
        likeliest_first += branches
    if branch := next((name for name in likeliest_first if name in branches), None):
        return Tip(branch, refs[under + branch][0], int(refs[under + branch][1]))
    if not refs and not git_lines(root, "rev-parse", "--quiet", "--verify", "HEAD"):
        return None
    wanted = f"the branch {chosen or last_read}" if chosen or last_read else "the default branch"
    raise ClientError(f"this clone lacks {wanted}; fetch it, or name it as `branch` under `sync` in .teamrecall.json")


class Tree:
    """Methods that ask git raise GitError."""

    def __init__(self, root: Path, tip: Tip) -> None:
        self.root, self.tip = root, tip

    def git(self, *words: str, feed: str = "") -> bytes:
        return run_git(self.root, *_FRUGAL, *words, feed=os.fsencode(feed))

    @cached_property
    def files(self) -> dict[str, File]:
        rows = (
            row.split(b"\t", 1) for row in self.git("ls-tree", "-rz", "--full-tree", self.tip.commit).split(b"\0")[:-1]
        )
        listed = ((facts.decode().split(), as_path(name)) for facts, name in rows)
        return {path: File(blob, mode == _LINK) for (mode, _, blob), path in listed if mode != _SUBMODULE}

    def sizes(self, paths: Sequence[str]) -> dict[str, int]:
        feed = "".join(f"{self.files[path].blob}\n" for path in paths)
        sizes = self.git("cat-file", "--batch-check=%(objectsize)", feed=feed).splitlines()
        return {path: int(size) if size.isdigit() else 0 for path, size in zip(paths, sizes)}

    def contents(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for start in range(0, len(paths), _BLOBS_AT_ONCE):
            batch = paths[start : start + _BLOBS_AT_ONCE]
            output, at = self.git("cat-file", "--batch", feed="".join(f"{self.files[p].blob}\n" for p in batch)), 0
            for path in batch:
                begins = output.index(b"\n", at) + 1
                size = output[at:begins].split()[-1]
                if not size.isdigit():
                    raise ClientError(f"this clone lacks the content of {path}; fetch it, or clone again")
                yield path, output[begins : begins + int(size)]
                at = begins + int(size) + 1

    def text(self, path: str) -> str:
        return next(self.contents([path]))[1].decode("utf-8-sig", errors="replace")

    def matching(self, patterns: Sequence[str], folder: str) -> set[str]:
        """The files that these gitignore patterns, read in `folder`, stand for."""
        found: set[str] = set()
        for pattern in patterns:
            glob = pattern.removeprefix("!").removeprefix("./").rstrip("/")
            glob = glob.lstrip("/") if "/" in glob or pattern.startswith("./") else f"**/{glob}"
            within = "".join(f"\\{each}" if each in "*?[]\\" else each for each in folder)
            specs = [os.fsdecode(f":(top,glob){within}{glob}{below}".encode()) for below in ("", "/**")]
            listing = self.git("diff-tree", "-r", "-z", "--name-only", self._empty_tree, self.tip.commit, "--", *specs)
            paths = set(map(as_path, listing.split(b"\0")[:-1]))
            found = found - paths if pattern.startswith("!") else found | paths
        return found

    @cached_property
    def _empty_tree(self) -> str:
        return self.git("hash-object", "-t", "tree", "--stdin").decode().strip()

    @cached_property
    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository").strip() == b"true"

    @cached_property
    def is_partial(self) -> bool:
        """Such a clone would download each old file that is compared."""
        return bool(git_lines(self.root, "config", "--get-regexp", r"^remote\..*\.promisor$", "true"))

    @cached_property
    def first_commit(self) -> str | None:
        if self.is_shallow:
            return None
        return self.git("rev-list", "--max-parents=0", "--first-parent", self.tip.commit).decode().split()[-1]
