"""What the three steps of a sync take and give."""

from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field

from teamrecall.fields import Line, Name, Paths, Request
from teamrecall.memory.model import COMMIT
from teamrecall.memory.source_files import RepositoryHistory, SourceState
from teamrecall.sources.shapes import Imported, SourceFile

MOST_VERSIONS = 10_000
Commit = Annotated[str, Field(pattern=f"^{COMMIT}$")]
Versions = Annotated[dict[Line, Annotated[str, Field(pattern="^[0-9a-f]{6,64}$")]], Field(max_length=MOST_VERSIONS)]


class SourceSummary(SourceState):
    documents: int
    lessons: int
    unread: int = Field(description="Documents and lessons that failed, or are still to come.")


class Sources(BaseModel):
    items: list[SourceSummary]
    unembedded: int = Field(description="Passages that search by meaning does not have yet.")


class Step(Request):
    project: Name = Field(min_length=1)
    name: Name = Field(min_length=1, description="The repository's.")
    commit: Commit = Field(description="That is being read. Once a sync of another has begun, this one gets a 409.")
    caller: Name | None = None


class Beginning(Step):
    after: Commit | None = Field(default=None, description="The source's commit, as the client has just seen it.")
    other_name: Name | None = Field(default=None, description="What this clone calls the repository.")
    branch: Name
    committed_at: AwareDatetime
    first_commit: Commit | None = None
    settings: Name = ""
    has_history: bool = Field(description="With false, the lessons and links stay as they are.")
    versions: Versions = Field(description="Of each document, by its path, and of each lesson, as `.git/commit/SHA`.")


class Wanted(BaseModel):
    wanted: list[str] = Field(description="Those of `versions` that are new or have changed.")


class Lesson(Request):
    commit: Commit
    author: Name
    authored_at: AwareDatetime
    subject: Line = Field(min_length=1)
    text: str = Field(max_length=10_000)
    paths: Paths
    is_revert: bool = False


class Batch(Step):
    files: list[SourceFile] = Field(default=[], max_length=100, description="Here, `source` is the path alone.")
    lessons: list[Lesson] = Field(default=[], max_length=100)


class Ending(Step):
    versions: Versions = Field(description="Of those that the server has taken in or skipped.")
    history: RepositoryHistory | None = None
    renames: dict[Line, Line] = Field(default={}, description="Present paths, by earlier ones.")


class Account(BaseModel):
    items: list[Imported] = Field(description="Each `source` is a key of `versions`.")
