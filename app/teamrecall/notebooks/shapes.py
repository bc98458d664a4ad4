"""What the notebook routes take and give."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from teamrecall.fields import LARGEST_BODY, Line, Name, Request

Text = Annotated[str, Field(max_length=LARGEST_BODY)]
Key = Annotated[str, Field(min_length=1, max_length=8000)]


class Claim(Request):
    worker: Name


class Done(Claim):
    result: Text = ""


class Item(BaseModel):
    """Further fields, such as a title, come back as they were given."""

    model_config = ConfigDict(extra="allow")

    key: Key
    topic: Name | None = None


class Items(Request):
    items: list[Item] = Field(max_length=10_000)


class Keys(Request):
    keys: list[Key] = Field(max_length=10_000)


class NewFollowup(Request):
    text: Line
    due: Name | None = None


class Run(Request):
    log: Text


class Message(Request):
    subject: Line
    body: Text
    key: Name | None = Field(default=None, description="A repeat returns the first message's id.")


class Task(BaseModel):
    id: str
    title: str


class Followup(BaseModel):
    id: str
    text: str
    due: str | None


class NotebookBrief(BaseModel):
    text: str
    next_task: Task | None
    followups: list[Followup]


class Claimed(BaseModel):
    task: Task | None
    held_by: str | None


class Created(BaseModel):
    id: str


class Checked(BaseModel):
    name: str
    ok: bool
    problems: list[str]
    last_run: str | None
    done: int
    tasks: int
    queued: int
    sent: int
