"""File paths that a text cites."""

import re

from teamrecall.fields import MOST_PATHS

_WORD = re.compile(r"[A-Za-z0-9_.@+/:~-]++")
_LONGEST_PATH = 200
_FILE = re.compile(
    r"(?:[\w.@+-]++/)++[\w.@+-]*[\w]\.[A-Za-z][A-Za-z0-9]{0,7}|[\w-]++\.(?:py|rb|go|rs|tsx?|tf|sql|sh|toml|ya?ml)"
)
_HOST = re.compile(r"[\w.-]+\.(?:com|org|net|io|dev|jp|uk)/")


def _path_in(word: str) -> str | None:
    """Without a line number. URLs and absolute paths are no files of a repository."""
    path = word.removeprefix("./").partition(":")[0].rstrip(".")
    is_file = len(path) <= _LONGEST_PATH and _FILE.fullmatch(path) and not _HOST.match(path)
    return path if is_file and ".." not in path.split("/") else None


def cited_paths(text: str) -> list[str]:
    found = (_path_in(word) for word in _WORD.findall(text) if "." in word)
    return list(dict.fromkeys(filter(None, found)))[:MOST_PATHS]


def without_paths(text: str) -> str:
    return _WORD.sub(lambda word: " " if _path_in(word[0]) else word[0], text)
