"""Takes in a batch of raw files. One source file is one memory, however often it is sent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import reduce
from pathlib import PurePosixPath
from typing import Any

from teamrecall.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from teamrecall.fields import moment
from teamrecall.index.index import Index
from teamrecall.language.decoding import decode_upload
from teamrecall.language.markdown.blocks import blocks
from teamrecall.language.markdown.lineage import reference_name
from teamrecall.memory import header
from teamrecall.memory.caller import Caller
from teamrecall.memory.header import flatten
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import LOADED_BY, RETIRED, Memory, digest
from teamrecall.memory.place import SHARED, Place
from teamrecall.memory.rule_formats import Reach, globs_of
from teamrecall.memory.sections import Section, sections, with_section
from teamrecall.memory.settlements import SETTLEMENTS, VERDICTS
from teamrecall.runtime.clock import Clock
from teamrecall.saving.withholding import without_private_blocks
from teamrecall.saving.writer import MemoryWriter, Writing
from teamrecall.sources.earlier import ImportState, Renames, earlier_upload, imported_from, is_same_origin
from teamrecall.sources.notes import Note, read_note
from teamrecall.sources.shapes import Imported, ImportReply, ImportRequest, Known, SourceFile
from teamrecall_shared.messages import Message, message_of
from teamrecall_shared.redaction import redact

_MESSAGE = "Import notes"
_REFUSALS = (Invalid, TooLarge, Forbidden, Conflict, NotFound)


@dataclass
class Importer:
    writer: MemoryWriter
    index: Index
    loader: MemoryLoader
    clock: Clock
    is_sync: bool = False  # the files are the team's, and the caller has made sure that they are the latest
    before_each: Callable[[Writing], None] = lambda _: None  # under the store's lock; it may raise

    def take_in(self, request: ImportRequest, caller: Caller) -> ImportReply:
        """Words are searchable at once; vectors follow in the background."""
        request = request.model_copy(update={axis: redact(value)[0] for axis, value in request.axes().items() if value})
        # The writer would refuse each file alone; this refuses the request as a whole.
        caller.require("create")
        place = caller.place_for(request.axes(), request.visibility == "private")
        caller.require_filing(place)
        items = []
        with self.index.view(caller) as view:
            gone = [redact(source)[0] for source in request.gone]
            renames = Renames(view, self.loader, gone, place, request.personal, only_team=self.is_sync)
            for file in request.files:
                try:
                    items.append(self._import(request, file, renames, caller))
                except _REFUSALS as refusal:
                    items.append(Imported(source=file.source, action="failed", reason=message_of(refusal)))
        for source in request.retire:
            try:
                items.append(self._retire(request, source, place, caller))
            except _REFUSALS as refusal:
                items.append(Imported(source=source, action="failed", reason=message_of(refusal)))
        refused = {}
        for pair in [] if request.dry_run else request.replacements:
            try:
                with self.writer.writing(caller, embed=False) as writing:
                    writing.supersede(writing.open(pair.newer), pair.older)
            except _REFUSALS as refusal:
                refused[pair.older] = str(refusal)
        known = self._known(request.under, request.personal, place, caller) if request.under else []
        return ImportReply(items=items, refused_replacements=refused, known=known)

    def _import(self, request: ImportRequest, file: SourceFile, renames: Renames, caller: Caller) -> Imported:
        source = redact(file.source)[0]
        text, redacted = redact(_text(file))
        modified = moment(self.clock, "modified", file.modified) or self.clock.now()
        note = read_note(text, source, modified, self.clock, file.included_by)
        place = _place_of(note, request, caller)
        if not place.private and (withheld := without_private_blocks(text))[1]:
            text, redacted = withheld[0], redacted + withheld[1]
            note = read_note(text, source, modified, self.clock, file.included_by)
        is_withheld = (note.is_marked_private and not place.private) or (place.private and self.is_sync)
        if reason := Message("marked_private", "it is marked private") if is_withheld else note.why_to_skip():
            return Imported(source=file.source, action="skipped", reason=reason)
        state = ImportState.of_file(text, note, modified)
        source_key = "imported_from" if note.description.keys.get("source") else "source"
        keys = note.changes | {source_key: source, "import_state": "-".join(state), LOADED_BY: file.loaded_by}
        if (stated := note.description.keys.get("everywhere")) and (self.is_sync or not caller.may_rule_everywhere):
            keys |= {"original_everywhere": stated, "everywhere": None}
        item = Imported(source=file.source, action="created", redacted=redacted)
        with self.writer.writing(caller, dry_run=request.dry_run, embed=False) as writing:
            self.before_each(writing)
            known = imported_from(writing.view, source, place, request.personal, only_team=self.is_sync)
            memory = writing.open(known) if known else renames.claim(note.body, state)
            memory = memory or earlier_upload(writing, source, note.body, place)
            if not memory:
                name = PurePosixPath(source).stem
                memory = writing.create(place, name, keys, note.body, base=note.frontmatter, message=_MESSAGE)
            elif place.private and not memory.place.private:
                raise Conflict(
                    Message(
                        "import_already_shared",
                        "it is to be private, but the team has it as {id}; delete that first",
                        id=memory.id,
                    )
                )
            elif known and _is_unchanged(memory, note, state, file):
                item.action = "unchanged"
            elif not (request.personal or self.is_sync) and state.is_behind(ImportState.of(memory)):
                item.action, item.reason = "skipped", Message("import_older", "a later version is imported already")
            elif self.is_sync and not caller.may_change(memory.place):
                raise Forbidden(f"{memory.place.owner} imported it; one sync by them or an admin makes it shared")
            else:
                item.action, item.renamed_from = "updated", None if known else memory.source
                keys |= self._kept_keys(memory, note, state)
                memory = writing.edit(
                    memory, keys, self._joined_body(memory, note), base=note.frontmatter, message=_MESSAGE
                )
            if self.is_sync and memory.place.keys.owner != SHARED and caller.may_change(memory.place):
                memory = writing.edit(memory, {}, place=replace(memory.place, owner=SHARED), message=_MESSAGE)
            successor = writing.view.successors([memory]).get(memory.id) if item.action == "updated" else None
        lineage = note.description.lineage
        item.id, item.private, item.status = memory.id, memory.place.private, lineage.status
        item.superseded_by = list(map(reference_name, lineage.replaced_by))
        item.supersedes = list(map(reference_name, lineage.replaces))
        if item.action != "unchanged":
            item.notes = [
                Message("at_line", "line {line}: {message}", line=line, message=message)
                for line, message in note.problems
            ]
            item.notes += globs_of(memory).problems()
        if successor and memory.id in successor.supersedes:
            item.notes.append(f"{successor.id} supersedes it, so recall still leaves it out; the inbox asks about that")
        return item

    def _retire(self, request: ImportRequest, source: str, place: Place, caller: Caller) -> Imported:
        """Recall leaves it out, and nothing is lost. If the file comes back, so does its memory."""
        with self.writer.writing(caller, dry_run=request.dry_run, embed=False) as writing:
            self.before_each(writing)
            known = imported_from(writing.view, redact(source)[0], place, request.personal, only_team=self.is_sync)
            if not known:
                raise NotFound("no memory was imported from it")
            if self.is_sync and RETIRED in writing.open(known).other_keys:
                return Imported(source=source, action="unchanged", id=known.id)
            keys = {"expires": self.clock.now() - timedelta(seconds=1), RETIRED: "true"}
            writing.edit(writing.open(known), keys, message="Retire notes whose source is gone")
        return Imported(source=source, action="retired", id=known.id)

    def _known(self, prefix: str, personal: bool, place: Place, caller: Caller) -> list[Known]:
        if not caller.can("read"):
            return []
        with self.index.view(caller) as view:
            found = [
                (source, memory)
                for source, memory in view.sources_under(redact(prefix)[0])
                if is_same_origin(view, memory, place, personal)
            ]
            successors = view.successors(memory for _, memory in found)
        return [
            Known(
                source=source,
                id=memory.id,
                is_retired=memory.is_expired(self.clock.now()),
                is_superseded=memory.id in successors,
                unlinked=[] if memory.id in successors else list(map(reference_name, memory.lineage.replaced_by)),
            )
            for source, memory in found
        ]

    def _joined_body(self, memory: Memory, note: Note) -> str:
        """The new text, followed by everything that people added to the old."""
        opening, *appended = sections(memory.body)
        before = ImportState.of(memory)
        size = int(before.length) if before.length.isdecimal() else 0
        if digest(opening.text[:size])[:8] == before.body:
            return reduce(with_section, appended, note.body + opening.text[size:])
        for number, section in enumerate(appended):  # a merge has given it a heading
            if size and digest(section.text[:size])[:8] == before.body:
                appended[number] = section._replace(text=note.body + section.text[size:])
                return reduce(with_section, appended, opening.text).lstrip("\n")
        edited = Section(
            opening.text, self.clock.day(memory.updated), memory.place.owner, "as edited before this import"
        )
        return reduce(with_section, [edited, *appended], note.body)

    def _kept_keys(self, memory: Memory, note: Note, state: ImportState) -> dict[str, Any]:
        """What was done to the memory here, and survives an update."""
        before = ImportState.of(memory)
        tags = self.loader.parse(memory.path, note.frontmatter).tags
        in_text = {tag for block in blocks(sections(memory.body)[0].text) for tag in block.tags}
        kept: dict[str, Any] = {
            "created": memory.created,
            "updated": self.clock.now() if before.file != state.file else memory.updated,
            "supersedes": memory.supersedes,
            SETTLEMENTS: memory.ties.settlement_lines,
            VERDICTS: memory.ties.verdict_records,
            "tags": list(dict.fromkeys(tags + [tag for tag in memory.tags if tag not in in_text])),
        }
        if digest(memory.title)[:6] != before.title:
            kept["title"] = memory.title
        expires = None if RETIRED in memory.other_keys else memory.expires
        ours = {"verified": memory.verified, "expires": expires, "everywhere": memory.ties.everywhere}
        for key, value in ours.items():
            if value and (key not in note.description.keys or (key == "everywhere" and self.is_sync)):
                kept[key] = value
        # A rule that was changed here stays so, until the file itself says something new about when it holds.
        if _has_same_reach(before, state, note):
            kept |= {"pinned": memory.ties.pinned, "applies_to": memory.ties.applies_to}
        return kept


def _is_unchanged(memory: Memory, note: Note, state: ImportState, file: SourceFile) -> bool:
    before = ImportState.of(memory)
    is_same = before.file == state.file and memory.ties.loaded_by == file.loaded_by
    return is_same and _has_same_reach(before, state, note) and RETIRED not in memory.other_keys


def _has_same_reach(before: ImportState, state: ImportState, note: Note) -> bool:
    """Whether the file's `pinned` and `applies_to` are as they were. A state without them stands for no rule."""
    return before.reach == state.reach or (not before.reach and note.reach == Reach())


def _text(file: SourceFile) -> str:
    text = decode_upload(file.content)
    if len(header.split(text).header) > header.LARGEST_HEADER:
        raise TooLarge(
            Message(
                "import_frontmatter_too_large",
                "its frontmatter is over {limit:,} characters; shorten it",
                limit=header.LARGEST_HEADER,
            )
        )
    return text


def _place_of(note: Note, request: ImportRequest, caller: Caller) -> Place:
    axes = request.axes()
    for axis in ("role", "work_unit", "phase"):
        if stated := flatten(note.description.keys.get(axis)):
            axes[axis] = stated[0]
    private = request.visibility == "private" or note.changes["type"] == "user"
    if private:
        axes["owner"] = caller.name
    return caller.place_for(axes, private)
