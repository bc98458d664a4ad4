"""Links a memory that was used to the files that were open, as a commit that cited it would."""

import json
import logging
from dataclasses import dataclass

from teamrecall.errors import TeamrecallError
from teamrecall.language.scripts import fold
from teamrecall.memory.source_files import USED, SourceFiles, Use, Uses, as_file, project_folder
from teamrecall.metrics.events import Used
from teamrecall.metrics.reuse import recall_of
from teamrecall.runtime.clock import Clock
from teamrecall.runtime.database import Database
from teamrecall.saving.writer import MemoryWriter, Writing
from teamrecall_shared.redaction import redact

log = logging.getLogger(__name__)
_MOST_FILES = 5  # of one use
_OF_ONE_MEMORY, _OF_ONE_PERSON, _OF_A_PROJECT = 3, 200, 2000  # the latest uses that are kept; the first is per person


@dataclass
class LiveLinks:
    writer: MemoryWriter
    files: SourceFiles
    state: Database
    clock: Clock

    def note(self, use: Used, open_files: list[str]) -> None:
        """`irrelevant` takes the person's own links back. No word of a query is kept: all can read the store."""
        with self.state.read() as connection:
            recall = recall_of(connection, use)
        if use.memory.place.private or (recall and (recall.private_to or recall.origin == "person")):
            return
        project = (recall.project if recall else "") or use.memory.place.project
        asked_with = json.loads(recall.paths or "[]") if recall else []
        paths = [path for path in dict.fromkeys([*asked_with, *open_files]) if not redact(path)[1]][:_MOST_FILES]
        is_new = use.kind == "used" and paths and use.memory.kind != "commit"
        if not (is_new or (use.kind == "irrelevant" and self.files.stamp(f"{project_folder(project)}/{USED}"))):
            return
        by = fold(use.caller.name or "") or (recall.caller if recall else "")
        new = Use(memory_id=use.memory.id, by=by, day=self.clock.day(), files=paths)
        try:
            with self.writer.writing(use.caller) as writing:
                uses = self.read(project)
                own = [each for each in uses if (each.memory_id, each.by) == (new.memory_id, by)]
                kept = [*(each for each in own if each.files != paths), new][-_OF_ONE_MEMORY:] if is_new else []
                self.write(writing, project, _bounded([each for each in uses if each not in own] + kept, by))
        except TeamrecallError as error:  # the feedback stands
            log.error("a use is not linked to its files: %s", error)

    def read(self, project: str) -> list[Use]:
        return (self.files.read(f"{project_folder(project)}/{USED}", Uses) or Uses()).uses

    def write(self, writing: Writing, project: str, uses: list[Use]) -> None:
        path = f"{project_folder(project)}/{USED}"
        content = as_file(Uses(uses=uses))
        writing.put_source_file(project, path, self.files.content(path), content, message="Link memories to files")

    def follow(self, writing: Writing, project: str, renames: dict[str, str]) -> None:
        uses = self.read(project)
        moved = [use.model_copy(update={"files": [renames.get(file, file) for file in use.files]}) for use in uses]
        if moved != uses:
            self.write(writing, project, moved)


def _bounded(uses: list[Use], by: str) -> list[Use]:
    too_many = [use for use in uses if use.by == by][:-_OF_ONE_PERSON]
    return [use for use in uses if use not in too_many][-_OF_A_PROJECT:]
