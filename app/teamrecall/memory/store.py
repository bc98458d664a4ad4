"""The folder of Markdown files. Paths are relative to it, with forward slashes."""

import os
import stat
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from teamrecall.clock import Clock, from_seconds
from teamrecall.errors import Invalid, Unavailable
from teamrecall.language.scripts import fold
from teamrecall.memory import format as file_format
from teamrecall.memory.disk import disk_faults, make_folder, remove_durably, write_durably
from teamrecall.memory.model import Memory, Problem
from teamrecall.memory.place import NOTEBOOKS_FOLDER, PRIVATE_FOLDER, Place, slug

LOCAL_FOLDER = ".teamrecall"  # this machine's notes on the store; git ignores it
LARGEST_FILE = 16_000_000
CONFLICT_MARK = "~conflict-"  # in the name of the other side of a merge; it sorts after the original
CONFLICT = Problem(1, "the remote's side of a conflict with the file beside it; keep what is right and delete this")
_IGNORED = (".", "~$")
_SUFFIXES = (".md", ".markdown")


def is_ignored(path: str) -> bool:
    """True for editors' and git's own files and folders, and for notebooks."""
    parts = path.split("/")
    return parts[0] == NOTEBOOKS_FOLDER or any(part.startswith(_IGNORED) for part in parts)


def _stamp(facts: os.stat_result) -> str:
    return f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns} {facts.st_ino}"


class Store:
    def __init__(self, root: Path, clock: Clock) -> None:
        self.root = root
        self.clock = clock
        self._threads = threading.RLock()
        self._processes = FileLock(root / LOCAL_FOLDER / "save.lock", timeout=60)

    def local_folder(self) -> Path:
        return self._keep_out_of_git(self.root / LOCAL_FOLDER)

    @staticmethod
    def _keep_out_of_git(folder: Path) -> Path:
        if not (folder / ".gitignore").exists():
            write_durably(folder / ".gitignore", b"*\n")
        return folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held from reading a file to indexing its change, against every thread and process."""
        with self._threads:
            self.local_folder()
            with disk_faults():
                try:
                    self._processes.acquire(poll_interval=0.005)
                except Timeout:
                    raise Unavailable("another process has held the store for a minute; try again") from None
            try:
                yield
            finally:
                self._processes.release()

    def scan(self, under: str = "") -> Iterator[tuple[str, str]]:
        """Each memory file at or below a path, with a stamp that changes whenever the file does."""
        if under and (is_ignored(under) or self._through_link(under)):
            return
        if stamp := self.stamp(under):
            yield under, stamp
        folders = [f"{under}/" if under else ""]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(f"{self.root}/{folder}") as listing:
                    entries = list(listing)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            for entry in entries:
                name = entry.name
                if name.startswith(_IGNORED) or (name == NOTEBOOKS_FOLDER and not folder):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{name}/")
                elif stamp := self.stamp(folder + name):
                    yield folder + name, stamp

    def stamp(self, path: str) -> str | None:
        """None where there is no memory file. Symbolic links are never followed."""
        if not path.lower().endswith(_SUFFIXES):
            return None
        try:
            facts = os.lstat(f"{self.root}/{path}")
        except OSError:
            return None
        return _stamp(facts) if stat.S_ISREG(facts.st_mode) else None

    def stamp_of(self, path: str, content: bytes) -> str:
        """Empty where the file no longer has this content, so that the next scan reads it."""
        stamp = self.stamp(path)
        try:
            return stamp if stamp and self.content(path) == content else ""
        except (OSError, Invalid):
            return ""

    def _through_link(self, path: str) -> bool:
        file = self.root / path
        return file.resolve() != file

    def content(self, path: str) -> bytes:
        if self._through_link(path):
            raise FileNotFoundError(path)
        with (self.root / path).open("rb") as file:
            if os.fstat(file.fileno()).st_size > LARGEST_FILE:
                raise Invalid(f"the file is over {LARGEST_FILE // 1_000_000} MB; split it")
            return file.read()

    def parse(self, path: str, content: bytes, commits: Callable[[], dict[str, int]] | None = None) -> Memory:
        def undated() -> datetime:
            known = commits() if commits else self._commit_times(path, "-1")
            try:
                return from_seconds(known.get(path) or int((self.root / path).stat().st_mtime))
            except FileNotFoundError:
                return self.clock.now()

        memory = file_format.parse(content, path, self.clock, undated)
        memory.problems.extend([CONFLICT] * (CONFLICT_MARK in path))
        return memory

    def commit_times(self) -> Callable[[], dict[str, int]]:
        """For parsing many files: asks git once, and only if one of them has no date."""
        return cache(lambda: self._commit_times("."))

    def _commit_times(self, under: str, *options: str) -> dict[str, int]:
        if not any((folder / ".git").exists() for folder in [self.root, *self.root.parents]):
            return {}
        command = ["git", "--literal-pathspecs", "log", "-z", "--format=/%ct", "--name-only", "--relative", *options]
        command += ["--", under]
        try:
            listing = subprocess.run(command, cwd=self.root, capture_output=True, timeout=120).stdout
        except (OSError, subprocess.TimeoutExpired):
            return {}
        times: dict[str, int] = {}
        when = 0
        for field in os.fsdecode(listing).split("\0"):
            if field.startswith("/"):
                when = int(field[1:])
            else:
                times.setdefault(field.lstrip("\n"), when)
        return times

    def free_path(self, place: Place, name: str, memory_id: str, *, keep_name: bool = False) -> str:
        """A path in this place that no file has. Folders that differ only in case are one folder."""
        folder = self.root
        for wanted in place.folders():
            if not (folder / wanted).exists() and folder.is_dir():
                with disk_faults():
                    wanted = next(
                        (other.name for other in folder.iterdir() if fold(other.name) == fold(wanted)), wanted
                    )
            folder /= wanted
        file = folder / f"{name if keep_name else slug(name)}.md"
        while os.path.lexists(file):
            file = file.with_stem(f"{file.stem}-{slug(memory_id)[:6]}")
        return file.relative_to(self.root).as_posix()

    def write(self, path: str, content: bytes, *, any_size: bool = False) -> None:
        if self._through_link(path):
            raise Invalid("that place is a symbolic link, which the store does not follow; choose another")
        if len(content) > LARGEST_FILE and not any_size:
            raise Invalid(f"the memory would be over {LARGEST_FILE // 1_000_000} MB; save with mode=create")
        if path.startswith(f"{PRIVATE_FOLDER}/"):
            self._keep_out_of_git(self.root / PRIVATE_FOLDER)
        write_durably(self.root / path, content)

    def remove(self, path: str) -> None:
        remove_durably(self.root / path)

    def create(self) -> None:
        with disk_faults():
            make_folder(self.root)
