"""The kinds of field that requests are made of, with their limits."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from teamrecall.errors import Invalid, TooLarge
from teamrecall.runtime.clock import Clock
from teamrecall_shared.messages import Message, in_field
from teamrecall_shared.text import with_plain_line_ends

LARGEST_BODY = 1_000_000  # bytes of UTF-8
LONGEST_QUESTION = 300
LONGEST_QUERY = 20_000  # characters
MOST_PATHS, MOST_GLOBS = 20, 50
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x85\u2028\u2029\ufeff]")


def _one_line(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text).split())


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError(Message("field_empty", "is empty; give some text"))
    return text


def _lines(text: str) -> str:
    if len(text.encode()) > LARGEST_BODY:
        raise TooLarge(Message("text_too_large", "the text is over 1 MB; split it into several memories"))
    return with_plain_line_ends(text).replace("\0", "␀").strip("\n\ufeff").rstrip().rstrip("\x1a")


def _name(text: str) -> str:
    if len(text.encode()) > 240:
        raise ValueError(Message("field_too_long", "is too long; keep it under 240 bytes"))
    return _one_line(text)


def _path(text: str) -> str:
    return text.replace("\\", "/").removeprefix("./")


Name = Annotated[str, Field(max_length=200), AfterValidator(_name)]
Mark = Annotated[str, Field(max_length=400)]  # of what was shown: an id, however long, and its version
Line = Annotated[str, Field(max_length=2000), AfterValidator(_one_line)]
Names = Annotated[list[Name], Field(max_length=100)]
Question = Annotated[str, Field(max_length=LONGEST_QUESTION), AfterValidator(_one_line), AfterValidator(_not_blank)]
Paths = Annotated[
    list[Annotated[Name, AfterValidator(_not_blank), AfterValidator(_path)]], Field(max_length=MOST_PATHS)
]
Globs = Annotated[list[Annotated[Name, AfterValidator(_not_blank)]], Field(max_length=MOST_GLOBS)]
Body = Annotated[str, Field(min_length=1), AfterValidator(_lines), AfterValidator(_not_blank)]
Query = Annotated[str, Field(min_length=1, max_length=LONGEST_QUERY), AfterValidator(_not_blank)]
MemoryType = Literal["user", "feedback", "project", "reference", "decision"]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Axes(Request):
    project: Name | None = None
    role: Name | None = None
    owner: Name | None = None
    work_unit: Name | None = Field(default=None, description="A ticket or a branch.")
    phase: Name | None = None

    def axes(self) -> dict[str, str | None]:
        return {axis: getattr(self, axis) for axis in Axes.model_fields}


def describe_faults(faults: Sequence[Any]) -> str:
    """Pydantic's findings as one sentence that names each field and repeats no value."""
    described = []
    for fault in faults[:5]:
        where = (
            fault["loc"][1:] if fault["loc"][:1] in (("body",), ("query",)) and len(fault["loc"]) > 1 else fault["loc"]
        )
        field = ".".join(str(part)[:60] for part in where)
        if fault["type"] == "json_invalid":
            described.append(f"the request is not valid JSON ({fault['ctx']['error']}, at character {field})")
        elif fault["type"] == "extra_forbidden":
            described.append(f"{field}: unknown field; /docs lists the known ones")
        else:
            described.append(": ".join(filter(None, [field, fault["msg"].removeprefix("Value error, ")])))
    return "; ".join(described)


def moment(clock: Clock, field: str, written: str | None, *, end_of_day: bool = False) -> datetime | None:
    try:
        return clock.read(written, end_of_day=end_of_day) if written else None
    except ValueError as error:
        raise Invalid(in_field(field, error)) from None


def exact_moment(clock: Clock, field: str, written: str | None) -> datetime | None:
    """The same, with the fractions of a second that a program's timestamp has."""
    whole = moment(clock, field, written)
    fraction = re.search(r":\d\d(\.\d{1,6})", written or "")
    return whole + timedelta(seconds=float(fraction[1])) if whole and fraction else whole


def listed_in(typed: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, re.split("[,、，]", typed)))))
