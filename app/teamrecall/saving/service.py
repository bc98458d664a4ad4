"""Saves a text: as a new memory, as a section of a like one, or not at all where it is already there."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from teamrecall.errors import EditedMeanwhile, Invalid, NotFound, Unavailable
from teamrecall.fields import exact_moment, moment
from teamrecall.index.index import Index
from teamrecall.index.readiness import Readiness
from teamrecall.index.view import View
from teamrecall.language.glossary import Glossary
from teamrecall.language.markdown.about import headline, summary_of
from teamrecall.language.models.loading import Models
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import APPEND_TIMES, MAY_CHANGE, Memory, Metadata
from teamrecall.memory.sections import Section, as_one_section, comparable, sections
from teamrecall.metrics.events import Saved
from teamrecall.metrics.log import EventLog
from teamrecall.reading.rule_texts import rule_warnings
from teamrecall.reading.rules import company_rules
from teamrecall.recall.freshness import current
from teamrecall.recall.weights import shipped
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.turns import taking_turns
from teamrecall.saving.correcting import says_much_more
from teamrecall.saving.describe import after_append, section_title, tags_of
from teamrecall.saving.neighbours import Probe
from teamrecall.saving.ordering import sections_after, times_with
from teamrecall.saving.receipts import Receipts
from teamrecall.saving.relating import Relater
from teamrecall.saving.replying import Action, Outcome, Save, within_sight
from teamrecall.saving.shapes import SaveReply, SaveRequest, without_secrets
from teamrecall.saving.writer import MemoryWriter, Writing

log = logging.getLogger(__name__)
_TRIES = 20
_MOST_MAY_CHANGE = 10
_IF_ONLY_A_PART = (
    "If only a part of it is untrue, `update` yours without it in `supersedes`, and `settle` as `corrects`."
)
_ALREADY_THERE = "the same text is already the latest section of this memory"


@dataclass
class Saver:
    writer: MemoryWriter
    index: Index
    readiness: Readiness
    models: Models
    glossary: Callable[[], Glossary]
    receipts: Receipts
    events: EventLog
    clock: Clock

    def save(self, request: SaveRequest, caller: Caller, clock_offset: timedelta = timedelta()) -> SaveReply:
        """`clock_offset` is how far the server's clock is ahead of the one that gave `written_at`."""
        request, redacted = without_secrets(request, request.visibility == "private")
        request = request.model_copy(update={"body": as_one_section(request.body)})
        echo = {"idempotency_key": request.idempotency_key}
        with taking_turns():
            save = self._prepare(request, caller, redacted, clock_offset)
        with self.writer.writing(caller, dry_run=request.dry_run) as writing, taking_turns():
            if first := self.receipts.first_reply(request, caller):
                return within_sight(first, writing.view).model_copy(update=echo)
            outcome = self._write_beside_people(writing, save)
            reply = save.reply(outcome)
            self._confirm(save, caller, reply)
        if not caller.can("read"):
            reply.path = reply.path if outcome.action == "created" else ""  # a path spells out the title
        if not request.dry_run:
            self._log(save, outcome)
        if caller.can("read") and (outcome.memory.ties.is_rule or request.supersedes):
            reply.warnings = self._warnings(outcome.memory, request, caller)
        return reply.model_copy(update=echo)

    def _warnings(self, saved: Metadata, request: SaveRequest, caller: Caller) -> list[str]:
        with self.index.view(caller) as view:
            replaced = view.with_ids([] if request.dry_run else request.supersedes or []).values()
            leaving = filter(None, (says_much_more(view, older, saved) for older in replaced))
            return rule_warnings(view, saved, self.clock) + [f"{each} {_IF_ONLY_A_PART}" for each in leaving]

    def _confirm(self, save: Save, caller: Caller, reply: SaveReply) -> None:
        try:
            self.receipts.keep(save.request, caller, reply, is_written=True)
        except Unavailable as error:  # the save stands, and a repeat finds its text
            log.error("a save's receipt is not confirmed: %s", error)

    def _log(self, save: Save, outcome: Outcome) -> None:
        disagreeing = {
            other.metadata.id: (other.differs[0].ours, other.differs[0].theirs)
            for other in save.related_to(outcome.memory)
            if other.differs and other.metadata.place.keys.owner != save.place.keys.owner
        }
        self.events.add(
            Saved(
                at=self.clock.now(),
                action=outcome.action,
                memory=outcome.memory.metadata(),
                session=save.request.session,
                disagrees_with=disagreeing,
            )
        )

    def _write_beside_people(self, writing: Writing, save: Save) -> Outcome:
        """Starts over where somebody has just edited the file."""
        for _ in range(_TRIES):
            with suppress(EditedMeanwhile):
                return self._write(writing, save)
        raise Unavailable("somebody keeps changing this memory's file; try again")

    def _note_intent(self, writing: Writing, save: Save, action: Action, reason: str) -> None:
        def keep_receipt(memory: Memory) -> None:
            reply = save.reply(Outcome(action, memory, reason))
            self.receipts.keep(save.request, writing.caller, reply, is_written=False)

        writing.before_write = keep_receipt

    def _prepare(self, request: SaveRequest, caller: Caller, redacted: list[str], clock_offset: timedelta) -> Save:
        """All that needs no lock. A save that the writer would refuse is refused here, before the model runs."""
        caller.require("write" if request.pinned or request.applies_to else "create")
        if request.everywhere and (request.append_to or not (request.pinned or request.applies_to)):
            raise Invalid("everywhere: it is for a new rule; give `pinned` or `applies_to` too, and no `append_to`")
        axes = request.axes()
        if request.append_to and not request.project:
            with self.index.view(caller) as view:
                axes["project"] = view.get(request.append_to).place.project
        place = caller.place_for(axes, request.visibility == "private")
        caller.require_filing(place)
        expires = moment(self.clock, "expires", request.expires, end_of_day=True)
        title = request.title or headline(request.body)
        probe = Probe.of(title, request.body, self.readiness.embedder, request.questions or (), request.paths or ())
        with self.index.view(caller) as view:
            related = self.relater(view).related(probe, place) if caller.can("read") else []
        written_at = exact_moment(self.clock, "written_at", request.written_at)
        if written_at:
            written_at = min(written_at + clock_offset, self.clock.now())
        save = Save(request, place, expires, written_at, probe, related, redacted)
        if save.never_appends and (request.append_to or request.mode == "append"):
            raise Invalid(
                "a rule, or a save with `supersedes`, `expires` or mode=create, never appends; drop one or the other"
            )
        return save

    def _write(self, writing: Writing, save: Save) -> Outcome:
        may_append = writing.caller.can("write") and not save.never_appends
        if save.request.append_to:
            target = writing.view.get(save.request.append_to)
            if target.place.private != save.place.private:
                raise Invalid("append_to: private and team text never mix; match its `visibility`, or save separately")
            if may_append:
                return self._append_as_asked(writing, save, target)
        if duplicate := self._duplicate(writing, save):
            return duplicate
        # Finding a memory by likeness is a search, which needs `read`.
        if may_append and writing.caller.can("read") and (appended := self._append_to_like(writing, save)):
            return appended
        return self._create(writing, save)

    def _duplicate(self, writing: Writing, save: Save) -> Outcome | None:
        request, view = save.request, writing.view
        for memory in current(view, view.ending_with(save.place, request.body), self.clock.now()):
            unlinked = [older for older in request.supersedes or () if older not in memory.supersedes]
            if save.expires != memory.expires or memory.id in unlinked or not _still_holds(writing, memory, request):
                continue
            if not unlinked:
                return Outcome("duplicate", memory, _ALREADY_THERE)
            linked = writing.supersede(writing.open(memory), *unlinked)
            return Outcome("duplicate", linked, f"{_ALREADY_THERE}, which now supersedes {', '.join(unlinked)}")
        return None

    def _append_as_asked(self, writing: Writing, save: Save, target: Metadata) -> Outcome:
        if not current(writing.view, [target], self.clock.now()):
            raise Invalid(f"append_to: {target.id} is superseded or expired, so recall would hide this; save it anew")
        if _holds_already(memory := writing.open(target), save.request):
            return Outcome("duplicate", target, _ALREADY_THERE)
        return self._append(writing, save, memory, "`append_to` named this memory")

    def _append_to_like(self, writing: Writing, save: Save) -> Outcome | None:
        insist = save.request.mode == "append"
        for target, reason in self.relater(writing.view).to_append_to(save.probe, save.place, insist=insist):
            is_later = save.written_at and target.created > save.written_at
            if not (target.expires or is_later or target.id in company_rules(writing.view)):
                with suppress(NotFound):  # deleted on disk a moment ago
                    return self._append(writing, save, writing.open(target), f"{reason}, in the same place")
        return None

    def _append(self, writing: Writing, save: Save, memory: Memory, reason: str) -> Outcome:
        request, caller = save.request, writing.caller
        author = caller.name if caller.is_authenticated and not request.owner else None
        author = author or save.place.owner
        written_at = save.written_at or self.clock.now()
        later = sections_after(memory, written_at, self.clock)
        if later and any(comparable(section.text) == comparable(request.body) for section in sections(memory.body)):
            return Outcome("duplicate", memory, "the same text is already in this memory, and later ones follow it")
        keys = after_append(memory, request, author, is_latest=not later)
        if shown := save.may_change(memory):
            keys[MAY_CHANGE] = list(dict.fromkeys(shown + memory.ties.may_change))[:_MOST_MAY_CHANGE]
        keys |= {"updated": max(memory.updated, written_at), APPEND_TIMES: times_with(memory, written_at)}
        section = Section(request.body, self.clock.day(written_at), author, section_title(memory, request, keys))
        self._note_intent(writing, save, "appended", reason)
        return Outcome("appended", writing.append(memory, section, keys, before_last=later), reason)

    def _create(self, writing: Writing, save: Save) -> Outcome:
        request, now = save.request, save.written_at or self.clock.now()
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
            **request.model_dump(include={"questions", "commit", "paths", "fingerprints", "pinned", "applies_to"}),
            "everywhere": request.everywhere,
            MAY_CHANGE: save.may_change(None),
        }
        if supersedes:
            reason = f"it supersedes {', '.join(supersedes)}"
        elif save.expires:
            reason = "it has an expiry date of its own"
        elif request.pinned or request.applies_to:
            reason = "a rule is a memory of its own"
        elif request.mode == "create":
            reason = "mode=create asked for a new memory"
        elif not writing.caller.can("write"):
            reason = "this token may only create memories"
        elif not writing.caller.can("read"):
            reason = "this token may not search, so it appends only with `append_to`"
        else:
            reason = "no memory in this place is about the same thing"
        self._note_intent(writing, save, "created", reason)
        return Outcome(
            "created", writing.create(save.place, title, keys, request.body, message=f"Save {title}"), reason
        )

    def relater(self, view: View) -> Relater:
        return Relater(view, self.models, self.glossary(), shipped(), self.readiness.embedder, self.clock)


def _still_holds(writing: Writing, indexed: Metadata, request: SaveRequest) -> bool:
    try:
        return _holds_already(writing.open(indexed), request)
    except NotFound:  # deleted on disk a moment ago
        return False


def _holds_already(memory: Memory, request: SaveRequest) -> bool:
    """Whether the text is the memory's latest section. With mode=create, the same text may be about another thing."""
    if comparable(sections(memory.body)[-1].text) != comparable(request.body):
        return False
    if request.everywhere and not memory.ties.everywhere:
        return False
    if (request.pinned and not memory.ties.pinned) or not set(request.applies_to or ()) <= set(memory.ties.applies_to):
        return False
    return request.mode != "create" or (
        request.title in (None, "", memory.title)
        and request.summary in (None, "", memory.summary)
        and request.type in (None, memory.type)
        and set(filter(None, request.tags or ())) <= set(memory.tags)
    )
