"""What an import takes and gives."""

from typing import Literal

from pydantic import BaseModel, Field, SkipValidation

from teamrecall.fields import Axes, Line, Name, Request
from teamrecall_shared.import_limits import MOST_GONE, MOST_RETIRED


class SourceFile(Request):
    source: Line = Field(min_length=1, description="Names the file for good; sending it again updates its memory.")
    content: str = Field(description="The file's bytes, in base64.")
    modified: Name | None = Field(default=None, description="Dates a file that states no date.")
    included_by: Line | None = Field(default=None, description="The path of a rule file that includes it with `@`.")
    loaded_by: list[Name] = Field(
        default=[], max_length=10, description="Agents that load it, beyond its format's own."
    )


class Replacement(Request):
    older: Name
    newer: Name


class ImportRequest(Axes):
    files: list[SourceFile] = Field(default=[], max_length=100)
    replacements: list[Replacement] = Field(default=[], max_length=100, description="Ids, from earlier replies.")
    under: Line | None = Field(default=None, description="Lists what was imported from this source, or below it.")
    gone: list[Line] = Field(
        default=[], max_length=MOST_GONE, description="Sources that may have been renamed to `files`."
    )
    retire: list[Line] = Field(
        default=[], max_length=MOST_RETIRED, description="Deleted sources, whose memories are to expire."
    )
    personal: bool = Field(default=True, description="false where a teammate's same `source` is the same file.")
    visibility: Literal["team", "private"] = "team"
    dry_run: bool = False
    caller: Name | None = None

    @property
    def claimed_name(self) -> str | None:
        return self.caller or self.owner


class Imported(BaseModel):
    source: str
    action: Literal["created", "updated", "unchanged", "skipped", "failed", "retired"]
    id: str | None = None
    private: bool = False
    reason: SkipValidation[str] = ""  # so that a Message stays one
    redacted: list[str] = []
    superseded_by: list[str] = Field(default=[], description="Other files, by name or number.")
    supersedes: list[str] = []
    status: str = Field(default="", description="What the note says of itself, where it is no longer in force.")
    renamed_from: str | None = None
    notes: list[str] = Field(default=[], description="What could not be read, such as an ambiguous date.")


class Known(BaseModel):
    source: str
    id: str
    is_retired: bool
    is_superseded: bool
    unlinked: list[str] = Field(description="Successors that it names, and that are not in the store.")


class ImportReply(BaseModel):
    items: list[Imported]
    refused_replacements: dict[str, str] = Field(description="By the older memory's id: why.")
    known: list[Known] = Field(default=[], description="With `under`.")
