"""The document store as a folder of Markdown files."""

import os
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from teamrecall.errors import EditedMeanwhile, Invalid, Unavailable
from teamrecall.language.scripts import fold
from teamrecall.memory.disk import LOCAL_FOLDER, disk_faults, keep_out_of_git, local_folder
from teamrecall.memory.merging import conflict_path, join
from teamrecall.memory.mount_check import MountCheck
from teamrecall.memory.place import NOTEBOOKS_FOLDER, PRIVATE_FOLDER, Place, slug
from teamrecall.memory.store import IGNORED_PREFIXES, LARGEST_FILE, MARKDOWN_SUFFIXES, LastChange, is_ignored
from teamrecall.memory.swapping import swap
from teamrecall.runtime.clock import from_seconds
from teamrecall_shared.files import (
    UNFINISHED_SUFFIX,
    append_durably,
    drafted,
    flush_folder,
    make_folder,
    remove_durably,
    write_durably,
)
from teamrecall_shared.git import commit_times
from teamrecall_shared.messages import Message

MOST_WAITING = 64  # writers, for the lock
_LOCK_SECONDS = 30
_MOST_JOINS = 20  # with a person who keeps writing


def _has_only_grown(old: bytes | None, new: bytes | None) -> bool:
    """By whole lines, in the encoding that we write."""
    if not (old and new and old.endswith(b"\n") and new.startswith(old)):
        return False
    return new.decode(errors="replace").encode() == new


