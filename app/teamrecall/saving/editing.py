"""Edits, verifies and deletes a memory."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from teamrecall.clock import Clock
from teamrecall.errors import Invalid
from teamrecall.fields import moment
from teamrecall.index.view import View
from teamrecall.language.markdown.about import headline, summary_of
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.memory.header import flatten
from teamrecall.memory.model import Memory
from teamrecall.memory.place import AXES, Place
from teamrecall.memory.sections import as_one_section, sections
from teamrecall.metrics.flags import Flags
from teamrecall.reading.service import Reader
from teamrecall.reading.shapes import MemoryDetail, unreadable_detail
from teamrecall.saving.describe import first_and_latest, tags_of
from teamrecall.saving.placing import place_for
from teamrecall.saving.shapes import Changes, without_secrets
from teamrecall.saving.writer import MemoryWriter

_AS_GIVEN = {"title", "summary", "tags", "type", "questions", "commit", "paths", "fingerprints", "pinned", "applies_to"}


@dataclass
class Editor:
    writer: MemoryWriter
    reader: Reader
    flags: Flags
    clock: Clock

    def edit(self, memory_id: str, request: Changes, if_match: str | None, caller: Caller) -> MemoryDetail:
        given = request.model_fields_set - {"caller", "content"}
        if not given:
            raise Invalid("nothing to change; give a field such as `body`, `title` or `verified`")
        request, redacted = without_secrets(request)
        with self.writer.writing(caller) as writing:
            memory = writing.open(memory_id)
            if given == {"verified"} and (verified := self._verified(request)):
                edited = writing.verify(memory, verified, if_match=if_match)
            else:
                body = as_one_section(request.body, already_in=memory.body) if request.body else None
                edited = writing.edit(
                    memory,
                    self._keys(writing.view, memory, request, given, body),
                    body,
                    place=_place(memory, request, given, caller),
                    if_match=if_match,
                    message=f"Edit {memory.title}",
                )
        if edited.text_version != memory.text_version or request.verified:
            self.flags.clear(memory)
        else:
            self.flags.carry_over(memory, edited)
        detail = self.reader.detail(edited, caller) if caller.can("read") else unreadable_detail(edited)
        return detail.model_copy(update={"redacted": redacted})

    def delete(self, memory_id: str, if_match: str | None, caller: Caller) -> None:
        with self.writer.writing(caller) as writing:
            writing.delete(writing.open(memory_id), if_match=if_match)

    def _keys(self, view: View, memory: Memory, request: Changes, given: set[str], body: str | None) -> dict[str, Any]:
        keys = request.model_dump(include=given & _AS_GIVEN)
        if "commit" in given and memory.ties.fingerprints:  # they were of the earlier commit
            keys.setdefault("fingerprints", None)
        if "body" in given:
            if not body:
                raise Invalid("body: a memory needs some text; use DELETE to remove it")
            # A title, summary or tag that was cut from the old text follows the new one.
            old = sections(memory.body)
            if memory.title in (headline(section.text) for section in old):
                keys.setdefault("title", headline(body))
            if memory.summary in (summary_of(section.text) for section in old):
                keys.setdefault("summary", summary_of(sections(body)[-1].text))
            derived = {tag for section in first_and_latest(old) for tag in tags_of(section.text)}
            if stale := [tag for tag in memory.tags if tag in derived and tag not in fold(body)]:
                keys.setdefault("tags", [tag for tag in memory.tags if tag not in stale])
        if keys.get("title", memory.title) != memory.title and _is_linked_by_title(view, memory):
            keys["aliases"] = list(dict.fromkeys([*flatten(memory.other_keys.get("aliases")), memory.title]))
        said = {"body": body} | keys
        # Refiling a memory does not make it any younger.
        if any(said[name] != getattr(memory, name) for name in given & {"body", "title", "summary"}):
            keys["updated"] = self.clock.now()
        if "expires" in given:
            keys["expires"] = moment(self.clock, "expires", request.expires, end_of_day=True)
        if "verified" in given:
            keys["verified"] = self._verified(request)
        if "supersedes" in given:
            keys["supersedes"] = [*(request.supersedes or ()), *view.hidden_among(memory.supersedes)]
        return keys

    def _verified(self, request: Changes) -> datetime | None:
        if request.verified in (True, "now"):
            return self.clock.now()
        verified = moment(self.clock, "verified", str(request.verified or ""))
        if verified and self.clock.day(verified) > self.clock.day():
            raise Invalid("verified: that date is in the future; give true for now")
        return verified


def _is_linked_by_title(view: View, memory: Memory) -> bool:
    return bool(view.labelled("link", fold(memory.title)))


def _place(memory: Memory, request: Changes, given: set[str], caller: Caller) -> Place:
    if not given & {*AXES, "visibility"}:
        return memory.place
    axes = memory.place.axes() | {axis: value for axis, value in request.axes().items() if axis in given}
    private = request.visibility == "private" if request.visibility else memory.place.private
    return place_for(axes, private, caller)
