"""A memory's versions."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from teamrecall.clock import Clock, from_seconds
from teamrecall.memory.caller import Caller
from teamrecall.memory.git import Repository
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
    repository: Repository
    clock: Clock

    def of(self, memory_id: str, caller: Caller) -> History:
        """The newest first. Commit messages are left out, as they may speak of other memories."""
        memory = self.reader.open(memory_id, caller)
        versions = [
            Version(commit=commit, author=author, at=iso(from_seconds(at)))
            for commit, author, at in self.repository.versions(memory.path)
        ]
        if not versions:
            for section in reversed(sections(memory.body)):
                at = self.clock.start_of(section.day) if section.day else memory.created
                versions.append(Version(commit=None, author=section.author or memory.place.owner, at=iso(at)))
        return History(items=versions)
