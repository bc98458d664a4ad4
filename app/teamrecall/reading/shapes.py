"""What reading and listing take and give."""

from collections.abc import Container
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from teamrecall.fields import Line, Name, Paths, Request
from teamrecall.memory.model import Metadata
from teamrecall.recall.shapes import CorrectedStatement, Filters, Placed, placed
from teamrecall.runtime.clock import Clock
from teamrecall_shared.text import iso


class ListRequest(Filters):
    limit: int = Field(default=50, ge=1, le=1000)
    cursor: Name | None = Field(default=None, description="The `next` of the page before.")
    caller: Name | None = None


class ReadRequest(Request):
    recall_id: Name | None = Field(default=None, description="The recall that led here; it feeds the figures.")
    caller: Name | None = None
    session: Name | None = None
    version: Name | None = Field(default=None, description="One from its history. Reading that is not reuse.")
    origin: Literal["agent", "hook", "person"] = Field(default="agent", description="A person's reading is not reuse.")


class Feedback(Request):
    recall_id: Name | None = Field(default=None, description="Leave it out only for a memory that no recall returned.")
    memory_id: Name
    verdict: Literal["used", "irrelevant", "outdated"]
    reason: Line | None = Field(default=None, description="With `outdated`: what changed. The next reader sees it.")
    replaced_by: Name | None = Field(default=None, description="With `outdated`: the id of the memory that holds now.")
    paths: Paths = Field(default=[], description="With `used`: the open files, which the team's links may then name.")
    caller: Name | None = None


class Listed(Placed):
    tags: list[str]
    type: str | None
    visibility: Literal["team", "private"]
    created: str
    verified: str | None
    expires: str | None
    supersedes: list[str]


class Page(BaseModel):
    items: list[Listed]
    next: str | None = Field(description="Pass it as `cursor` for the next page.")


class Link(BaseModel):
    name: str
    id: str | None = Field(description="null where no memory has that name.")
    title: str | None


class MemoryDetail(Listed):
    """The frontmatter's other keys come along under their own names."""

    __qualname__ = "Whole"  # its name in the OpenAPI document
    model_config = ConfigDict(extra="allow", title="Whole")

    body: str
    relevant_passages: str | None = Field(
        default=None, description="With the `recall_id` of an offer: the passages that it was offered for."
    )
    pinned: bool = Field(default=False, description="As are the next two, it may come from one that it supersedes.")
    applies_to: list[str] = Field(default=[])
    everywhere: bool = False
    warnings: list[str]
    corrections: list[CorrectedStatement] = Field(default=[], description="They are among `warnings` too.")
    superseded_by: str | None
    links: list[Link]
    backlinks: list[Link]
    version: str = Field(description="The ETag, without its quotes.")
    redacted: list[str]


def listed(memory: Metadata, visible_ids: Container[str], clock: Clock) -> dict[str, Any]:
    """The fields of Listed."""
    return placed(memory, clock) | {
        "tags": memory.tags,
        "type": memory.type,
        "visibility": "private" if memory.place.private else "team",
        "created": iso(memory.created),
        "verified": memory.verified and iso(memory.verified),
        "expires": memory.expires and iso(memory.expires),
        "supersedes": [older for older in memory.supersedes if older in visible_ids],
    }


def unreadable_detail(memory: Metadata) -> MemoryDetail:
    """For a token that may change a memory but not read it: its id and version, and every other field empty."""
    texts = ("title", "summary", "project", "role", "owner", "path", "updated", "created", "body")
    optional = ("work_unit", "phase", "type", "verified", "expires", "superseded_by")
    lists = ("tags", "supersedes", "warnings", "links", "backlinks", "redacted")
    fields: dict[str, Any] = {"id": memory.id, "version": memory.version, "age_days": 0}
    fields["visibility"] = "private" if memory.place.private else "team"
    fields |= dict.fromkeys(texts, "") | dict.fromkeys(optional) | {name: [] for name in lists}
    return MemoryDetail.model_validate(fields)
