"""The files that `teamrecall import` sends, and the names under which the server knows them."""

from __future__ import annotations

import base64
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from teamrecall_client import home
from teamrecall_client.errors import ClientError
from teamrecall_client.includes import how_loaded
from teamrecall_client.place import Workspace, git_lines
from teamrecall_shared.git import GitError, commit_times, run_git
from teamrecall_shared.rule_files import rule_file

Item = dict[str, Any]  # one line of the account: a source, an action and perhaps a reason

_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc")
LARGEST_FILE = 1_000_000
_BYTES_AT_ONCE, _FILES_AT_ONCE = 2_000_000, 25  # the bytes are of base64
_SUBMODULE_MODE = "160000"
_NO_NOTES = ("node_modules", ".git", ".obsidian", ".trash", ".venv", ".tox", ".cache", ".yarn", ".pytest_cache")


def is_a_note(path: str) -> bool:
    is_hidden = path.rpartition("/")[2].startswith((".", "~$"))
    return (path.lower().endswith(_SUFFIXES) and not is_hidden) or bool(rule_file(path))


def in_batches(files: Iterable[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    for file in files:
        if batch and (
            len(batch) == _FILES_AT_ONCE or sum(len(its["content"]) for its in [*batch, file]) > _BYTES_AT_ONCE
        ):
            yield batch
            batch = []
        batch.append(file)
    if batch:
        yield batch


def _ignored_among(paths: list[Path], folder: Path) -> list[Path]:
    """Git refuses to judge a path that lies in a submodule, so the submodule is asked. Raises GitError."""
    ignored: list[Path] = []
    entries = os.fsdecode(run_git(folder, "ls-files", "-z", "--stage")).split("\0")
    submodules = {folder / entry.partition("\t")[2] for entry in entries if entry.startswith(_SUBMODULE_MODE)}
    for submodule in submodules - {folder}:  # one that is not checked out lists itself
        if inside := [path for path in paths if submodule in path.parents]:
            ignored += _ignored_among(inside, submodule)
            paths = [path for path in paths if submodule not in path.parents]
    listing = b"".join(os.fsencode(path) + b"\0" for path in paths)
    output = run_git(folder, "check-ignore", "-z", "--stdin", feed=listing, also_fine=1)
    return ignored + [Path(name) for name in os.fsdecode(output).split("\0") if name]


class LocalNotes:
    """The notes at or below `top`. Those that are left out gather in `set_aside`, each with its reason."""

    def __init__(self, top: Path, workspace: Workspace) -> None:
        self._top = top
        self._folder = top if top.is_dir() else top.parent
        self._workspace = workspace
        self._prefix, self._base = "~", Path.home().resolve()
        if workspace.is_repository:
            self._prefix, self._base = workspace.axes()["project"] or "general", workspace.root
        self.set_aside: list[Item] = []
        found = [top] if top.is_file() else list(self._walk())
        reasons = {**self._obsidian_templates(found), **self._ignored_by_git(found), **self._links(found)}
        for file, reason in reasons.items():
            self.set_aside.append({"source": self.name_of(file), "action": "skipped", "reason": reason})
        self.files = [file for file in found if file not in reasons]

    def name_of(self, file: Path) -> str:
        """A file is named by its place in its repository, so that every clone agrees, or else by its path."""
        if not file.is_relative_to(self._base):
            return unicodedata.normalize("NFC", file.as_posix())
        return unicodedata.normalize("NFC", "/".join([self._prefix, *file.relative_to(self._base).parts]))

    def exists(self, source: str) -> bool:
        """Also where this run does not look at it, as in `node_modules`."""
        inside = source.removeprefix(f"{self._prefix}/")
        return os.path.lexists(source if inside == source else self._base / inside)

    def as_sent(self) -> Iterator[Item]:
        commits, loading = self._commit_times(), self._how_loaded()
        for file in self.files:
            try:
                content = base64.b64encode(self._read(file)).decode()
                seconds = commits.get(file) or file.stat().st_mtime
            except (OSError, ClientError) as error:
                reason = getattr(error, "strerror", None) or str(error)
                self.set_aside.append({"source": self.name_of(file), "action": "failed", "reason": reason})
                continue
            modified = datetime.fromtimestamp(int(seconds), timezone.utc).isoformat()
            yield {"source": self.name_of(file), "content": content, "modified": modified, **loading.get(file, {})}

    def _how_loaded(self) -> dict[Path, Item]:
        """By all the repository's rule files, whichever of them are being imported."""
        root = self._workspace.root
        listed = git_lines(root, "-c", "core.quotepath=false", "ls-files", "-co", "--exclude-standard")
        files = {path: root / path for path in listed if is_a_note(path) and (root / path).is_file()}
        links = {path: str(file.readlink()) for path, file in files.items() if file.is_symlink()}
        found = how_loaded(files.keys() - links, links, lambda path: files[path].read_text("utf-8-sig", "replace"))
        return {files[path]: fields for path, fields in found.items()}

    def _walk(self) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            self.set_aside.append({"source": error.filename, "action": "failed", "reason": error.strerror})

        for folder, folders, names in os.walk(self._top, onerror=unreadable):
            hidden = [name for name in folders if name[0] == "." or "/." in folder[len(str(self._top)) :]]
            copies = [name for name in hidden if Path(folder, name, ".git").exists()]  # as agents' worktrees are
            folders[:] = sorted(name for name in folders if name not in (*_NO_NOTES, *copies))
            files = (Path(folder, name) for name in sorted(names) if name != "MEMORY.md")
            yield from (file for file in files if is_a_note(file.as_posix()))

    def _read(self, file: Path) -> bytes:
        if not file.resolve().is_relative_to(self._top) or not file.is_file():
            raise ClientError("it is a link that leads out of the folder, or no ordinary file")
        if file.stat().st_size > LARGEST_FILE:
            raise ClientError("it is over 1 MB; split it")
        if re.search("[\ud800-\udfff]", self.name_of(file)):
            raise ClientError("its name is not UTF-8; rename it")
        return file.read_bytes()

    def _links(self, files: list[Path]) -> dict[Path, str]:
        targets = set(files)
        return {
            file: f"it is a link to {file.resolve().name}"
            for file in files
            if file.is_symlink() and file.resolve() in targets
        }

    def _ignored_by_git(self, files: list[Path]) -> dict[Path, str]:
        """A folder that is ignored as a whole was named on purpose, as is a single file."""
        if self._top.is_file() or not self._workspace.is_repository:
            return {}
        try:
            ignored = _ignored_among([self._top, *files], self._folder)
        except GitError as error:
            if not git_lines(self._folder, "rev-parse", "--git-dir"):
                return {}
            raise ClientError(f"cannot tell which files git ignores, so nothing was sent: {error}") from None
        return {} if self._top in ignored else dict.fromkeys(ignored, "git ignores it")

    def _obsidian_templates(self, files: list[Path]) -> dict[Path, str]:
        try:
            folder = home.read_object(self._folder / ".obsidian" / "templates.json").get("folder")
        except ClientError:
            return {}
        return {
            file: "it is a template" for file in files if folder and file.is_relative_to(self._folder / str(folder))
        }

    def _commit_times(self) -> dict[Path, int]:
        """For files without uncommitted changes. In a fresh clone, every file's own time is today."""
        if not self._workspace.is_repository:
            return {}
        root = self._workspace.root
        times = commit_times(root, self._top.relative_to(root).as_posix())
        for changed in git_lines(root, "-c", "core.quotepath=false", "diff", "--name-only", "HEAD"):
            times.pop(changed, None)
        return {root / path: seconds for path, seconds in times.items()}
