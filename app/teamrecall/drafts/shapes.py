"""What proposing and deciding take and give."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from teamrecall.fields import Body, Line, Name, Paths, Question, Request
from teamrecall.memory.model import MOST_QUESTIONS

Speaker = Literal["person", "agent", "error"]


class Proposal(Request):
    body: str = Field(pattern=r"\S", max_length=4000)
    quote: Line = Field(
        min_length=1, description="Words of the conversation that bear it out. Only the owner sees them."
    )
    said_by: Speaker = "agent"
    title: Line | None = None
    type: Literal["decision", "feedback", "project", "reference"] | None = None
    questions: list[Question] = Field(default=[], max_length=MOST_QUESTIONS)
    paths: Paths = Field(default=[])


class Proposals(Request):
    project: Name | None = None
    role: Name | None = None
    work_unit: Name | None = None
    conversation: Name = Field(description="Any name that stays the same for one conversation.")
    memories: list[Proposal] = Field(max_length=10)
    share: bool = Field(default=False, description="Shares at once those that propose neither a rule nor a change.")
    caller: Name | None = None


class Taken(BaseModel):
    outcome: Literal["draft", "rule", "automatic", "known", "discarded", "refused"] = Field(
        description="`rule` is a draft that proposes one. `discarded` is like one that this person discarded before."
    )
    id: str | None = None
    reason: str = ""


class Intake(BaseModel):
    items: list[Taken] = Field(description="One for each of `memories`.")


class ProposedCorrection(BaseModel):
    id: str
    title: str
    statement: str
    is_likely: bool = Field(description="It says the same with another number or name, or denies it.")


class Draft(BaseModel):
    id: str
    project: str
    title: str
    body: str
    type: str | None
    evidence: list[str]
    said_by: str
    is_rule: bool = Field(description="Its owner had to say it in two conversations, so sharing pins it.")
    changes: ProposedCorrection | None = Field(description="A statement of the team's that it may make untrue.")
    created: datetime
    expires: datetime | None


class Inbox(BaseModel):
    items: list[Draft] = Field(description="The oldest 20.")
    total: int
    automatic: int = Field(description="The caller's memories that were shared automatically.")


class Sharing(Request):
    body: Body | None = Field(default=None, description="In place of the draft's.")
    title: Line | None = None
    pinned: bool | None = Field(default=None, description="By default, as `is_rule`.")
    corrects: bool | None = Field(
        default=None, description="Corrects the statement in `changes`; by default if likely."
    )
    other_id: Name | None = Field(default=None, description="The `changes.id` that was shown. No other is corrected.")
    caller: Name | None = None


class Shared(BaseModel):
    id: str
    pinned: bool
    corrected: str | None = Field(default=None, description="The other memory's id.")
    settlement_id: str | None = None
    warnings: list[str] = []


class TakingBack(Request):
    since: Name | None = Field(default=None, description="Only those learned from this date or time on.")
    caller: Name | None = None


class TakenBack(BaseModel):
    ids: list[str] = Field(description="They are drafts again.")
    kept: dict[str, str] = Field(description="By id: why it stays shared.")
