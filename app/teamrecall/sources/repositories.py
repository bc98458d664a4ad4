"""Takes in a repository in three steps: what there is, the files and lessons that are new, and the links.

A source names the one commit that is being read. A sync of a later commit takes it over, and the earlier one is
refused at its next file, so a slow or stale clone never undoes anything. Every step can be repeated.
"""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace

from teamrecall.errors import Conflict, Invalid
from teamrecall.index import embedding
from teamrecall.index.index import Index
from teamrecall.memory.caller import Caller
from teamrecall.memory.format import rewrite
from teamrecall.memory.place import SHARED, Place, folder_name
from teamrecall.memory.source_files import (
    GONE,
    HISTORY,
    SOURCE,
    UNREAD,
    LinkedCommit,
    Source,
    SourceFiles,
    as_file,
    project_folder,
)
from teamrecall.runtime.clock import Clock
from teamrecall.saving.writer import MemoryWriter, Writing
from teamrecall.sources.importer import Importer
from teamrecall.sources.live_links import LiveLinks
from teamrecall.sources.shapes import Imported, ImportRequest, SourceFile
from teamrecall.sources.sync_shapes import (
    Account,
    Batch,
    Beginning,
    Ending,
    Lesson,
    Sources,
    SourceSummary,
    Step,
    Wanted,
)
from teamrecall_shared.import_limits import MOST_GONE, MOST_RETIRED
from teamrecall_shared.redaction import redact
from teamrecall_shared.repository_paths import COMMITS
from teamrecall_shared.text import iso

_MESSAGE = "Sync a repository"
_MOST_NAMES, _MOST_EARLIER = 10, 20
_SHORT_COMMIT = 8
_OVERTAKEN = "another sync of this repository has begun meanwhile; look at the source again"


class _Overtaken(Exception):
    pass


