"""A memory's versions: those that were kept, those in git, and before either its dated sections."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial, reduce
from typing import NamedTuple

from pydantic import BaseModel, Field

from teamrecall.errors import Invalid, NotFound
from teamrecall.memory.caller import Caller
from teamrecall.memory.git import Repository
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import Memory
from teamrecall.memory.sections import sections, with_section
from teamrecall.reading.service import Reader
from teamrecall.reading.versions import NAMELESS, Versions
from teamrecall.runtime.clock import Clock, from_seconds
from teamrecall.state.versions import KeptVersion
from teamrecall_shared.messages import Message
from teamrecall_shared.text import iso

UNKNOWN_AUTHOR = "edited on disk"


class Version(BaseModel):
    version: str = Field(description="Pass it as `version` to read that text.")
    commit: str | None = Field(description="null where git does not have it.")
    author: str = Field(description="Empty where the caller gave no name.")
    at: str
    action: str | None = Field(default=None, description="`deleted` or `restored`, where that is what happened.")


class History(BaseModel):
    items: list[Version]


class _Entry(NamedTuple):
    version: str
    commit: str | None
    author: str
    at: datetime
    load: Callable[[], Memory]
    action: str | None = None


@dataclass
class Histories:
    reader: Reader
    loader: MemoryLoader
    versions: Versions
    repository: Repository | None  # replicas have none, as only their leader's would know the commits
    clock: Clock

    def of(self, memory_id: str, caller: Caller) -> History:
        """The newest first. Commit messages are left out, as they may speak of other memories."""
        entries = self._entries(self.reader.open(memory_id, caller), caller)
        return History(
            items=[
                Version(version=e.version, commit=e.commit, author=e.author, at=iso(e.at), action=e.action)
                for e in entries
            ]
        )

    def open(self, memory_id: str, version: str, caller: Caller) -> Memory:
        for entry in self._entries(self.reader.open(memory_id, caller), caller):
            if entry.version == version:
                return replace(entry.load(), id=memory_id)
        raise NotFound(
            Message("version_no_longer_kept", "this version is no longer kept; the history lists those that are")
        )

    def deleted_by(self, memory_id: str, caller: Caller) -> str | None:
        return next((row.author for row in self.versions.of(memory_id, caller) if row.action == "deleted"), None)

    def as_of(self, memory_id: str, moment: datetime, caller: Caller) -> Memory | None:
        """The last version before it, if one is known."""
        entries = self._entries(self.reader.open(memory_id, caller), caller)
        return next((entry.load() for entry in entries if entry.at < moment), None)

    def _entries(self, memory: Memory, caller: Caller) -> list[_Entry]:
        committed = list(self._committed(memory, caller))
        in_git = {entry.version for entry in committed}
        rows = self.versions.of(memory.id, caller)
        kept = [self._kept(row) for row in rows if row.action or row.version not in in_git]
        entries = sorted(kept + committed, key=lambda entry: entry.at, reverse=True)
        if all(entry.version != memory.version for entry in entries):
            entries.insert(0, _Entry(memory.version, None, UNKNOWN_AUTHOR, memory.updated, lambda: memory))
        if entries[-1].author == UNKNOWN_AUTHOR:
            entries[-1:] = self._by_sections(entries[-1].load())
        return entries

    def _parse(self, path: str, content: bytes, at: datetime) -> Memory:
        return self.loader.parse(path, content, lambda _: at)

    def _kept(self, row: KeptVersion) -> _Entry:
        def load() -> Memory:
            return self._parse(row.path, self.versions.content(row), from_seconds(row.at))

        author = UNKNOWN_AUTHOR if row.author is None and not row.action else row.author or NAMELESS
        return _Entry(row.version, None, author, from_seconds(int(row.at)), load, row.action)

    def _committed(self, memory: Memory, caller: Caller) -> Iterator[_Entry]:
        """Beyond a commit that added, copied or renamed the file, only while it is the same memory."""
        if not self.repository:
            return
        commits, needs_check = self.repository.commits_of(memory.path), False
        contents = self.repository.blobs([commit.blob for commit in commits]) if commits else []
        for commit, content in zip(commits, contents, strict=True):
            at = from_seconds(commit.seconds)
            with suppress(Invalid):
                then = self._parse(commit.path, content, at)
                if needs_check and then.id != memory.id:
                    return
                if caller.sees(then.place):
                    yield _Entry(then.version, commit.id, commit.author, at, partial(replace, then))
                needs_check = not commit.is_edit

    def _by_sections(self, oldest: Memory) -> list[_Entry]:
        """What came before the oldest known file is told by its appends."""
        parts = sections(oldest.body)

        def up_to(number: int, version: str) -> Memory:
            body = reduce(with_section, parts[1 : number + 1], parts[0].text)
            return oldest if version == oldest.version else replace(oldest, body=body, version=version)

        entries = []
        for number, part in enumerate(parts):
            version = oldest.version if part is parts[-1] else f"{oldest.version}-{number}"
            at = self.clock.start_of(part.day) if part.day else oldest.created
            author = part.author or oldest.place.owner
            entries.append(_Entry(version, None, author, at, partial(up_to, number, version)))
        return entries[::-1]
