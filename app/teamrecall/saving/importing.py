"""Takes in a batch of raw files. One source file is one memory, however often it is sent."""

import base64
import binascii
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from teamrecall.access.aliases import Aliases
from teamrecall.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from teamrecall.fields import LARGEST_BODY, Axes, Line, Name, Request, moment
from teamrecall.index.view import View
from teamrecall.language.redaction import redact
from teamrecall.memory import header
from teamrecall.memory.caller import Caller
from teamrecall.memory.format import decode, flatten, rewrite
from teamrecall.memory.model import Card, Memory, digest, new_id
from teamrecall.memory.place import Place
from teamrecall.memory.sections import Section, sections, with_section
from teamrecall.saving.curating import supersede
from teamrecall.saving.files import Files
from teamrecall.saving.notes import Note, read_note
from teamrecall.saving.service import place_for

_REFUSALS = (Invalid, TooLarge, Forbidden, Conflict, NotFound)


class SourceFile(Request):
    source: Line = Field(min_length=1, description="Names the file for good; sending it again updates its memory.")
    content: str = Field(description="The file's bytes, in base64.")
    modified: Name | None = Field(default=None, description="Dates a file that states no date.")


class Replacement(Request):
    older: Name
    newer: Name


class ImportRequest(Axes):
    files: list[SourceFile] = Field(default=[], max_length=100)
    replacements: list[Replacement] = Field(default=[], max_length=100, description="Ids, from earlier replies.")
    personal: bool = Field(default=True, description="false where a teammate's same `source` is the same file.")
    visibility: Literal["team", "private"] = "team"
    dry_run: bool = False
    caller: Name | None = None


class Imported(BaseModel):
    source: str
    action: Literal["created", "updated", "unchanged", "skipped", "failed"]
    id: str | None = None
    private: bool = False
    reason: str = ""
    redacted: list[str] = []
    superseded_by: list[str] = Field(default=[], description="Other files, by name or number.")
    supersedes: list[str] = []


class ImportReply(BaseModel):
    items: list[Imported]
    refused_replacements: dict[str, str] = Field(description="By the older memory's id: why.")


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


def import_files(files: Files, aliases: Aliases, request: ImportRequest, caller: Caller) -> ImportReply:
    """Words are searchable at once; vectors follow in the background."""
    request = request.model_copy(update={axis: redact(value)[0] for axis, value in request.axes().items() if value})
    caller = caller.named(aliases.current("owner", redact(request.caller or "")[0] or request.owner))
    caller.require("create")
    place_for(request.axes(), request.visibility == "private", caller, aliases)
    items = []
    for file in request.files:
        try:
            items.append(_import(files, aliases, request, file, caller))
        except _REFUSALS as refusal:
            items.append(Imported(source=file.source, action="failed", reason=str(refusal)))
    refused = {}
    for pair in [] if request.dry_run else request.replacements:
        try:
            supersede(files, pair.newer, pair.older, caller)
        except _REFUSALS as refusal:
            refused[pair.older] = str(refusal)
    files.follower.look_for_work()
    return ImportReply(items=items, refused_replacements=refused)


def _text(file: SourceFile) -> str:
    try:
        content = base64.b64decode(file.content, validate=True)
    except (binascii.Error, ValueError):
        raise Invalid("`content` is not base64") from None
    if len(content) > LARGEST_BODY:
        raise TooLarge("it is over 1 MB; split it")
    text = decode(content)
    if len(header.split(text).header) > header.LARGEST_HEADER:
        raise TooLarge(f"its frontmatter is over {header.LARGEST_HEADER:,} characters; shorten it")
    return text


