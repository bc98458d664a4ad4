"""A memory's versions, and bringing back a deleted one."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Field

from teamrecall.clock import from_seconds, iso
from teamrecall.errors import Conflict, NotFound
from teamrecall.memory.caller import Caller
from teamrecall.memory.disk import remove_durably
from teamrecall.memory.model import Memory
from teamrecall.memory.sections import sections
from teamrecall.saving.files import Files
from teamrecall.saving.git.repository import Repository


class Version(BaseModel):
    commit: str | None = Field(description="null without git, where the dated sections are the versions.")
    author: str
    at: str


class History(BaseModel):
    items: list[Version]


def history(files: Files, memory_id: str, caller: Caller) -> History:
    """The newest first. Commit messages are left out, as they may speak of other memories."""
    caller.require("read")
    store = files.index.store
    with files.index.view(caller) as view:
        memory, _ = files.open(view, view.card(memory_id))
    if commits := Repository(store.root).versions(memory.path):
        return History(items=[Version(commit=c, author=author, at=iso(from_seconds(at))) for c, author, at in commits])
    return History(
        items=[
            Version(
                commit=None,
                author=section.author or memory.place.owner,
                at=iso(store.clock.start_of(section.day) if section.day else memory.created),
            )
            for section in reversed(sections(memory.body))
        ]
    )


def deleted(files: Files) -> Iterator[tuple[Path, Memory]]:
    """What is in the trash, the most recently deleted first."""
    for folder in sorted(files.trash.glob("*"), reverse=True):
        for file in folder.rglob("*"):
            if file.is_file() and not file.name.startswith("."):
                yield file, files.index.store.parse(file.relative_to(folder).as_posix(), file.read_bytes())


def undelete(files: Files, memory_id: str) -> Memory:
    store = files.index.store
    for file, memory in deleted(files):
        if memory.id == memory_id:
            with store.locked(), files.index.view(Caller(memory.place.owner)) as view:
                if view.with_ids([memory_id]):
                    raise Conflict(f"{memory_id} is in the store already; nothing was changed")
                path = (
                    store.free_path(memory.place, memory.slug, memory.id) if store.stamp(memory.path) else memory.path
                )
                restored = files.write(path, file.read_bytes(), None, f"Restore {memory.title}")
            remove_durably(file)
            return restored
    raise NotFound(f"no deleted memory has the id {memory_id!r}; `teamrecall-server undelete` lists them")
