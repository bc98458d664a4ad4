"""What happened, as plain data. `recording` and `reuse` turn it into rows and counts."""

from dataclasses import dataclass, field
from datetime import datetime

from teamrecall.memory.caller import Caller
from teamrecall.memory.model import Metadata


@dataclass(frozen=True, kw_only=True)
class Recalled:
    """Its texts are as the caller sent them; secrets are replaced when it is recorded."""

    id: str
    at: datetime
    caller: Caller
    session: str | None
    origin: str
    style: str | None
    moment: str = ""  # of a hook that was given no prompt
    query: str
    projects: list[str | None]  # the one that it filtered by, and the one that it was near
    work_unit: str | None
    phase: str | None
    hits: list[Metadata]
    paths: list[str] = field(default_factory=list)  # that a deliberate recall preferred
    offered: dict[str, list[str]] = field(default_factory=dict)  # hits that were only named, with their passages' marks
    warned: list[tuple[str, str]] = field(default_factory=list)  # the ids of a later memory and of its hit
    is_private: bool  # it would give away a private memory, or a project that holds only such
    was_answered: bool = False  # by a hit that is not weak, though it may have been left out as already shown
    chars: int
    milliseconds: float


@dataclass(frozen=True, kw_only=True)
class Saved:
    at: datetime
    action: str
    memory: Metadata
    session: str | None
    disagrees_with: dict[str, tuple[str, str]]  # by the id of another owner's memory: our sentence and theirs


@dataclass(frozen=True, kw_only=True)
class Used:
    at: datetime
    kind: str  # opened, or a verdict
    memory: Metadata
    caller: Caller
    recall_id: str | None
    session: str | None = None
    reason: str | None = None
    replaced_by: str | None = None


Event = Recalled | Saved | Used
