"""A save as it is prepared, and the reply to it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from teamrecall.index.view import View
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import Place
from teamrecall.recall.later import both_hold
from teamrecall.saving.neighbours import Probe
from teamrecall.saving.relating import Candidate
from teamrecall.saving.shapes import Differing, Related, SaveReply, SaveRequest
from teamrecall_shared.text import iso

Action = Literal["created", "appended", "duplicate"]
MOST_RELATED = 3
_ADVICE = (
    "If yours makes a statement untrue, quoted here or near it in that note, `settle` with memory_id={id}, other_id,"
    " verdict `corrects` and the `statement`. `replaces` only if all of that note is obsolete. Otherwise do nothing."
)


class Outcome(NamedTuple):
    action: Action
    memory: Metadata
    reason: str


@dataclass(frozen=True)
class Save:
    """A request, with what follows from it."""

    request: SaveRequest
    place: Place
    expires: datetime | None
    written_at: datetime | None
    probe: Probe
    candidates: list[Candidate]
    redacted: list[str]

    @property
    def never_appends(self) -> bool:
        request = self.request
        is_rule = (request.pinned or request.applies_to) and not request.append_to
        return bool(request.supersedes or self.expires or request.mode == "create" or is_rule)

    def related_to(self, saved: Metadata | None) -> list[Candidate]:
        """Those that are not settled with the memory that the text went to. None stands for a new one."""
        settled = {*(self.request.supersedes or ()), *([saved.id] if saved else [])}
        return [
            each
            for each in self.candidates
            if each.metadata.id not in settled and not (saved and both_hold(saved, each.metadata))
        ][:MOST_RELATED]

    def may_change(self, saved: Metadata | None) -> list[str]:
        """The ids to record in the file. Its readers may see all of its project, but perhaps no other."""
        return [
            other.id
            for other in (each.metadata for each in self.related_to(saved))
            if (other.place.keys.project, other.place.private) == (self.place.keys.project, self.place.private)
        ]

    def reply(self, outcome: Outcome) -> SaveReply:
        action, memory, reason = outcome
        if self.request.dry_run:
            reason += " (a dry run: nothing was written)"
        related = list(map(_as_related, self.related_to(memory)))
        return SaveReply(
            action=action,
            id=memory.id,
            path=memory.path,
            reason=reason,
            related=related,
            redacted=self.redacted,
            advice=_ADVICE.format(id=memory.id) if related and not self.request.dry_run else None,
        )


def within_sight(reply: SaveReply, view: View) -> SaveReply:
    """The same owner may repeat a save with a token that sees less."""
    if not view.caller.can("read"):
        path = reply.path if reply.action == "created" else ""
        return reply.model_copy(update={"related": [], "advice": None, "path": path})
    visible = view.with_ids(other.id for other in reply.related)
    return reply.model_copy(update={"related": [other for other in reply.related if other.id in visible]})


def _as_related(candidate: Candidate) -> Related:
    other = candidate.metadata
    return Related(
        id=other.id,
        title=other.title,
        owner=other.place.owner,
        path=other.path,
        differs=[Differing(**difference._asdict()) for difference in candidate.differs],
        excerpt=candidate.statements[0],
        statements=candidate.statements,
        updated=iso(other.updated),
        why=candidate.why,
        file=other.file,
    )
