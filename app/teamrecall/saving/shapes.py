"""What saving and editing take and give."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, model_validator

from teamrecall.fields import MOST_PATHS, Axes, Body, Globs, Line, MemoryType, Name, Names, Paths, Question, Request
from teamrecall.language.decoding import decode_upload
from teamrecall.memory.model import COMMIT, FINGERPRINT, MOST_QUESTIONS
from teamrecall.saving.withholding import require_whole_call, without_private_blocks
from teamrecall_shared.messages import Message
from teamrecall_shared.redaction import redact

Verdict = Literal["corrects", "replaces", "repeats", "both_hold"]
_LONGEST_STATEMENT = 5000  # characters
_TEXT_FIELDS = ("body", "title", "summary", "tags", "questions", "paths", "applies_to", *Axes.model_fields)


class Described(Axes):
    title: Line | None = None
    summary: Line | None = None
    tags: Names | None = None
    type: MemoryType | None = None
    supersedes: Names | None = Field(default=None, description="The ids of the memories that this one replaces.")
    expires: Name | None = Field(default=None, description="A date or time after which recall leaves it out.")
    questions: list[Question] | None = Field(
        default=None, max_length=MOST_QUESTIONS, description="Short questions that it answers."
    )
    commit: str | None = Field(
        default=None, pattern=f"^{COMMIT}$", description="The commit that it was written against."
    )
    paths: Paths | None = Field(default=None, description="The repository's files that it is about.")
    fingerprints: dict[Name, Annotated[str, Field(pattern=f"^{FINGERPRINT}$")]] | None = Field(
        default=None, max_length=MOST_PATHS, description="By path: what the command makes of each file's content."
    )
    pinned: bool | None = Field(default=None, description="A rule, given at the start of each conversation.")
    applies_to: Globs | None = Field(default=None, description="A rule, given when an agent touches such a file.")
    everywhere: bool | None = Field(
        default=None, description="Makes the rule one of every project, which everybody can read. It needs `admin`."
    )
    caller: Name | None = Field(default=None, description="Who acts, where there are no tokens.")
    content: str | None = Field(default=None, description="In place of `body`: a file's bytes, in base64.")

    @model_validator(mode="before")
    @classmethod
    def _body_from_content(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and isinstance(fields.get("content"), str):
            if "body" in fields:
                raise ValueError("give the text as `body`, or else a file's bytes as `content`")
            return fields | {"body": decode_upload(fields["content"]), "content": None}
        return fields


class SaveRequest(Described):
    body: Body = Field(default="", description="Required, unless `content` is given.")
    visibility: Literal["team", "private"] = "team"
    mode: Literal["auto", "create", "append"] = "auto"
    append_to: Name | None = None
    dry_run: bool = False
    session: Name | None = None
    idempotency_key: Name | None = Field(
        default=None, description="A repeat by the same owner gets the first reply, and writes nothing."
    )
    written_at: Name | None = Field(
        default=None, description="When a queued save was made. It never goes ahead of a later one."
    )

    @model_validator(mode="after")
    def _has_one_text(self) -> "SaveRequest":
        if not self.body:
            raise ValueError("give the text as `body`, or else a file's bytes as `content`")
        return self

    @property
    def claimed_name(self) -> str | None:
        return self.caller or self.owner


class Changes(Described):
    """Only the fields that are given change; null removes one."""

    body: Body | None = None
    visibility: Literal["team", "private"] | None = None
    verified: bool | Name | None = Field(default=None, description="true for now, or a date.")


class Differing(BaseModel):
    ours: str
    theirs: str
    kind: Literal["number", "name", "negation"]


class Related(BaseModel):
    id: str
    title: str
    owner: str
    path: str
    differs: list[Differing]
    excerpt: str = Field(default="", description="The statement at stake, as `corrects` takes it.")
    statements: list[str] = Field(default=[], description="That one, and of a long note perhaps a second.")
    updated: str = ""
    why: str = ""
    file: str | None = Field(default=None, description="Its path in the repository, if it was imported.")


class SaveReply(BaseModel):
    action: Literal["created", "appended", "duplicate"]
    id: str
    path: str
    reason: str
    related: list[Related]
    redacted: list[str] = Field(description="The kinds of credential that were replaced.")
    advice: str | None = Field(default=None, description="How to settle `related`.")
    warnings: list[str] = Field(default=[], description="Such as that the project's rules are over their budget.")
    idempotency_key: str | None = Field(default=None, description="The request's, to tell which save this answers.")


class SettleRequest(Request):
    memory_id: Name
    other_id: Name
    verdict: Verdict = Field(
        description="`corrects`: the first makes one statement of the other untrue. `replaces`: it supersedes all of"
        " the other. `repeats`: it takes the other's text in. `both_hold`: stop asking and warning."
    )
    statement: str | None = Field(
        default=None, max_length=_LONGEST_STATEMENT, description="With `corrects`: words of the other, verbatim."
    )
    caller: Name | None = None

    @model_validator(mode="after")
    def _has_a_statement_to_correct(self) -> "SettleRequest":
        self.statement = (self.statement or "").strip() or None
        if self.verdict == "corrects" and not self.statement:
            raise ValueError(
                Message(
                    "statement_missing",
                    "`corrects` needs a `statement`: the other memory's words that are no longer true",
                )
            )
        if self.verdict != "corrects" and self.statement:
            raise ValueError(f"`{self.verdict}` is about the whole memory; use `corrects`, or leave `statement` out")
        return self


class Settled(BaseModel):
    settlement_id: str
    memory_id: str
    other_id: str
    verdict: str
    notice: str | None = Field(default=None, description="What was corrected and in which file, or what left recall.")


R = TypeVar("R", bound=Described)


def without_secrets(request: R, is_private: bool) -> tuple[R, list[str]]:
    """The request with its credentials replaced, and their kinds. For the team, so are its private blocks."""
    require_whole_call(getattr(request, "body", None) or "")
    kinds: list[str] = []

    def clean(value: Any) -> Any:
        if isinstance(value, list):
            return [clean(item) for item in value]
        text, found = redact(value)
        text, withheld = (text, []) if is_private else without_private_blocks(text)
        kinds.extend(found + withheld)
        return text

    cleaned = {name: clean(value) for name in (*_TEXT_FIELDS, "caller") if (value := getattr(request, name))}
    return request.model_copy(update=cleaned), list(dict.fromkeys(kinds))
