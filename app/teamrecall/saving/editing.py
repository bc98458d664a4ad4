"""Edits, verifies and deletes a memory."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from teamrecall.errors import Invalid, NotFound
from teamrecall.fields import moment
from teamrecall.index.view import View
from teamrecall.language.markdown.about import headline, summary_of
from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.memory.header import flatten
from teamrecall.memory.model import DRAFT_KEYS, DRAFT_MARK, LEARNED, SHARED_BY_HAND, Memory
from teamrecall.memory.place import AXES, Place
from teamrecall.memory.sections import as_one_section, sections
from teamrecall.metrics.flags import Flags
from teamrecall.reading.service import Reader
from teamrecall.reading.shapes import MemoryDetail, unreadable_detail
from teamrecall.runtime.clock import Clock
from teamrecall.saving.describe import first_and_latest, tags_of
from teamrecall.saving.residue import keys_without, words_of, words_taken_out
from teamrecall.saving.rule_changes import RULE_FIELDS, rule_keys
from teamrecall.saving.shapes import Changes, without_secrets
from teamrecall.saving.withholding import without_private_blocks
from teamrecall.saving.writer import MemoryWriter
from teamrecall_shared.messages import Message

_AS_GIVEN = {"title", "summary", "tags", "type", "questions", "commit", "paths", "fingerprints"}


@dataclass
class Editor:
    writer: MemoryWriter
    reader: Reader
    flags: Flags
    clock: Clock

    def edit(
        self, memory_id: str, request: Changes, if_match: str | None, caller: Caller, learned: str = SHARED_BY_HAND
    ) -> MemoryDetail:
        """`learned` is what a draft becomes, if this shares it."""
        given = request.model_fields_set - {"caller", "content"}
        if not given:
            raise Invalid("nothing to change; give a field such as `body`, `title` or `verified`")
        with self.writer.writing(caller) as writing:
            memory = writing.open(memory_id)
            is_shared = memory.place.private and request.visibility == "team"
            if is_shared:  # what it says already is new to the team
                said = {name: getattr(memory, name) for name in {"body", "title", "summary", "tags"} - given}
                said = {name: text for name, text in said.items() if without_private_blocks(str(text))[1]}
                request, given = request.model_copy(update=said), given | set(said)
            is_private = request.visibility == "private" or (memory.place.private and not is_shared)
            request, redacted = without_secrets(request, is_private)
            if given == {"verified"} and (verified := self._verified(request)):
                edited = writing.verify(memory, verified, if_match=if_match)
            else:
                body = as_one_section(request.body, already_in=memory.body) if request.body else None
                keys = self._keys(writing.view, memory, request, given, body)
                if is_shared:
                    keys |= _no_longer_a_draft(memory, keys, learned)
                    keys |= self._without_private_wording(writing.view, memory, keys, body, given)
                place, message = _place(memory, request, given, caller), f"Edit {keys.get('title') or memory.title}"
                edited = writing.edit(memory, keys, body, place=place, if_match=if_match, message=message)
        if edited.place.private and not memory.place.private:
            self.writer.versions.hide_copies_of(edited, memory.place.keys.project, self.writer.loader)
        if given == {"verified"} and request.verified and edited.text_version != memory.text_version:
            pass  # a report holds for the earlier version alone, and so stands again if this is undone
        elif edited.text_version != memory.text_version or request.verified:
            self.flags.clear(memory)
        else:
            self.flags.carry_over(memory, edited)
        detail = self.reader.detail(edited, caller) if caller.can("read") else unreadable_detail(edited)
        return detail.model_copy(update={"redacted": redacted})

    def undo_verifying(self, memory_id: str, earlier: datetime | None, version: str, caller: Caller) -> None:
        """The door must know that this caller verified it, and that this gave `version`."""
        with self.writer.writing(caller) as writing:
            if (memory := writing.open(memory_id)).verified == earlier:
                raise NotFound("this verification was undone already")
            writing.verify(memory, earlier, if_match=version)

    def delete(self, memory_id: str, if_match: str | None, caller: Caller) -> None:
        with self.writer.writing(caller) as writing:
            writing.delete(writing.open(memory_id), if_match=if_match)

    def _keys(self, view: View, memory: Memory, request: Changes, given: set[str], body: str | None) -> dict[str, Any]:
        keys = request.model_dump(include=given & _AS_GIVEN)
        if given & RULE_FIELDS:
            keys |= rule_keys(view, memory, request, given)
        if "commit" in given and memory.ties.fingerprints:  # they were of the earlier commit
            keys.setdefault("fingerprints", None)
        if "body" in given:
            if not body:
                raise Invalid(Message("body_empty", "body: a memory needs some text; use DELETE to remove it"))
            # A title, summary or tag that was cut from the old text follows the new one.
            old = sections(memory.body)
            if memory.title in (headline(section.text) for section in old):
                keys.setdefault("title", headline(body))
            if memory.is_draft and not words_of(memory.title).isdisjoint(words_of(memory.body) - words_of(body)):
                keys.setdefault("title", DRAFT_MARK + headline(body))  # a model chose it, from the old text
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

    def _without_private_wording(
        self, view: View, memory: Memory, keys: dict[str, Any], body: str | None, given: set[str]
    ) -> dict[str, Any]:
        """For a memory that is being shared: what only its private versions said stays in them."""
        earlier = [memory, *self.writer.versions.read_all(memory.id, view.caller, self.writer.loader)]
        title, body = keys.get("title") or memory.title, body or memory.body
        taken_out = words_taken_out(earlier, f"{title} {keys.get('summary') or ''} {body}")
        clean = {"aliases": memory.other_keys.get("aliases")} | keys_without(view, memory, taken_out)
        # A summary may have words of its own, but none that an earlier text had and this one lacks.
        in_texts = set().union(*(words_of(each.body) | words_of(each.title) for each in earlier))
        if "summary" not in keys and not (taken_out & in_texts).isdisjoint(words_of(memory.summary)):
            clean["summary"] = summary_of(sections(body)[-1].text)
        return {key: value for key, value in clean.items() if key not in given}

    def _verified(self, request: Changes) -> datetime | None:
        if request.verified in (True, "now"):
            return self.clock.now()
        verified = moment(self.clock, "verified", str(request.verified or ""))
        if verified and self.clock.day(verified) > self.clock.day():
            raise Invalid("verified: that date is in the future; give true for now")
        return verified


def _no_longer_a_draft(memory: Memory, keys: dict[str, Any], learned: str) -> dict[str, Any]:
    """Whichever door shares it, its evidence stays in the private versions."""
    if not memory.is_draft:
        return {}
    title = (keys.get("title") or memory.title).removeprefix(DRAFT_MARK)
    return {**dict.fromkeys(DRAFT_KEYS), LEARNED: learned, "title": title, "expires": keys.get("expires")}


def _is_linked_by_title(view: View, memory: Memory) -> bool:
    return bool(view.labelled("link", fold(memory.title)))


def _place(memory: Memory, request: Changes, given: set[str], caller: Caller) -> Place:
    if not given & {*AXES, "visibility"}:
        return memory.place
    axes = memory.place.axes() | {axis: value for axis, value in request.axes().items() if axis in given}
    private = request.visibility == "private" if request.visibility else memory.place.private
    return caller.place_for(axes, private)
