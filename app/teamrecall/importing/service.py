"""Takes in a batch of raw files. One source file is one memory, however often it is sent."""

import base64
import binascii
from dataclasses import dataclass
from functools import reduce
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from teamrecall.clock import Clock
from teamrecall.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from teamrecall.fields import LARGEST_BODY, moment
from teamrecall.importing.notes import Note, read_note
from teamrecall.importing.shapes import Imported, ImportReply, ImportRequest, SourceFile
from teamrecall.index.view import View
from teamrecall.language.decoding import decode
from teamrecall.language.redaction import redact
from teamrecall.memory import header
from teamrecall.memory.caller import Caller
from teamrecall.memory.format import flatten
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import Memory, Metadata, digest
from teamrecall.memory.place import Place
from teamrecall.memory.sections import Section, sections, with_section
from teamrecall.saving.placing import place_for
from teamrecall.saving.writer import MemoryWriter

_MESSAGE = "Import notes"
_REFUSALS = (Invalid, TooLarge, Forbidden, Conflict, NotFound)


class _State(NamedTuple):
    """Kept in the memory, to tell a changed file from an unchanged one, and both from what was done to it here."""

    file: str = ""  # digests, apart from the two numbers
    length: str = ""
    body: str = ""
    modified: str = ""
    title: str = ""

    @classmethod
    def of(cls, memory: Memory) -> "_State":
        return cls(*str(memory.other_keys.get("import_state", "")).split("-")[: len(cls._fields)])

    def is_older_than(self, other: "_State") -> bool:
        return other.modified.isdecimal() and int(self.modified) < int(other.modified)


@dataclass
class Importer:
    writer: MemoryWriter
    loader: MemoryLoader
    clock: Clock

    def take_in(self, request: ImportRequest, caller: Caller) -> ImportReply:
        """Words are searchable at once; vectors follow in the background."""
        request = request.model_copy(update={axis: redact(value)[0] for axis, value in request.axes().items() if value})
        # The writer would refuse each file alone; this refuses the request as a whole.
        caller.require("create")
        caller.require_filing(place_for(request.axes(), request.visibility == "private", caller))
        items = []
        for file in request.files:
            try:
                items.append(self._import(request, file, caller))
            except _REFUSALS as refusal:
                items.append(Imported(source=file.source, action="failed", reason=str(refusal)))
        refused = {}
        for pair in [] if request.dry_run else request.replacements:
            try:
                with self.writer.writing(caller, embed=False) as writing:
                    writing.supersede(writing.open(pair.newer), pair.older)
            except _REFUSALS as refusal:
                refused[pair.older] = str(refusal)
        return ImportReply(items=items, refused_replacements=refused)

    def _import(self, request: ImportRequest, file: SourceFile, caller: Caller) -> Imported:
        source = redact(file.source)[0]
        text, redacted = redact(_text(file))
        modified = moment(self.clock, "modified", file.modified) or self.clock.now()
        note = read_note(text, source, modified, self.clock)
        if note.is_our_export:
            return Imported(source=file.source, action="skipped", reason="it is an export of a memory")
        if not (note.body or note.changes.get("summary")):
            return Imported(source=file.source, action="skipped", reason="it is empty")
        place = _place_of(note, request, caller)
        state = _State(
            file=digest(text)[:12],
            length=str(len(note.body)),
            body=digest(note.body)[:8],
            modified=str(int(modified.timestamp())),
            title=digest(note.changes["title"])[:6],
        )
        source_key = "imported_from" if note.values.get("source") else "source"
        keys = note.changes | {source_key: source, "import_state": "-".join(state)}
        action: Literal["created", "updated", "unchanged"] = "created"
        with self.writer.writing(caller, dry_run=request.dry_run, embed=False) as writing:
            if known := _earlier_import(writing.view, source, place, request.personal):
                memory = writing.open(known)
                if place.private and not memory.place.private:
                    raise Conflict(f"it is to be private, but the team has it as {memory.id}; delete that first")
                before = _State.of(memory)
                action = "unchanged" if before.file == state.file else "updated"
                if action == "updated" and not request.personal and state.is_older_than(before):
                    reason = "a later version is imported already"
                    return Imported(source=file.source, action="skipped", id=memory.id, reason=reason)
                if action == "updated":
                    keys |= self._kept_keys(memory, note)
                    writing.edit(memory, keys, self._joined_body(memory, note), base=note.frontmatter, message=_MESSAGE)
            else:
                name = PurePosixPath(source).stem
                memory = writing.create(place, name, keys, note.body, base=note.frontmatter, message=_MESSAGE)
        return Imported(
            source=file.source,
            action=action,
            id=memory.id,
            private=memory.place.private,
            redacted=redacted,
            superseded_by=note.superseded_by,
            supersedes=note.supersedes,
        )

    def _joined_body(self, memory: Memory, note: Note) -> str:
        """The new text, followed by everything that people added to the old."""
        opening, *appended = sections(memory.body)
        before = _State.of(memory)
        size = int(before.length) if before.length.isdecimal() else 0
        if digest(opening.text[:size])[:8] == before.body:
            return reduce(with_section, appended, note.body + opening.text[size:])
        edited = Section(
            opening.text, self.clock.day(memory.updated), memory.place.owner, "as edited before this import"
        )
        return reduce(with_section, [edited, *appended], note.body)

    def _kept_keys(self, memory: Memory, note: Note) -> dict[str, Any]:
        """What was done to the memory here, and survives an update."""
        tags = self.loader.parse(memory.path, note.frontmatter).tags
        kept: dict[str, Any] = {
            "created": memory.created,
            "updated": self.clock.now(),
            "supersedes": memory.supersedes,
            "tags": list(dict.fromkeys(tags + memory.tags)),
        }
        if digest(memory.title)[:6] != _State.of(memory).title:
            kept["title"] = memory.title
        for key, value in (("verified", memory.verified), ("expires", memory.expires)):
            if value and key not in note.values:
                kept[key] = value
        return kept


def _text(file: SourceFile) -> str:
    try:
        content = base64.b64decode(file.content, validate=True)
    except (binascii.Error, ValueError):
        raise Invalid("`content` is not base64") from None
    if len(content) > LARGEST_BODY:
        raise TooLarge("it is over 1 MB; split it")
    text, is_doubtful = decode(content)
    if is_doubtful:
        raise Invalid("its encoding is unclear, so some characters would be misread; save it as UTF-8")
    if len(header.split(text).header) > header.LARGEST_HEADER:
        raise TooLarge(f"its frontmatter is over {header.LARGEST_HEADER:,} characters; shorten it")
    return text


def _place_of(note: Note, request: ImportRequest, caller: Caller) -> Place:
    axes = request.axes()
    for axis in ("role", "work_unit", "phase"):
        if stated := flatten(note.values.get(axis)):
            axes[axis] = stated[0]
    private = request.visibility == "private" or note.changes["type"] == "user"
    if private:
        axes["owner"] = caller.name
    return place_for(axes, private, caller)


def _earlier_import(view: View, source: str, place: Place, personal: bool) -> Metadata | None:
    """Somebody's own file is the same from whichever project they send it; a repository's, whoever sends it."""
    for memory in view.labelled("source", source):
        if personal and (memory.place.keys.owner == place.keys.owner or view.caller.is_(memory.place.owner)):
            return memory
        if not personal and memory.place.keys.project == place.keys.project:
            return memory
    return None
