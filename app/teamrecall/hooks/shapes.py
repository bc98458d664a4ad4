"""What a moment takes and gives."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from teamrecall.fields import Axes, Mark, Name, Paths, Request
from teamrecall.memory.place import GENERAL
from teamrecall.recall.shapes import MOST_SHOWN, Offer, Placed


class SincePrompt(Request):
    """What has happened since the last prompt. None of it is stored."""

    leads: dict[Mark, Annotated[float, Field(ge=0, le=1)]] = Field(
        default={}, max_length=100, description="From the prompt's reply."
    )
    files: Paths = Field(default=[], description="The earlier ones that were asked about.")
    marks: int = Field(default=0, ge=0, description="How many of `shown`, from its end, are since the prompt.")


class MomentRequest(Request):
    moment: Literal["start", "subagent", "file", "failure", "reminder"] = Field(
        description="`reminder` only counts that an agent was reminded to save."
    )
    near: Axes = Axes()
    paths: Paths = Field(default=[], description="With `file`. At a start, any path in the working folder.")
    error: str = Field(default="", max_length=2000, description="With `failure`: the telling lines.")
    shown: list[Mark] = Field(
        default=[], max_length=MOST_SHOWN, description="To leave out: `id`, `id@updated`, or a reply's `told`."
    )
    agent: Name | None = Field(
        default=None, description="`claude`, `codex`, `gemini`, `copilot` or `cursor`. Its own rule files are left out."
    )
    task: SincePrompt | None = Field(
        default=None, description="With `file`. Only a request that has it is given `offers`."
    )
    session: Name | None = None
    caller: Name | None = None

    @property
    def project(self) -> str:
        return self.near.project or GENERAL


class Told(Placed):
    commit: str | None
    paths: list[str]
    fingerprints: dict[str, str]


class MomentReply(BaseModel):
    recall_id: str
    text: str = Field(description="Empty where there is nothing to quote.")
    hits: list[Told] = Field(description="The memories that `text` quotes, in its order.")
    offers: list[Offer] = Field(default=[], description="Notes that may help, for the agent to judge.")
    told: list[str] = Field(description="To add to `shown` in this conversation.")
    synced: list[str] = Field(
        default=[], description="At the start: each source's commit, or an empty text if it is not fully read."
    )
    drafts: int = Field(default=0, description="At the start: how many of the caller's drafts wait.")


class WatchList(BaseModel):
    """Lets a client pass over the files that nothing is known about, without asking."""

    paths: list[str]
    folders: list[str] = Field(
        default=[], description="Each ends with a slash, and stands for the files directly in it."
    )
    rules: dict[str, list[list[str]]] = Field(
        description="By `id@updated`. A rule can apply only to a path that holds every text of one of its lists, as"
        " it is or in small letters."
    )
