"""Whether the code that a commit wrote is still there."""

from __future__ import annotations

import re
from collections.abc import Sequence

from teamrecall_client.repository.commits import Commit
from teamrecall_client.repository.tree import Tree, as_path

_LARGEST = 500_000  # bytes of a file that is compared
_TELLING_LINE = 12  # characters, without spaces
_MOST_LINES = 200  # of one file
_SHARE_OF_LINES, _SHARE_OF_WORDS = 0.3, 0.6
_WORD = re.compile(rb"[\w\x80-\xff]+")
Lines = tuple[list[bytes], list[bytes]]  # added and removed


def _bare(code: bytes) -> bytes:
    """As no formatter changes it."""
    return code.translate(None, b" \t\r\n'\";,")


def _patches(tree: Tree, commits: Sequence[Commit]) -> dict[tuple[str, str], Lines]:
    settings = ("-c", "core.quotepath=false", "-c", f"core.bigFileThreshold={_LARGEST}")
    words = ("diff-tree", "--stdin", "-r", "--root", "-M", "-U0", "--no-prefix")
    output = tree.git(*settings, *words, feed="".join(f"{commit.name}\n" for commit in commits))
    names, patches = {commit.name.encode() for commit in commits}, dict[tuple[str, str], Lines]()
    name, is_header = "", False
    lines: Lines = ([], [])
    for line in output.split(b"\n"):
        if line in names:
            name = line.decode()
        elif line.startswith((b"diff ", b"@@")):
            is_header = line.startswith(b"diff ")
        elif is_header and line.startswith(b"+++ "):
            lines = patches[name, as_path(line[4:].rstrip(b"\t"))] = ([], [])
        elif not is_header and line[:1] in (b"+", b"-") and len(its := lines[line[:1] == b"-"]) < _MOST_LINES:
            its.append(line[1:])
    return patches


def _holds(content: bytes, added: list[bytes], removed: list[bytes]) -> bool:
    """A commit that only took code away holds until that code is back."""
    bare = _bare(content)
    telling = [line for line in map(_bare, added or removed) if len(line) >= _TELLING_LINE]
    share = sum(line in bare for line in telling) / len(telling) if telling else None
    if not added:
        return share is None or share < 1
    new_words = set(_WORD.findall(b" ".join(added))) - set(_WORD.findall(b" ".join(removed)))
    if not new_words or (share or 0) >= _SHARE_OF_LINES:
        return share is None or share >= _SHARE_OF_LINES
    return len(new_words.intersection(_WORD.findall(content))) >= _SHARE_OF_WORDS * len(new_words)


def surviving_files(tree: Tree, commits: Sequence[Commit]) -> dict[str, list[str]]:
    """By commit, the present paths of the files that still hold its work. Where that cannot be told, they do."""
    patches = {} if tree.is_partial else _patches(tree, commits)
    by_file: dict[str, list[tuple[str, Lines | None]]] = {}
    for commit in commits:
        for then, now in commit.files.items():
            by_file.setdefault(now, []).append((commit.name, patches.get((commit.name, then))))
    compared = [path for path, its in by_file.items() if any(lines for _, lines in its)]
    for path, content in tree.contents([path for path, size in tree.sizes(compared).items() if size <= _LARGEST]):
        by_file[path] = [(name, lines) for name, lines in by_file[path] if not lines or _holds(content, *lines)]
    alive: dict[str, list[str]] = {commit.name: [] for commit in commits}
    for path, its in sorted(by_file.items()):
        for name, _ in its:
            alive[name].append(path)
    return alive
