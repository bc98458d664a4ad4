"""What the store keeps of repositories, beside the memories.

_sources/PROJECT/REPOSITORY/source.json    how far it has been read, and the version of each document
_sources/PROJECT/REPOSITORY/history.json   the commits that cited or changed a document
_sources/PROJECT/used.json                 the files that were open when a memory was used
"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, TypeVar
from urllib.parse import unquote

from pydantic import BaseModel, Field, ValidationError

from teamrecall.errors import Invalid
from teamrecall.fields import Line
from teamrecall.memory.place import SOURCES_FOLDER, axis_key, folder_name
from teamrecall.memory.store import DocumentStore

log = logging.getLogger(__name__)
SOURCE, HISTORY, USED = "source.json", "history.json", "used.json"
UNREAD, GONE = "", "gone"  # in place of a version, while a sync is under way
T = TypeVar("T", bound=BaseModel)


class SourceState(BaseModel):
    project: str
    name: str
    other_names: list[str] = Field(default=[], description="Under which clones have known it.")
    prefix: str = Field(description="What the `source` of its memories starts with.")
    branch: str
    commit: str
    committed_at: datetime
    first_commit: str | None = None
    earlier_commits: list[str] = Field(default=[], description="That were read before. A clone at one is stale.")
    settings: str = Field(default="", description="A digest of the settings that it was read with.")
    read_at: datetime
    read_by: str | None = None
    is_complete: bool = False
    has_history: bool = Field(default=False, description="false where a shallow clone was the last to read it.")
    linked_commits: int = 0


class Source(SourceState):
    versions: dict[str, str] = {}  # by a document's path, or a lesson's


class LinkedCommit(BaseModel):
    commit: Line
    subject: Line
    weight: float = Field(gt=0, le=1, description="Less than 1 for a commit of many files.")
    files: list[Line] = Field(max_length=100, description="By their present paths, as are the next two.")
    cited: list[Line] = Field(default=[], max_length=20)
    changed: list[Line] = Field(default=[], max_length=20)


class RepositoryHistory(BaseModel):
    commits: list[LinkedCommit] = Field(default=[], max_length=5000)
    activity: dict[Line, Annotated[float, Field(ge=0, le=1e9)]] = Field(
        default={}, description="For their files and folders, the weight of all commits. A folder ends with a slash."
    )


class Use(BaseModel):
    memory_id: str
    by: str
    day: date
    files: list[str]


class Uses(BaseModel):
    uses: list[Use] = []


def project_folder(project: str) -> str:
    return f"{SOURCES_FOLDER}/{folder_name(axis_key('project', project))}"


def as_file(value: BaseModel) -> bytes:
    return value.model_dump_json(indent=1).encode() + b"\n"


@dataclass
class SourceFiles:
    """Reads them. Whoever calls it has checked that the caller may see the project."""

    root: Path
    store: DocumentStore

    def projects(self) -> list[str]:
        return sorted(unquote(folder.name) for folder in (self.root / SOURCES_FOLDER).glob("*/"))

    def folders(self, projects: Iterable[str]) -> list[str]:
        """One for each repository."""
        found = (file for name in sorted(projects) for file in (self.root / project_folder(name)).glob(f"*/{SOURCE}"))
        return sorted(file.parent.relative_to(self.root).as_posix() for file in found)

    def stamp(self, path: str) -> tuple[int, int, int] | None:
        try:
            status = (self.root / path).stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_ino

    def content(self, path: str) -> bytes | None:
        try:
            return self.store.content(path)
        except FileNotFoundError:
            return None

    def read(self, path: str, kind: type[T]) -> T | None:
        """None also for a damaged file, which the next sync writes anew."""
        try:
            content = self.content(path)
            return None if content is None else kind.model_validate_json(content)
        except (ValidationError, Invalid):
            log.warning("%s is damaged, and is ignored", path)
            return None
