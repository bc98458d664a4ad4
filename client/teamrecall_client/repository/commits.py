"""The default branch's commits, with each file under its present name."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from teamrecall_client.repository.tree import Tree, as_path
from teamrecall_shared.redaction import redact

MOST_COMMITS = 20_000  # the latest
_AT_ONCE = 500
LONGEST_MESSAGE = 20_000  # characters that are read
_MOST_COMPARED = 300  # added and deleted files of one commit, among which git looks for renames with changes
_ADDRESS = re.compile(
    r"<?(?<![\w.+\[\]-])[\w.+\[\]-]{1,100}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}\.[A-Za-z]{2,24}(?![A-Za-z\d])>?"
    r"|<[!-~]{1,64}@[!-~]{1,99}>",
    re.ASCII,  # Japanese has no spaces around one
)


class Commit(NamedTuple):
    name: str
    is_merge: bool  # then `files` is all that it brought in
    author: str
    authored: int
    committed: int
    message: str
    files: dict[str, str]  # those that are still there: their present paths, by their paths then
    size: int  # files that it changed
    renames: dict[str, str]  # present paths, by the paths that they lost in this commit

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].strip()


def fit_to_send(text: str) -> str:
    """Without secrets and e-mail addresses."""
    text = redact(text)[0]
    return _ADDRESS.sub("[address]", text) if "@" in text else text


def commits_of(tree: Tree, progress: Callable[[int, int], None]) -> Iterator[Commit]:
    """The latest first. A few hundred are in memory at a time."""
    lines = tree.git("rev-list", "--topo-order", "--parents", f"--max-count={MOST_COMMITS}", tree.tip.commit)
    parents = {names[0]: names[1:] for names in map(str.split, lines.decode().splitlines())}
    names, present = list(parents), dict[str, str]()
    for start in range(0, len(names), _AT_ONCE):
        progress(start, len(names))
        batch = names[start : start + _AT_ONCE]
        changes = _changes(tree, [" ".join([name, *parents[name][:1]]) for name in batch])
        for name, author, authored, committed, message in _described(tree, batch):
            its, is_merge = changes.get(name, []), len(parents[name]) > 1
            files = {path: now for path, _ in its if (now := present.get(path, path)) in tree.files}
            renames = {} if is_merge else {old: present.get(path, path) for path, old in its if old}
            present |= {old: now for old, now in renames.items() if now in tree.files or old not in tree.files}
            yield Commit(name, is_merge, author, int(authored), int(committed), message, files, len(its), renames)
    progress(len(names), len(names))


def _described(tree: Tree, names: list[str]) -> Iterator[list[str]]:
    words = ("rev-list", "--stdin", "--no-walk=unsorted", "--encoding=UTF-8", "--format=%H%n%aN%n%at%n%ct%n%B%x00")
    for record in tree.git(*words, feed="\n".join(names) + "\n").split(b"\0")[:-1]:
        text = record.lstrip(b"\n").decode(errors="replace")[:LONGEST_MESSAGE].replace("\r\n", "\n")
        yield text.split("\n", 5)[1:]


def _changes(tree: Tree, pairs: list[str]) -> dict[str, list[tuple[str, str | None]]]:
    """By commit: each path, with its earlier path if it was renamed."""
    renames = "-M100%" if tree.is_partial else "-M"
    words = ("diff-tree", "--stdin", "-r", "-z", "--root", "--name-status", renames, f"-l{_MOST_COMPARED}")
    fields = iter(tree.git(*words, feed="\n".join(pairs) + "\n").split(b"\0")[:-1])
    changes: dict[str, list[tuple[str, str | None]]] = {}
    its: list[tuple[str, str | None]] = []
    for field in fields:
        if field[:1].isupper():  # a status; a commit's name has no capitals
            old = as_path(next(fields)) if field.startswith(b"R") else None
            its.append((as_path(next(fields)), old))
        else:
            its = changes[field.decode()] = []
    return changes
