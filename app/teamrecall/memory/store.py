"""The document store, as readers see it. Paths are relative to the store, with forward slashes."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple, Protocol

from teamrecall.memory.place import NOTEBOOKS_FOLDER

LARGEST_FILE = 16_000_000  # bytes
CONFLICT_MARK = "~conflict-"  # in the name of the other side of a conflict; it sorts after the original
IGNORED_PREFIXES = (".", "~$")  # of editors' and git's own files and folders
MARKDOWN_SUFFIXES = (".md", ".markdown")

LastChange = Callable[[str], datetime | None]


def is_ignored(path: str) -> bool:
    parts = path.split("/")
    return parts[0] == NOTEBOOKS_FOLDER or any(part.startswith(IGNORED_PREFIXES) for part in parts)


class DocumentStore(Protocol):
    def require_present(self) -> None:
        """Raises Unavailable while the store is away. `scan` and `content` do too, rather than find nothing."""
        ...

    def catch_up(self) -> None:
        """Takes in what other replicas have written, or raises Unavailable."""
        ...

    def fetch_missing(self, under: str) -> None:
        """Where the folder is only a copy, brings back what somebody has deleted at or below this path."""
        ...

    def scan(self, under: str = "") -> Iterator[tuple[str, str]]:
        """The path and stamp of each memory at or below a path."""
        ...

    def stamp(self, path: str) -> str | None:
        """A cheap value that changes whenever the document does. None where there is no memory."""
        ...

    def content(self, path: str) -> bytes:
        """Raises FileNotFoundError, or Invalid for a document over LARGEST_FILE."""
        ...

    def last_changes(self, *, many: bool) -> LastChange:
        """Dates documents that state no date. `many` says that it is worth looking them all up at once."""
        ...


class Change(NamedTuple):
    path: str
    content: bytes | None  # None where the file was removed
    author: str | None
    message: str