def _import(files: Files, aliases: Aliases, request: ImportRequest, file: SourceFile, caller: Caller) -> Imported:
    store, source = files.index.store, redact(file.source)[0]
    text, redacted = redact(_text(file))
    modified = moment(store.clock, "modified", file.modified) or store.clock.now()
    note = read_note(text, source, modified, store.clock)
    if note.is_our_export or not (note.body or note.changes.get("summary")):
        return Imported(
            source=file.source,
            action="skipped",
            reason="it is an export of a memory" if note.is_our_export else "it is empty",
        )
    axes = request.axes() | {
        axis: found[0] for axis in ("role", "work_unit", "phase") if (found := flatten(note.values.get(axis)))
    }
    private = request.visibility == "private" or note.changes["type"] == "user"
    place = place_for(axes | ({"owner": caller.name} if private else {}), private, caller, aliases)
    state = _State(
        file=digest(text)[:12],
        length=str(len(note.body)),
        body=digest(note.body)[:8],
        modified=str(int(modified.timestamp())),
        title=digest(note.changes["title"])[:6],
    )
    source_key = "imported_from" if note.values.get("source") else "source"
    changes = note.changes | {source_key: source, "import_state": "-".join(state)}
    facts = {
        "source": file.source,
        "redacted": redacted,
        "superseded_by": note.superseded_by,
        "supersedes": note.supersedes,
    }
    with store.locked(), files.index.view(caller) as view:
        if known := _earlier_import(view, source, place, request.personal):
            memory, content = files.open(view, known)
            if private and not memory.place.private:
                raise Conflict(f"it is to be private, but the team has it as {memory.id}; delete that first")
            before = _State.of(memory)
            action = "unchanged" if before.file == state.file else "updated"
            if action == "updated":
                caller.require_change(memory.place)
                if not request.personal and before.modified.isdecimal() and modified.timestamp() < int(before.modified):
                    return Imported(
                        source=file.source, action="skipped", id=memory.id, reason="a later version is imported already"
                    )
                if not request.dry_run:
                    files.write(
                        memory.path, _updated(files, memory, note, changes), caller.name, "Import notes", content
                    )
            return Imported.model_validate(facts | {"action": action, "id": memory.id, "private": memory.place.private})
        memory_id = new_id()
        content = rewrite(f"---\n{note.header}---\n".encode(), changes | {"id": memory_id} | place.axes(), note.body)
        if not request.dry_run:
            files.write(
                store.free_path(place, PurePosixPath(source).stem, memory_id), content, caller.name, "Import notes"
            )
    return Imported.model_validate(facts | {"action": "created", "id": memory_id, "private": private})


def _earlier_import(view: View, source: str, place: Place, personal: bool) -> Card | None:
    """Somebody's own file is the same from whichever project they send it; a repository's, whoever sends it."""
    for card in view.labelled("source", source):
        if (
            card.place.keys[2] == place.keys[2] or view.caller.is_(card.place.owner)
            if personal
            else card.place.keys[0] == place.keys[0]
        ):
            return card
    return None


def _updated(files: Files, memory: Memory, note: Note, changes: dict[str, Any]) -> bytes:
    """The new text, followed by everything that people added to the old."""
    clock = files.index.store.clock
    opening, *appended = sections(memory.body)
    before = _State.of(memory)
    size = int(before.length) if before.length.isdecimal() else 0
    body = note.body
    if digest(opening.text[:size])[:8] == before.body:
        body += opening.text[size:]
    else:
        appended.insert(
            0, Section(opening.text, clock.day(memory.updated), memory.place.owner, "as edited before this import")
        )
    for section in appended:
        body = with_section(body, section)
    header_only = f"---\n{note.header}---\n".encode()
    tags = files.index.store.parse(memory.path, header_only).tags
    kept = {"id": memory.id, "created": memory.created, "updated": clock.now(), "supersedes": memory.supersedes}
    kept |= {"tags": list(dict.fromkeys(tags + memory.tags))}
    kept |= {"title": memory.title} if digest(memory.title)[:6] != before.title else {}
    kept |= {
        key: value
        for key, value in (("verified", memory.verified), ("expires", memory.expires))
        if value and key not in note.values
    }
    return rewrite(header_only, changes | kept | memory.place.axes(), body)
