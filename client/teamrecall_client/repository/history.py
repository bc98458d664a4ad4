"""What one project takes from a repository's commits: where its documents apply, lessons, and dates."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from datetime import datetime, timezone
from hashlib import sha256
from typing import Any

from teamrecall_client.local_notes import is_a_note
from teamrecall_client.repository.citations import Citations
from teamrecall_client.repository.commits import Commit, fit_to_send
from teamrecall_client.repository.documents import Documents
from teamrecall_client.repository.lessons import is_revert, lesson_in
from teamrecall_client.repository.parts import Parts
from teamrecall_client.repository.survival import surviving_files
from teamrecall_client.repository.tree import Tree
from teamrecall_shared.repository_paths import COMMITS, folders_of, is_short_enough
from teamrecall_shared.rule_files import rule_file
from teamrecall_shared.text import iso, truncate

Json = dict[str, Any]
MOST_LESSONS = 500  # the latest whose code is still there
_MOST_CANDIDATES, _CHECKED_AT_ONCE = 2000, 100
_MOST_LINKED, _ROOM_FOR_LINKS = 3000, 1_000_000  # commits, and bytes
_FEW_FILES, _MOST_FILES = 8, 60  # a larger commit weighs less, and only so many of its files are kept
_MOST_CITED, _MOST_CHANGED = 20, 5  # a commit that changes more documents is tidying up
_MOST_RENAMES = 2000
_LONGEST_SUBJECT, _LONGEST_NAME = 200, 60
_GENERATED = re.compile(r"(?:\.lock|-lock\.(?:json|yaml)|\.sum|\.snap|\.min\.js)$")


def as_time(seconds: int) -> str:
    return iso(datetime.fromtimestamp(min(max(seconds, 0), 2**32), timezone.utc))


class History:
    """Feed it the commits, the latest first, and then ask."""

    def __init__(self, tree: Tree, parts: Parts, project: str, documents: Documents) -> None:
        self._tree, self._parts, self._project = tree, parts, project
        self._is_wanted = parts.wants_history(project)
        self._documents = set(documents.versions)
        self._withheld = parts.excluded | documents.private
        self._linkable = {path for path in self._documents if not rule_file(path) and path.lower() != "readme.md"}
        self._citations = Citations(self._linkable)
        self._is_code: dict[str, bool] = {}
        self._activity: Counter[str] = Counter()
        self._candidates: list[tuple[Commit, str]] = []
        self._room = _ROOM_FOR_LINKS
        self.commits = 0
        self.linked: list[Json] = []
        self.renames: dict[str, str] = {}
        self.modified: dict[str, int] = {}  # of each document

    def _may_be_named(self, path: str) -> bool:
        if path not in self._is_code:
            is_ours = self._parts.project_of(path) == self._project and path not in self._withheld
            is_plain = is_short_enough(path) and path.isprintable() and fit_to_send(path) == path
            self._is_code[path] = is_ours and is_plain and path not in self._linkable and not _GENERATED.search(path)
        return self._is_code[path]

    def add(self, commit: Commit) -> None:
        self.commits += 1
        paths = list(commit.files.values())
        for path in self._documents.intersection(() if commit.is_merge else paths):
            self.modified.setdefault(path, commit.committed)
        if not self._is_wanted:
            return
        is_withheld = commit.name in self._parts.withheld_commits or not self._withheld.isdisjoint(paths)
        for old, now in commit.renames.items():
            if now in self._linkable:
                self._citations.add(old, now)
            is_gone = old not in self._tree.files and now in self._tree.files and not is_withheld
            if is_gone and len(self.renames) < _MOST_RENAMES and self._may_be_named(now) and self._may_be_named(old):
                self.renames.setdefault(old, now)
        cited = self._citations.cited_in(commit.message)[:_MOST_CITED]
        files = list(filter(self._may_be_named, paths))
        if commit.is_merge and not cited:
            return
        weight = round(min(1.0, math.sqrt(_FEW_FILES / max(commit.size, 1))), 3)
        self._activity.update(dict.fromkeys({*files, *(each for file in files for each in folders_of(file))}, weight))
        changed = [] if commit.is_merge else [path for path in paths if path in self._linkable and path not in cited]
        changed = changed if files and len(changed) <= _MOST_CHANGED and commit.size <= _MOST_FILES else []
        if (cited or changed) and self._room > 0 and len(self.linked) < _MOST_LINKED:
            subject = "" if is_withheld else truncate(fit_to_send(commit.subject), _LONGEST_SUBJECT)
            link = {"commit": commit.name[:12], "subject": subject, "weight": weight, "files": files[:_MOST_FILES]}
            self.linked.append({**link, "cited": cited, "changed": changed})
            self._room -= len(json.dumps(self.linked[-1], ensure_ascii=False).encode())
        code = {then: now for then, now in commit.files.items() if now in files and not is_a_note(now)}
        has_room = len(self._candidates) < _MOST_CANDIDATES
        if code and has_room and not is_withheld and (text := lesson_in(commit)) is not None:
            self._candidates.append((commit._replace(files=code), text))

    def links(self) -> Json:
        files = {file for link in self.linked for file in link["files"]}
        places = sorted({*files, *(folder for file in files for folder in folders_of(file))})
        return {"commits": self.linked, "activity": {place: round(self._activity[place], 2) for place in places}}

    def lessons(self) -> dict[str, Json]:
        """By key. A change that was picked onto several branches counts once."""
        found: dict[str, Json] = {}
        said = set()
        for start in range(0, len(self._candidates), _CHECKED_AT_ONCE):
            batch = self._candidates[start : start + _CHECKED_AT_ONCE]
            alive = surviving_files(self._tree, [commit for commit, _ in batch]) if len(found) < MOST_LESSONS else {}
            for commit, text in batch:
                if alive.get(commit.name) and len(found) < MOST_LESSONS and (commit.subject, text) not in said:
                    said.add((commit.subject, text))
                    found[COMMITS + commit.name] = {
                        "commit": commit.name,
                        "author": fit_to_send(commit.author.partition("@")[0])[:_LONGEST_NAME].strip() or "somebody",
                        "authored_at": as_time(commit.authored),
                        "subject": truncate(fit_to_send(commit.subject), _LONGEST_SUBJECT),
                        "text": text,
                        "paths": alive[commit.name],
                        "is_revert": is_revert(commit),
                    }
        return found


def version_of(lesson: Json) -> str:
    return sha256(json.dumps(lesson, sort_keys=True).encode()).hexdigest()[:12]
