"""What a recall takes and gives."""

from typing import Any, Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from teamrecall.fields import Axes, Mark, MemoryType, Name, Names, Paths, Query, Request, moment
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.readiness import Meaning
from teamrecall.memory.aliases import Aliases
from teamrecall.memory.model import Metadata
from teamrecall.recall.corrections import Correction, Corrections, named
from teamrecall.runtime.clock import Clock
from teamrecall_shared.text import iso

MOST_SHOWN = 500


class Filters(Axes):
    tags: Names = Field(default=[], description="A memory must have all of them.")
    type: MemoryType | None = None
    since: Name | None = Field(default=None, description="A date or time; compared with `updated`, inclusive.")
    until: Name | None = None

    def scope(self, clock: Clock, aliases: Aliases) -> Scope:
        return Scope(
            axes={axis: aliases.keys(axis, value) for axis, value in self.axes().items() if value},
            tags=tuple(self.tags),
            type=self.type,
            since=moment(clock, "since", self.since),
            until=moment(clock, "until", self.until, end_of_day=True),
        )


class RecallOptions(Filters):
    limit: int = Field(default=3, ge=1, le=20)
    budget: int | None = Field(
        default=None, ge=1, le=100_000, description="Characters of `text`; 600 for each of `limit`."
    )
    include_outdated: bool = False
    depth: Literal["fast", "auto", "deep"] = Field(
        default="auto", description="Rerank never, when in doubt, or always."
    )
    explain: bool = False
    caller: Name | None = Field(default=None, description="Who asks, where there are no tokens.")
    session: Name | None = None
    origin: Literal["agent", "hook", "person"] = "agent"
    shown: list[Mark] = Field(
        default=[],
        max_length=MOST_SHOWN,
        description="What to leave out as already shown: `id`, `id@updated` for one version, or a reply's `told`.",
    )
    paths: Paths = Field(default=[], description="Memories about these files are preferred.")
    style: Literal["hint", "instruct", "inject"] | None = None


class Conversation(Request):
    """What a prompt's hook knows of the conversation. None of it is stored."""

    turn: int = Field(default=0, ge=0, description="How many prompts the person typed before this one.")
    last_words: str = Field(default="", max_length=2000, description="The end of the agent's last reply.")
    said_before: list[Name] = Field(
        default=[], max_length=500, description="The words of the prompt and of `last_words` that came up earlier."
    )
    documents: list[Name] = Field(default=[], max_length=100, description="Paths of those that the agent has already.")
    agent: Name | None = Field(default=None, description="Its own rule files are left out.")


class RecallRequest(RecallOptions):
    query: Query
    near: Axes | None = Field(default=None, description="The caller's own axes: a preference, not a filter.")
    conversation: Conversation | None = Field(
        default=None, description="With the origin `hook`. Only a request that has it is given `offers`."
    )


class Placed(BaseModel):
    id: str
    title: str
    summary: str
    project: str
    role: str
    owner: str
    work_unit: str | None
    phase: str | None
    path: str
    updated: str
    age_days: int


def placed(memory: Metadata, clock: Clock, corrections: Corrections | None = None) -> dict[str, Any]:
    """The fields of Placed. A title or summary that is a corrected statement comes after its correction."""
    return {
        "id": memory.id,
        "title": corrections.led(memory.title) if corrections else memory.title,
        "summary": corrections.led(memory.summary) if corrections else memory.summary,
        **memory.place.axes(),
        "path": memory.path,
        "updated": iso(memory.updated),
        "age_days": memory.age_days(clock.now()),
    }


class LaterMemory(BaseModel):
    id: str
    title: str
    updated: str
    excerpt: str


class CorrectedStatement(BaseModel):
    text: str = Field(description="What holds now.")
    id: str | None = Field(description="Of the memory that says so; null where the caller may not see it.")
    statement: str = Field(description="What is no longer true.")
    settlement_id: str | None = Field(description="To undo it with.")

    @classmethod
    def of(cls, correction: Correction) -> "CorrectedStatement":
        by = correction.by
        return cls(
            text=correction.text,
            id=by.id if by else None,
            statement=named(correction),
            settlement_id=correction.settlement.id if by else None,
        )


class Hit(Placed):
    key_points: list[str]
    headings: list[str]
    warnings: list[str]
    score: float
    confidence: float = Field(description="From 0 to 1: how likely it is to answer the query.")
    found_by: list[str] = Field(description="`words`, `meaning` or both.")
    weak: bool
    outdated: bool
    replaces: list[str]
    later: list[LaterMemory] = Field(description="Newer memories that answer the query too, and may change it.")
    corrections: list[CorrectedStatement] = Field(description="Of the statements that are quoted.")
    commit: str | None
    paths: list[str]
    fingerprints: dict[str, str] = Field(description="By path: for a client to compare with its checkout.")
    markdown: SkipJsonSchema[str] = Field(default="", exclude=True)  # `key_points`, for the dashboard to render
    age_warning: str | None = Field(
        description="The one of `warnings` that a client may drop if `paths` are untouched."
    )


class Funnel(BaseModel):
    searched: int = 0
    candidates: int = 0
    shortlisted: int = 0
    returned: int = 0


class PassageExplanation(BaseModel):
    text: str = Field(description="Its first words.")
    chance: float = Field(description="That it holds the answer, if its memory does.")
    why: str
    features: list[str] = Field(description="Those that spoke most for it.")


class Explanation(BaseModel):
    id: str
    title: str
    score: float
    signals: dict[str, float] = Field(description="Each signal's share; they add up to `score`.")
    fit: float = Field(description="Alike for all candidates. Below 0, no memory is thought to be on the topic.")
    confidence: float
    dropped: str | None
    passages: list[PassageExplanation]


class Offer(BaseModel):
    id: str
    title: str
    line: str = Field(description="Enough to judge whether to open it. It ends with the id.")


class RecallReply(BaseModel):
    recall_id: str
    hits: list[Hit]
    funnel: Funnel
    text: str
    offers: list[Offer] = Field(default=[], description="For a hook: notes that may help, for the agent to judge.")
    told: list[str] = Field(default=[], description="For a hook: to add to `shown` in this conversation.")
    leads: dict[str, float] = Field(default={}, description="For a hook: to send with this prompt's file moments.")
    meaning: Meaning
    notice: str | None = Field(description="How the query was read, or why the search was less than complete.")
    age_note: str | None = Field(default=None, description="The line of `text` that warns of age.")
    explain: list[Explanation] | None = None
    silence: str | None = Field(default=None, description="With `explain`: why there are no hits.")
