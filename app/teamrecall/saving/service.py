"""Saves a text: as a new memory, as a section of a like one, or not at all where it is already there."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from teamrecall.clock import Clock
from teamrecall.errors import Invalid, NotFound
from teamrecall.fields import moment
from teamrecall.index.engine.catalog import Scope
from teamrecall.index.index import Index
from teamrecall.index.updater import IndexUpdater
from teamrecall.index.view import View
from teamrecall.language.disagreement import Difference
from teamrecall.language.glossary import Glossary
from teamrecall.language.models.loading import Models
from teamrecall.memory.caller import Caller
from teamrecall.memory.format import summary_of
from teamrecall.memory.model import Metadata
from teamrecall.memory.place import Place
from teamrecall.memory.sections import Section, as_one_section, comparable, headline, sections
from teamrecall.metrics.events import Saved
from teamrecall.metrics.log import EventLog
from teamrecall.recall.freshness import current
from teamrecall.saving.describe import after_append, tags_of
from teamrecall.saving.neighbours import Neighbour, Probe, neighbours, related, why_append
from teamrecall.saving.placing import place_for
from teamrecall.saving.shapes import Differing, Related, SaveReply, SaveRequest, without_secrets
from teamrecall.saving.writer import MemoryWriter, Writing

_ALREADY_THERE = "the same text is already the latest section of this memory"


class Outcome(NamedTuple):
    action: Literal["created", "appended", "duplicate"]
    memory: Metadata
    reason: str


@dataclass(frozen=True)
class _Save:
    """A request, with what follows from it."""

    request: SaveRequest
    place: Place
    expires: datetime | None
    probe: Probe

    @property
    def never_appends(self) -> bool:
        return bool(self.request.supersedes or self.expires or self.request.mode == "create")


@dataclass
class Saver:
    writer: MemoryWriter
    index: Index
    updater: IndexUpdater
    models: Models
    glossary: Callable[[], Glossary]
    events: EventLog
    clock: Clock

    def save(self, request: SaveRequest, caller: Caller) -> SaveReply:
        request, redacted = without_secrets(request)
        save = self._prepare(request.model_copy(update={"body": as_one_section(request.body)}), caller)
        with self.writer.writing(caller, dry_run=request.dry_run) as writing:
            action, memory, reason = self._write(writing, save)
        told = self._related(save, memory, caller) if caller.can("read") else []
        if request.dry_run:
            reason += " (a dry run: nothing was written)"
        else:
            disagreeing = {
                other.id: (differs[0].ours, differs[0].theirs)
                for other, differs in told
                if differs and other.place.keys.owner != save.place.keys.owner
            }
            self.events.add(
                Saved(
                    at=self.clock.now(),
                    action=action,
                    memory=memory,
                    session=request.session,
                    disagrees_with=disagreeing,
                )
            )
        return SaveReply(
            action=action,
            id=memory.id,
            path=memory.path,
            reason=reason,
            related=[_as_related(other, differs) for other, differs in told],
            redacted=redacted,
        )

    def _prepare(self, request: SaveRequest, caller: Caller) -> _Save:
        """All that needs no lock. A save that the writer would refuse is refused here, before the model runs."""
        caller.require("create")
        axes = request.axes()
        if request.append_to and not request.project:
            with self.index.view(caller) as view:
                axes["project"] = view.get(request.append_to).place.project
        place = place_for(axes, request.visibility == "private", caller)
        caller.require_filing(place)
        expires = moment(self.clock, "expires", request.expires, end_of_day=True)
        probe = Probe.of(request.title or headline(request.body), request.body, self.updater.embedder)
        save = _Save(request, place, expires, probe)
        if save.never_appends and (request.append_to or request.mode == "append"):
            raise Invalid("a save with `supersedes`, `expires` or mode=create never appends; drop one or the other")
        return save

    def _write(self, writing: Writing, save: _Save) -> Outcome:
        may_append = writing.caller.can("write") and not save.never_appends
        if save.request.append_to:
            target = writing.view.get(save.request.append_to)
            if target.place.private != save.place.private:
                raise Invalid("append_to: private and team text never mix; match its `visibility`, or save separately")
            if may_append:
                return self._append_as_asked(writing, save, target)
        if duplicate := self._duplicate(writing, save):
            return duplicate
        if may_append and (appended := self._append_to_like(writing, save)):
            return appended
        return self._create(writing, save)

    def _duplicate(self, writing: Writing, save: _Save) -> Outcome | None:
        request, view = save.request, writing.view
        for memory in current(view, view.ending_with(save.place, request.body), self.clock.now()):
            says_as_much = set(request.supersedes or ()) <= set(memory.supersedes) and save.expires == memory.expires
            if says_as_much and _ends_with(writing, memory, request.body):
                return Outcome("duplicate", memory, _ALREADY_THERE)
        return None

    def _append_as_asked(self, writing: Writing, save: _Save, target: Metadata) -> Outcome:
        if not current(writing.view, [target], self.clock.now()):
            raise Invalid(f"append_to: {target.id} is superseded or expired, so recall would hide this; save it anew")
        if _ends_with(writing, target, save.request.body):
            return Outcome("duplicate", target, _ALREADY_THERE)
        return self._append(writing, save, target, "`append_to` named this memory")

    def _append_to_like(self, writing: Writing, save: _Save) -> Outcome | None:
        for neighbour in self._neighbours(writing.view, save.probe, Scope.at(save.place, self.clock.now())):
            if neighbour.metadata.expires:
                continue
            if save.request.mode == "append":
                reason: str | None = "mode=append, and this is the nearest memory"
            else:
                reason = why_append(save.probe, neighbour)
            if reason:
                try:
                    return self._append(writing, save, neighbour.metadata, f"{reason}, in the same place")
                except NotFound:
                    continue  # deleted on disk a moment ago
        return None

    def _append(self, writing: Writing, save: _Save, target: Metadata, reason: str) -> Outcome:
        request, caller = save.request, writing.caller
        memory = writing.open(target)
        author = caller.name if caller.token_id and not request.owner else None
        title = request.title if request.title != memory.title else None
        section = Section(request.body, self.clock.day(), author or save.place.owner, title or "")
        keys = after_append(memory, request) | {"updated": self.clock.now()}
        return Outcome("appended", writing.append(memory, section, keys), reason)

    def _create(self, writing: Writing, save: _Save) -> Outcome:
        request, now = save.request, self.clock.now()
        title = request.title or headline(request.body) or "untitled"
        supersedes = list(dict.fromkeys(request.supersedes or ()))
        keys = {
            "title": title,
            "summary": request.summary or summary_of(request.body) or title,
            "tags": tags_of(request.body) if request.tags is None else list(dict.fromkeys(filter(None, request.tags))),
            "type": request.type,
            **save.place.axes(),
            "created": now,
            "updated": now,
            "expires": save.expires,
            "supersedes": supersedes,
        }
        if supersedes:
            reason = f"it supersedes {', '.join(supersedes)}"
        elif save.expires:
            reason = "it has an expiry date of its own"
        elif request.mode == "create":
            reason = "mode=create asked for a new memory"
        elif not writing.caller.can("write"):
            reason = "this token may only create memories"
        else:
            reason = "no memory in this place is about the same thing"
        return Outcome(
            "created", writing.create(save.place, title, keys, request.body, message=f"Save {title}"), reason
        )

    def _related(self, save: _Save, saved: Metadata, caller: Caller) -> list[tuple[Metadata, list[Difference]]]:
        # What is told of a team memory shows in the team's figures, so it is never a private one.
        everywhere = Scope(private=None if saved.place.private else False, unexpired_at=self.clock.now())
        settled = {saved.id, *(save.request.supersedes or ())}
        with self.index.view(caller) as view:
            found = self._neighbours(view, save.probe, everywhere)
            return related(view, save.probe, [each for each in found if each.metadata.id not in settled], saved.place)

    def _neighbours(self, view: View, probe: Probe, scope: Scope) -> list[Neighbour]:
        return neighbours(view, probe, scope, self.models, self.glossary(), self.clock.now())


def _ends_with(writing: Writing, memory: Metadata, text: str) -> bool:
    try:
        return comparable(sections(writing.open(memory).body)[-1].text) == comparable(text)
    except NotFound:
        return False


def _as_related(other: Metadata, differs: list[Difference]) -> Related:
    return Related(
        id=other.id,
        title=other.title,
        owner=other.place.owner,
        path=other.path,
        differs=[Differing(**difference._asdict()) for difference in differs],
    )