@dataclass
class Repositories:
    writer: MemoryWriter
    index: Index
    files: SourceFiles
    importer: Importer
    live_links: LiveLinks
    clock: Clock

    def listing(self, project: str | None, caller: Caller) -> Sources:
        if not caller.can("write"):
            caller.require("read")
        projects = caller.aliases.keys("project", project) if project else self.files.projects()
        items = []
        for folder in self.files.folders(projects):
            if source := self.files.read(f"{folder}/{SOURCE}", Source):
                source.project = caller.aliases.current("project", source.project) or source.project
                items += [_summary(source)] if caller.may_see(source.project, None) else []
        return Sources(items=items, unembedded=embedding.pending(self.index))

    def begin(self, request: Beginning, caller: Caller) -> Wanted:
        with self.writer.writing(caller) as writing:
            folder, before = self._find(request, caller)
            if before and before.commit not in (request.after, request.commit):
                raise Conflict(_OVERTAKEN)
            old = before.versions if before else {}
            if odd := next((key for key in request.versions if not _is_plain(key)), None):
                raise Invalid(f"versions: {odd[:80]!r} is no path within a repository")
            wanted = [key for key, version in request.versions.items() if old.get(key) != version]
            is_judged = [key for key in old if request.has_history or not key.startswith(COMMITS)]
            gone = [key for key in is_judged if key not in request.versions]
            names = [*(before.other_names if before else ()), *filter(None, [request.other_name])]
            read = [*before.earlier_commits, before.commit] if before else []
            source = Source(
                **request.model_dump(include={"name", "branch", "commit", "settings", "has_history"}),
                project=self._project(request, caller),
                other_names=[name for name in dict.fromkeys(names) if name != request.name][-_MOST_NAMES:],
                prefix=before.prefix if before else self._new_prefix(request, caller),
                committed_at=min(request.committed_at, self.clock.now()),
                first_commit=request.first_commit or (before.first_commit if before else None),
                earlier_commits=[commit for commit in read if commit != request.commit][-_MOST_EARLIER:],
                read_at=self.clock.now(),
                read_by=caller.name,
                linked_commits=before.linked_commits if before else 0,
                versions=old | dict.fromkeys(wanted, UNREAD) | dict.fromkeys(gone, GONE),
            )
            self._put(writing, source, f"{folder}/{SOURCE}", as_file(source))
        return Wanted(wanted=wanted)

    def take(self, request: Batch, caller: Caller) -> Account:
        _, source = self._current(request, caller)
        files = [*request.files, *(_as_note(lesson, self.clock) for lesson in request.lessons)]
        if unknown := next((file.source for file in files if file.source not in source.versions), None):
            raise Invalid(f"{unknown[:80]!r} was not among the `versions` when this sync began")
        gone = [key for key, version in source.versions.items() if version == GONE and not key.startswith(COMMITS)]
        items = self._import(request, source, caller, files=request.files, gone=gone[:MOST_GONE])
        items += self._import(request, source, caller, files=files[len(request.files) :])
        # What is skipped now, perhaps as private, may have been taken in before.
        self._retire(request, source, [item.source for item in items if item.action == "skipped"], caller)
        return Account(items=items)

    def finish(self, request: Ending, caller: Caller) -> Account:
        _, source = self._current(request, caller)
        items = self._retire(request, source, [key for key, its in source.versions.items() if its == GONE], caller)
        failed = {item.source for item in items if item.action == "failed"}
        with self.writer.writing(caller) as writing:
            folder, source = self._current(request, caller)
            kept = {key: version for key, version in source.versions.items() if version != GONE or key in failed}
            source.versions = dict(sorted((kept | {k: v for k, v in request.versions.items() if k in kept}).items()))
            source.is_complete, source.read_at = True, self.clock.now()
            if history := request.history:
                history.commits = list(map(_without_secrets, history.commits))
                source.linked_commits = len(history.commits)
                self._put(writing, source, f"{folder}/{HISTORY}", as_file(history))
                self.live_links.follow(writing, source.project, request.renames)
            self._put(writing, source, f"{folder}/{SOURCE}", as_file(source))
        return Account(items=items)

    def _project(self, request: Step, caller: Caller) -> str:
        return Place.of({"project": caller.aliases.current("project", redact(request.project)[0])}).project

    def _find(self, request: Step, caller: Caller) -> tuple[str, Source | None]:
        """Its folder, which keeps a project's earlier name."""
        project, name = self._project(request, caller), folder_name(redact(request.name)[0].casefold())
        caller.require("write")
        caller.require_filing(Place(project))
        known = (each for each in self.files.folders(caller.aliases.keys("project", project)))
        folder = next((each for each in known if each.endswith(f"/{name}")), f"{project_folder(project)}/{name}")
        return folder, self.files.read(f"{folder}/{SOURCE}", Source)

    def _current(self, request: Step, caller: Caller) -> tuple[str, Source]:
        folder, source = self._find(request, caller)
        if not source or source.commit != request.commit:
            raise Conflict(_OVERTAKEN)
        source.project = self._project(request, caller)
        return folder, source

    def _new_prefix(self, request: Step, caller: Caller) -> str:
        """The first repository's files go by the names that `teamrecall import` gives them."""
        project = redact(request.project)[0]
        is_taken = any(source.prefix == project for source in self.listing(project, caller).items)
        return f"{project}@{redact(request.name)[0].replace('/', '-')}" if is_taken else project

    def _put(self, writing: Writing, source: Source, path: str, content: bytes) -> None:
        writing.put_source_file(source.project, path, self.files.content(path), content, message=_MESSAGE)

    def _import(
        self,
        request: Step,
        source: Source,
        caller: Caller,
        files: Sequence[SourceFile] = (),
        gone: Sequence[str] = (),
        retire: Sequence[str] = (),
    ) -> list[Imported]:
        prefix, path = f"{source.prefix}/", f"{self._find(request, caller)[0]}/{SOURCE}"

        def require_current(_: Writing) -> None:
            if f'"commit": "{request.commit}"'.encode() not in (self.files.content(path) or b""):
                raise _Overtaken

        asked = ImportRequest(
            project=source.project,
            owner=SHARED,
            personal=False,
            files=[file.model_copy(update={"source": prefix + file.source}) for file in files],
            gone=[prefix + key for key in gone],
            retire=[prefix + key for key in retire],
        )
        try:
            items = replace(self.importer, is_sync=True, before_each=require_current).take_in(asked, caller).items
        except _Overtaken:
            raise Conflict(_OVERTAKEN) from None
        for item in items:
            item.source = item.source.removeprefix(prefix)
            item.renamed_from = item.renamed_from and item.renamed_from.removeprefix(prefix)
        return items

    def _retire(self, request: Step, source: Source, keys: list[str], caller: Caller) -> list[Imported]:
        """Those that were renamed or never taken in have no memory."""
        with self.index.view(caller) as view:
            memories = view.labelled("source", *(f"{source.prefix}/{key}" for key in keys))
        held = {memory.origin for memory in memories if not memory.place.private}
        keys = [key for key in keys if f"{source.prefix}/{key}" in held]
        batches = (keys[start : start + MOST_RETIRED] for start in range(0, len(keys), MOST_RETIRED))
        return [item for batch in batches for item in self._import(request, source, caller, retire=batch)]


def _is_plain(key: str) -> bool:
    return not {"", ".", ".."} & set(key.split("/"))


def _summary(source: Source) -> SourceSummary:
    read = [key for key, version in source.versions.items() if version not in (UNREAD, GONE)]
    lessons = sum(key.startswith(COMMITS) for key in read)
    counts = {"documents": len(read) - lessons, "lessons": lessons, "unread": len(source.versions) - len(read)}
    return SourceSummary.model_validate(source.model_dump(exclude={"versions"}) | counts)


def _without_secrets(commit: LinkedCommit) -> LinkedCommit:
    return commit.model_copy(update={"subject": redact(commit.subject)[0]})


def _as_note(lesson: Lesson, clock: Clock) -> SourceFile:
    at, tags = min(lesson.authored_at, clock.now()), ["commit", "revert"] if lesson.is_revert else ["commit"]
    keys = {"title": lesson.subject, "type": "project", "tags": tags, "created": at, "updated": at}
    keys |= {"author": lesson.author, "commit": lesson.commit, "paths": lesson.paths}
    attribution = f"Commit {lesson.commit[:_SHORT_COMMIT]} by {lesson.author}, {clock.day(at)}."
    content = rewrite(b"", keys, f"{lesson.text.strip()}\n\n{attribution}".strip())
    return SourceFile(source=COMMITS + lesson.commit, content=base64.b64encode(content).decode(), modified=iso(at))