class FileStore:
    """A WritableStore. Symbolic links are never followed."""

    def __init__(self, root: Path, data_dir: Path) -> None:
        self._root = root
        self._mount_check = MountCheck(root, data_dir / "store-seen")
        self._waiting = threading.Semaphore(MOST_WAITING)
        self._threads = threading.RLock()
        self._processes = FileLock(root / LOCAL_FOLDER / "save.lock")

    def create(self) -> None:
        if not self._mount_check.was_seen:
            with disk_faults():
                make_folder(self._root)

    def require_present(self) -> None:
        self._mount_check.require()

    def catch_up(self) -> None:
        """The folder is the truth, and so is never behind."""

    def fetch_missing(self, under: str) -> None:
        """For the same reason, what it lacks is deleted."""

    def changing(self, folder: str) -> AbstractContextManager[None]:
        return self.locked()

    @contextmanager
    def locked(self) -> Iterator[None]:
        deadline = time.monotonic() + _LOCK_SECONDS
        if not self._threads.acquire(blocking=False):
            self._wait_for_threads()
        try:
            self.require_present()
            local_folder(self._root)
            with disk_faults():
                try:
                    self._processes.acquire(max(0, deadline - time.monotonic()), poll_interval=0.005)
                except Timeout:
                    raise Unavailable("another process is holding the store; try again") from None
            try:
                yield
            finally:
                self._processes.release()
        finally:
            self._threads.release()

    def _wait_for_threads(self) -> None:
        if not self._waiting.acquire(blocking=False):
            raise Unavailable(f"{MOST_WAITING} writes are waiting already; try again")
        try:
            if not self._threads.acquire(timeout=_LOCK_SECONDS):
                raise Unavailable(Message("store_busy", "the store is busy with other writes; try again"))
        finally:
            self._waiting.release()

    def scan(self, under: str = "") -> Iterator[tuple[str, str]]:
        yield from self._scan(under)
        self.require_present()

    def _scan(self, under: str) -> Iterator[tuple[str, str]]:
        if under and (is_ignored(under) or self._through_link(under)):
            return
        if stamp := self.stamp(under):
            yield under, stamp
        folders = [f"{under}/" if under else ""]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(f"{self._root}/{folder}") as listing:
                    entries = list(listing)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            for entry in entries:
                name = entry.name
                if name.startswith(IGNORED_PREFIXES) or (name == NOTEBOOKS_FOLDER and not folder):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{name}/")
                elif stamp := self.stamp(folder + name):
                    yield folder + name, stamp

    def stamp(self, path: str) -> str | None:
        if not path.lower().endswith(MARKDOWN_SUFFIXES):
            return None
        try:
            status = os.lstat(f"{self._root}/{path}")
        except OSError:
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"

    def content(self, path: str) -> bytes:
        if self._through_link(path) or not (self._root / path).exists():
            self.require_present()
            raise FileNotFoundError(path)
        with (self._root / path).open("rb") as file:
            if os.fstat(file.fileno()).st_size > LARGEST_FILE:
                raise Invalid(
                    Message("file_too_large", "the file is over {limit} MB; split it", limit=LARGEST_FILE // 1000000)
                )
            return file.read()

    def last_changes(self, *, many: bool) -> LastChange:
        """A file's last commit, or else its modification time. Git runs only once a date is needed."""
        of_all = cache(lambda: self._commit_times("."))

        def last_change(path: str) -> datetime | None:
            committed = of_all() if many else self._commit_times(path, "-1")
            try:
                return from_seconds(committed.get(path) or int((self._root / path).stat().st_mtime))
            except FileNotFoundError:
                return None

        return last_change

    def free_path(self, place: Place, name: str, memory_id: str) -> str:
        """Folders that differ only in case are one folder."""
        folder = self._root
        for wanted in place.folders():
            if not (folder / wanted).exists() and folder.is_dir():
                with disk_faults():
                    same = (other.name for other in folder.iterdir() if fold(other.name) == fold(wanted))
                    wanted = next(same, wanted)
            folder /= wanted
        file = folder / f"{name}.md"
        while os.path.lexists(file):
            file = file.with_stem(f"{file.stem}-{slug(memory_id)[:6]}")
        return file.relative_to(self._root).as_posix()

    def write(self, path: str, content: bytes, expected: bytes | None) -> None:
        file = self._prepare(path)
        with disk_faults():
            with drafted(file, content) as draft:
                self._require_unchanged(path, expected, but_for_additions=True)
                if expected is None:
                    draft.replace(file)
                else:
                    self._keep_displaced(path, expected, swap(draft, file))
            flush_folder(file.parent)
        self.require_present()  # or else the file went into a bare mount point

    def _keep_displaced(self, path: str, expected: bytes, displaced: bytes) -> None:
        """What a person wrote in the moment of our rename joins the new file, or else is kept beside it."""
        file = self._root / path
        for _ in range(_MOST_JOINS):
            if displaced == expected:
                return
            if _has_only_grown(expected, displaced):
                # As if typed a moment later. Another swap could lose the race with the next line, again and again.
                append_durably(file, displaced[len(expected) :])
                return
            current = file.read_bytes()
            joined = join(expected, current, displaced)
            if joined is None:
                break
            with drafted(file, joined) as draft:
                expected, displaced = current, swap(draft, file)
        write_durably(self._root / conflict_path(path, displaced), displaced)

    def rename(self, old: str, new: str) -> None:
        file = self._prepare(new)
        with disk_faults():
            make_folder(file.parent)
            self._require_unchanged(new, None)
            (self._root / old).rename(file)
            flush_folder(file.parent)
            flush_folder((self._root / old).parent)

    def remove(self, path: str, expected: bytes) -> None:
        with disk_faults():
            self._require_unchanged(path, expected)
            remove_durably(self._root / path)

    def _prepare(self, path: str) -> Path:
        """The file to write. Empty folders of its name, which git leaves behind, give way."""
        self.require_present()
        if self._through_link(path):
            raise Invalid(
                Message(
                    "place_is_symlink", "that place is a symbolic link, which the store does not follow; choose another"
                )
            )
        if path.startswith(f"{PRIVATE_FOLDER}/"):
            keep_out_of_git(self._root / PRIVATE_FOLDER)
        file = self._root / path
        for folder, _, _ in os.walk(file, topdown=False):
            with suppress(OSError):
                Path(folder).rmdir()
        if file.is_dir():
            raise EditedMeanwhile("a folder with files in it has this file's name; move them away")
        return file

    def forget_removed(self) -> None:
        """A folder keeps none."""

    def remove_unfinished_writes(self) -> int:
        unfinished = list(self._root.rglob(f".*{UNFINISHED_SUFFIX}"))
        for file in unfinished:
            file.unlink()
        return len(unfinished)

    def _require_unchanged(self, path: str, expected: bytes | None, *, but_for_additions: bool = False) -> None:
        file = self._root / path
        found = file.read_bytes() if file.is_file() else None
        if found != expected and not (but_for_additions and _has_only_grown(expected, found)):
            raise EditedMeanwhile(
                Message("edited_meanwhile", "somebody saved this file in an editor at the same moment; try again")
            )

    def _through_link(self, path: str) -> bool:
        file = self._root / path
        return file.resolve() != file

    def _commit_times(self, path: str, *options: str) -> dict[str, int]:
        if not any((folder / ".git").exists() for folder in [self._root, *self._root.parents]):
            return {}
        return commit_times(self._root, path, *options)
