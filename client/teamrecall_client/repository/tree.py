"""The files that a branch tracks."""

from __future__ import annotations

import os
import posixpath
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from teamrecall_client.errors import ClientError
from teamrecall_client.place import git_lines
from teamrecall_shared.git import run_git
from teamrecall_shared.rule_files import rule_file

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
    """With plain single spaces, as the server keeps it."""
    return " ".join(unicodedata.normalize("NFC", name.decode(errors="replace")).split())


def _pathspecs(pattern: str, folder: str, magic: str = "") -> list[str]:
    """Git compares bytes, and a name may have been committed in either Unicode form."""
    glob = pattern.removeprefix("!").rstrip("/")
    glob = glob.removeprefix("./").lstrip("/") if "/" in glob else f"**/{glob}"
    within = "".join(f"\\{each}" if each in "*?[]\\" else each for each in folder)
    forms = {unicodedata.normalize("NFC", within + glob), unicodedata.normalize("NFD", within + glob)}
    return [os.fsdecode(f":(top,glob{magic}){form}{below}".encode()) for form in forms for below in ("", "/**")]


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

    @cached_property
    def linked_rules(self) -> dict[str, str]:
        """Real paths, by the paths in a rules folder that lead to them. The latter are added to `files`."""
        links = [path for path, file in self.files.items() if file.is_link and "/." in f"/{path}"]
        found = {}
        for link, content in self.contents(links):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(link), as_path(content)))
            for real in (path for path in self.files if path == target or path.startswith(f"{target}/")):
                file = rule_file(path := link + real.removeprefix(target))
                if file and file.format != "folder" and not (rule_file(real) or self.files[real].is_link):
                    found[path] = real
        self.files.update({path: self.files[real] for path, real in found.items()})
        return found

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
            specs = _pathspecs(pattern, folder)
            listing = self.git("diff-tree", "-r", "-z", "--name-only", self._empty_tree, self.tip.commit, "--", *specs)
            paths = set(map(as_path, listing.split(b"\0")[:-1]))
            found = found - paths if pattern.startswith("!") else found | paths
        return found

    def commits_touching(self, patterns: Sequence[str], folder: str) -> set[str]:
        """Also where those files are gone now. A `!` holds unless a later pattern may overrule it."""
        including = [at for at, pattern in enumerate(patterns) if not pattern.startswith("!")]
        if not including:
            return set()
        specs = [spec for at in including for spec in _pathspecs(patterns[at], folder)]
        specs += [spec for each in patterns[including[-1] + 1 :] for spec in _pathspecs(each, folder, ",exclude")]
        return set(self.git("rev-list", "--full-history", self.tip.commit, "--", *specs).decode().split())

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
