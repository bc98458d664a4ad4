"""Where each note applies: the files, folders and subjects of the commits that cited or changed it, and the files
that were open when it was used."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from cachetools import LRUCache

from teamrecall.index.view import View
from teamrecall.language.glossary import topic_of
from teamrecall.memory.model import Metadata
from teamrecall.memory.source_files import (
    HISTORY,
    SOURCE,
    USED,
    RepositoryHistory,
    Source,
    SourceFiles,
    Uses,
    project_folder,
)
from teamrecall.recall.freshness import standings
from teamrecall_shared.repository_paths import folders_of

_ONE_USE = 0.5  # of a commit that cites the note
_BY_ID = "id:"  # a note is known by this and its id, or by its source
_KEPT_PROJECTS = 64
Shares = dict[str, float]  # by note


@dataclass
class Tally:
    """For each file, folder or word: how much speaks for each note, and how much there is in all."""

    notes: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    totals: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, keys: Iterable[str], notes: Mapping[str, float]) -> None:
        for key in keys if notes else ():
            self.notes[key].update(notes)

    def shares(self, key: str, doubt: float = 1) -> Shares:
        """`doubt` commits that cite nothing are added, so that a single one is not taken for a rule."""
        return {note: weight / (self.totals.get(key, 0) + doubt) for note, weight in self.notes.get(key, {}).items()}


@dataclass
class Links:
    files: Tally = field(default_factory=Tally)
    folders: Tally = field(default_factory=Tally)
    words: Tally = field(default_factory=Tally)
    cited: set[str] = field(default_factory=set)  # or used
    near_folders: set[str] = field(default_factory=set)  # that hold a file whose commit cited a note

    def __bool__(self) -> bool:
        return bool(self.files.notes or self.words.notes)

    def add_history(self, prefix: str, history: RepositoryHistory) -> None:
        """A note that a commit only changed may have been swept along, so it is tied to the files alone."""
        for place, weight in history.activity.items():
            (self.folders if place.endswith("/") else self.files).totals[place] += weight
        for commit in history.commits:
            cited, changed = (
                {f"{prefix}/{path}": 1 / math.sqrt(len(paths)) for path in paths}
                for paths in (commit.cited, commit.changed)
            )
            self.cited.update(cited)
            words = topic_of(commit.subject)
            self.words.add(words, cited)
            for word in words:
                self.words.totals[word] += 1
            self.files.add(commit.files, {note: commit.weight * share for note, share in (changed | cited).items()})
            self._add_to_folders(commit.files, {note: commit.weight * share for note, share in cited.items()})

    def add_uses(self, uses: Uses) -> None:
        """Each person counts once for a note and a file, however often they say so."""
        files: dict[tuple[str, str], set[str]] = defaultdict(set)
        for use in uses.uses:
            files[use.memory_id, use.by].update(use.files)
        for (memory_id, _), its_files in files.items():
            self.files.add(its_files, {_BY_ID + memory_id: _ONE_USE})
            self.cited.add(_BY_ID + memory_id)
            for file in its_files:
                self.files.totals[file] += _ONE_USE

    def _add_to_folders(self, files: list[str], notes: Shares) -> None:
        self.folders.add({folder for file in files for folder in folders_of(file)}, notes)
        self.near_folders.update(folder for file in files if notes for folder in folders_of(file)[-1:])

    def is_near(self, path: str) -> bool:
        return path in self.files.notes or any(folder in self.near_folders for folder in folders_of(path)[-1:])


def resolved(view: View, notes: Iterable[str], now: datetime) -> dict[str, Metadata]:
    """The memory that holds now for each note, if the caller may see one. A successor inherits the links."""
    names = list(notes)
    found = {memory.origin: memory for memory in view.labelled("source", *names) if not memory.place.private}
    by_id = view.with_ids(name.removeprefix(_BY_ID) for name in names if name.startswith(_BY_ID))
    found |= {_BY_ID + memory.id: memory for memory in by_id.values() if not memory.place.private}
    standing = standings(view, list(found.values()))
    heirs = {name: standing[old.id].successor if standing[old.id].superseded else old for name, old in found.items()}
    return {name: heir for name, heir in heirs.items() if heir and not (heir.is_expired(now) or heir.lineage.status)}


class LinkStore:
    """Each project's links, read again whenever one of its files changes."""

    def __init__(self, files: SourceFiles) -> None:
        self.files = files
        self._read: LRUCache[frozenset[str], tuple[object, Links]] = LRUCache(_KEPT_PROJECTS)
        self._reading = threading.Lock()

    def of(self, view: View, project: str) -> Links:
        if not view.caller.may_see(view.caller.aliases.current("project", project) or project, None):
            return Links()
        keys = frozenset(view.caller.aliases.keys("project", project))
        folders, used = self.files.folders(keys), [f"{project_folder(key)}/{USED}" for key in keys]
        stamps = [(path, self.files.stamp(path)) for path in [*(f"{each}/{HISTORY}" for each in folders), *used]]
        with self._reading:
            if keys not in self._read or self._read[keys][0] != stamps:
                self._read[keys] = stamps, self._load(folders, [path for path in used if self.files.stamp(path)])
            return self._read[keys][1]

    def sources(self, view: View, project: str) -> Iterator[Source]:
        if view.caller.may_see(view.caller.aliases.current("project", project) or project, None):
            folders = self.files.folders(view.caller.aliases.keys("project", project))
            yield from filter(None, (self.files.read(f"{folder}/{SOURCE}", Source) for folder in folders))

    def _load(self, folders: list[str], used: list[str]) -> Links:
        links = Links()
        for folder in folders:
            source = self.files.read(f"{folder}/{SOURCE}", Source)
            if source and (history := self.files.read(f"{folder}/{HISTORY}", RepositoryHistory)):
                links.add_history(source.prefix, history)
        for path in used:
            links.add_uses(self.files.read(path, Uses) or Uses())
        return links
