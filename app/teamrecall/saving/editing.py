"""Edits, verifies and deletes a memory."""

from dataclasses import dataclass
from typing import Any

from teamrecall.clock import Clock
from teamrecall.errors import Changed, Forbidden, Invalid
from teamrecall.fields import moment
from teamrecall.index.view import View
from teamrecall.memory.caller import Caller
from teamrecall.memory.format import summary_of
from teamrecall.memory.model import Memory
from teamrecall.memory.place import AXES, Place
from teamrecall.memory.sections import as_one_section, headline, sections
from teamrecall.metrics.reuse import unflag
from teamrecall.saving.curating import supersede
from teamrecall.saving.files import Files
from teamrecall.saving.reading import Reader
from teamrecall.saving.service import place_for
from teamrecall.saving.shapes import Changes, Whole, without_secrets
from teamrecall.saving.superseding import check_supersedes, pin_ids


def _check_version(memory: Memory, if_match: str | None) -> None:
    wanted = [tag.strip().removeprefix("W/").strip('"') for tag in (if_match or "*").split(",")]
    if "*" not in wanted and memory.version not in wanted:
        raise Changed("this memory has changed since you read it; read it again and redo your edit")


@dataclass
class Editor:
    files: Files
    reader: Reader
    clock: Clock

    def edit(self, memory_id: str, request: Changes, if_match: str | None, caller: Caller) -> Whole:
        given = request.model_fields_set - {"caller"}
        request, redacted = without_secrets(request)
        caller = self.reader.identify(caller, request.caller)
        caller.require("write")
        if not given:
            raise Invalid("nothing to change; give a field such as `body`, `title` or `verified`")
        store = self.files.index.store
        with store.locked(), self.files.index.view(caller) as view:
            memory, content = self.files.open(view, view.card(memory_id))
            if given != {"verified"} or not request.verified:
                caller.require_change(memory.place)
            _check_version(memory, if_match)
            request.body = request.body and as_one_section(request.body, already_in=memory.body)
            place = self._place(view, memory, request, given)
            changes = self._changes(view, memory, request, given, place)
            edited = self.files.edit(memory, content, changes, request.body)
            what = f"{'Verify' if given == {'verified'} else 'Edit'} {memory.title}"
            if (place.keys, place.private) == (memory.place.keys, memory.place.private):
                path = self.files.write(memory.path, edited, caller.name, what, content).path
            else:
                path = self.files.move(
                    memory.path,
                    store.free_path(place, memory.slug, memory.id, keep_name=True),
                    edited,
                    caller.name,
                    what,
                ).path
        if self.reader.recaller.flagged([memory]):
            unflag(self.reader.recaller.events.state, memory_id)
        self.files.embed(path)
        with self.files.index.view(caller) as view:
            return self.reader.whole(view, store.parse(path, edited)).model_copy(update={"redacted": redacted})

    def _place(self, view: View, memory: Memory, request: Changes, given: set[str]) -> Place:
        if not given & {*AXES, "visibility"}:
            return memory.place
        axes = memory.place.axes() | {axis: value for axis, value in request.axes().items() if axis in given}
        private = request.visibility == "private" if request.visibility else memory.place.private
        if private and not memory.place.private and view.caller.token_id and not view.caller.is_(memory.place.owner):
            raise Forbidden("only its owner can make a team memory private; save a private copy instead")
        if private != memory.place.private and (memory.supersedes or view.successors([memory])):
            raise Invalid("visibility: this memory is part of a `supersedes` chain; save a new one instead")
        mover = view.caller if view.caller.name else view.caller.named(axes["owner"])
        return place_for(axes, private, mover, self.reader.recaller.aliases())

    def _changes(self, view: View, memory: Memory, request: Changes, given: set[str], place: Place) -> dict[str, Any]:
        now = self.clock.now()
        changes: dict[str, Any] = {
            name: getattr(request, name) for name in ("title", "summary", "tags", "type") if name in given
        }
        if "body" in given:
            if not request.body:
                raise Invalid("body: a memory needs some text; use DELETE to remove it")
            old, new = sections(memory.body), sections(request.body)
            if memory.title in (headline(part.text) for part in old):
                changes.setdefault("title", headline(request.body))
            if memory.summary in (summary_of(part.text) for part in old):
                changes.setdefault("summary", summary_of(new[-1].text))
        if given & {"body", "title", "summary"}:  # refiling a memory does not make it any younger
            changes["updated"] = now
        if place != memory.place:
            changes |= place.axes()
        if "expires" in given:
            changes["expires"] = moment(self.clock, "expires", request.expires, end_of_day=True)
        if "verified" in given:
            typed = request.verified
            changes["verified"] = now if typed in (True, "now") else moment(self.clock, "verified", str(typed or ""))
            if changes["verified"] and self.clock.day(changes["verified"]) > self.clock.day():
                raise Invalid("verified: that date is in the future; give true for now")
        if "supersedes" in given:
            pin_ids(self.files, view, check_supersedes(view, request.supersedes or [], place, memory.id))
            changes["supersedes"] = [*(request.supersedes or ()), *view.hidden_among(memory.supersedes)]
        return changes

    def delete(self, memory_id: str, if_match: str | None, caller: Caller) -> None:
        caller.require("write")
        with self.files.index.store.locked(), self.files.index.view(caller) as view:
            memory, content = self.files.open(view, view.card(memory_id))
            caller.require_change(memory.place)
            _check_version(memory, if_match)
            if memory.supersedes and (newer := view.successors([memory]).get(memory.id)):
                for older in view.with_ids(memory.supersedes):  # or else they would be current again
                    supersede(self.files, newer.id, older, caller)
            self.files.discard(memory, content, caller.name)
