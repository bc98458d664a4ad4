"""The background work of TEAMRECALL_GIT. A save only ever adds to a queue here."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from teamrecall.errors import TeamrecallError, Unavailable
from teamrecall.index.index import Index
from teamrecall.index.sync import sync
from teamrecall.memory.disk import DRAFT_SUFFIX
from teamrecall.memory.place import PRIVATE_FOLDER
from teamrecall.memory.store import LOCAL_FOLDER
from teamrecall.saving.files import Change
from teamrecall.saving.git.merging import merge
from teamrecall.saving.git.repository import SERVER, Entry, Repository, stays_local

log = logging.getLogger(__name__)
_ABANDONED_AFTER = 120  # seconds, for a lock file that a killed git left behind


class Carrier:
    def __init__(self, index: Index, data_dir: Path, with_remote: bool, seconds: float) -> None:
        self._index, self._store, self._with_remote, self._seconds = index, index.store, with_remote, seconds
        self._repository = Repository(index.store.root)
        self._repository.check()
        self._excluded = [
            f":(exclude,icase){PRIVATE_FOLDER}",
            f":(exclude,glob)**/*{DRAFT_SUFFIX}",
            f":(exclude){LOCAL_FOLDER}/*",
        ]
        if data_dir.is_relative_to(index.store.root):
            self._excluded.append(f":(exclude,literal){data_dir.relative_to(index.store.root)}")
        self._waiting: deque[Change] = deque()
        self._changed, self._committed, self._stop = threading.Event(), threading.Event(), threading.Event()
        self._threads = threading.RLock()
        self._processes = FileLock(index.store.local_folder() / "git.lock")

    def notice(self, change: Change) -> None:
        if not stays_local(change.path):
            self._waiting.append(change)
            self._changed.set()

    def start(self) -> None:
        jobs = [(self.commit, self._changed), (self.exchange, self._committed)]
        for job in jobs[: 1 + self._with_remote]:  # apart, so that a remote that hangs holds up no commit
            threading.Thread(target=self._repeat, args=job, daemon=True).start()

    def stop(self) -> None:
        self._stop.set()
        try:
            self.commit()
        except TeamrecallError as error:
            log.error("the last changes are on disk but not committed: %s", error)

    def _repeat(self, job: Callable[[], None], wake: threading.Event) -> None:
        complaint = ""
        while not self._stop.is_set():
            wake.clear()
            began = time.monotonic()
            try:
                job()
                complaint = ""
            except (TeamrecallError, OSError) as error:
                if complaint != str(error):
                    log.warning("git is behind, and will keep trying: %s", error)
                complaint = str(error)
            self._stop.wait(min(30, 0.2 + 2 * (time.monotonic() - began)))
            wake.wait(self._seconds)

    @contextmanager
    def _git(self) -> Iterator[None]:
        with self._threads, self._processes:
            folder = Path(self._repository.text("rev-parse", "--absolute-git-dir"))
            if any((folder / name).exists() for name in ("MERGE_HEAD", "rebase-merge", "rebase-apply")):
                raise Unavailable("somebody's merge or rebase in the store is unfinished; finish or abort it")
            for lock in [folder / "index.lock", folder / "HEAD.lock", *(folder / "refs").rglob("*.lock")]:
                if lock.exists() and time.time() - lock.stat().st_mtime > _ABANDONED_AFTER:
                    lock.unlink()
            yield

    def commit(self) -> None:
        """Each change under its author's name, and then whatever was edited on disk."""
        repository = self._repository
        with self._git():
            before = repository.resolve("HEAD")
            if tracked := repository.run("ls-files", "-z", "--", f":(icase){PRIVATE_FOLDER}", LOCAL_FOLDER):
                repository.run("update-index", "--force-remove", "-z", "--stdin", feed=tracked)
            self._commit_waiting()
            repository.run("add", "--all", "--", ".", *self._excluded, also_fine=1)
            if self._waiting:  # a save came in meanwhile; what was staged may be its author's work
                repository.run("read-tree", "-m", repository.resolve("HEAD") or repository.text("mktree"))
            else:
                repository.commit_staged("Record edits made on disk")
            if repository.resolve("HEAD") != before:
                self._committed.set()

    def _commit_waiting(self) -> None:
        repository = self._repository
        left = len(self._waiting)
        while left:
            batch: dict[str, Change] = {}
            first = self._waiting[0]
            while (
                len(batch) < left
                and (change := self._waiting[len(batch)]).author == first.author
                and change.path not in batch
            ):
                batch[change.path] = change
            repository.stage(
                repository.removal(path) if content is None else Entry("100644", repository.store_blob(content), path)
                for path, content, *_ in batch.values()
            )
            alike = all(change.what == first.what for change in batch.values())
            repository.commit_staged(first.what if alike else f"Change {len(batch)} files", first.author or SERVER)
            for _ in batch:
                self._waiting.popleft()
            left -= len(batch)

    def exchange(self) -> None:
        """Fetches without the store's lock, merges under it, and pushes."""
        repository = self._repository
        branch = repository.text("symbolic-ref", "--short", "HEAD")
        remote = repository.text("config", f"branch.{branch}.remote", also_fine=1) or "origin"
        upstream = (
            repository.text("config", f"branch.{branch}.merge", also_fine=1).removeprefix("refs/heads/") or branch
        )
        repository.run("fetch", "--quiet", "--prune", remote)
        theirs = repository.resolve(f"refs/remotes/{remote}/{upstream}")
        ours = repository.resolve("HEAD")
        if theirs and not (ours and repository.text("merge-base", ours, theirs, also_fine=1) == theirs):
            with self._git(), self._store.locked():
                self.commit()
                sync(self._index, merge(repository, self._store, theirs))
        if repository.resolve("HEAD") not in ("", theirs):
            repository.run("push", "--quiet", remote, f"HEAD:refs/heads/{upstream}")
