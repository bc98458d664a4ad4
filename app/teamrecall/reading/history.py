"""A memory's versions."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import BaseModel, Field

from teamrecall.clock import Clock, from_seconds
from teamrecall.errors import Invalid
from teamrecall.memory.caller import Caller
from teamrecall.memory.git import Commit, Repository
from teamrecall.memory.loader import MemoryLoader
from teamrecall.memory.model import Memory
from teamrecall.memory.sections import sections
from teamrecall.reading.service import Reader
from teamrecall_shared.text import iso


class Version(BaseModel):
    commit: str | None = Field(description="null without git, where the dated sections are the versions.")
    author: str
    at: str


class History(BaseModel):
    items: list[Version]


@dataclass
class Histories:
    reader: Reader
    loader: MemoryLoader
    repository: Repository
    clock: Clock

    def of(self, memory_id: str, caller: Caller) -> History:
        """The newest first. Commit messages are left out, as they may speak of other memories."""
        memory = self.reader.open(memory_id, caller)
        versions = [
            Version(commit=commit.id, author=commit.author, at=iso(from_seconds(commit.seconds)))
            for commit in self._own_commits(memory)
        ]
        if not versions:
            for section in reversed(sections(memory.body)):
                at = self.clock.start_of(section.day) if section.day else memory.created
                versions.append(Version(commit=None, author=section.author or memory.place.owner, at=iso(at)))
        return History(items=versions)

    def _own_commits(self, memory: Memory) -> Iterator[Commit]:
        """Beyond a commit that added, copied or renamed the file, only while it is the same memory."""
        needs_check = False
        for commit in self.repository.commits_of(memory.path):
            if needs_check and self._id_in(commit) != memory.id:
                return
            yield commit
            needs_check = not commit.is_edit

    def _id_in(self, commit: Commit) -> str | None:
        try:
            return self.loader.parse(commit.path, self.repository.run("cat-file", "blob", commit.blob)).id
        except Invalid:
            return None
