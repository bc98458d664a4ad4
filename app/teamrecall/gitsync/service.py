"""The background work of TEAMRECALL_GIT. A save only ever adds to a queue here."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from teamrecall.errors import Unavailable
from teamrecall.gitsync.handover import PUSHING, SHARED_COMMIT, Handover
from teamrecall.gitsync.merging import merge
from teamrecall.gitsync.remote import Remote, Rewritten
from teamrecall.memory.caller import OPERATOR
from teamrecall.memory.disk import GIT_LOCK, LOCAL_FOLDER, local_folder
from teamrecall.memory.git import Entry, Repository, stays_local
from teamrecall.memory.mount_check import StoreMissing
from teamrecall.memory.place import PRIVATE_FOLDER
from teamrecall.memory.store import Change, DocumentStore
from teamrecall.runtime.database import Database
from teamrecall.runtime.jobs import Job, Step
from teamrecall.saving.writer import MemoryWriter
from teamrecall.state import uncommitted
from teamrecall.state.uncommitted import Uncommitted
from teamrecall_shared.files import UNFINISHED_SUFFIX
from teamrecall_shared.git import AUTHOR

log = logging.getLogger(__name__)
COMMIT_JOB, SYNC_JOB = "git commit", "git sync"
_SHORTEST_REST, _LONGEST_REST = 0.2, 10  # seconds
_MOST_WAITING, _MOST_BYTES = 1000, 64_000_000
_ABANDONED_AFTER = 120  # seconds, for a lock file that a killed git left behind


class GitSync:
    def __init__(
        self,
        writer: MemoryWriter,
        store: DocumentStore,
        state: Database,
        repository: Repository,
        data_dir: Path,
        seconds: float,
        handover: Handover | None,
    ) -> None:
        self._store = store
        self._state = state
        self._handover = handover
        self._writer = writer
        self._repository = repository
        self._seconds = seconds
        self._excluded = [
            f":(exclude,icase){PRIVATE_FOLDER}",
            f":(exclude,glob)**/*{UNFINISHED_SUFFIX}",
            f":(exclude){LOCAL_FOLDER}/*",
        ]
        if data_dir.is_relative_to(repository.root):
            self._excluded.append(f":(exclude,literal){data_dir.relative_to(repository.root)}")
        self._changed = threading.Event()
        self._committed = threading.Event()
        self._threads = threading.RLock()
        self._processes = FileLock(repository.root / LOCAL_FOLDER / GIT_LOCK)
        with suppress(StoreMissing):  # the jobs report it, and go on once it is back
            store.require_present()
            local_folder(repository.root)
            with self._processes:
                repository.prepare()

    def notice(self, change: Change) -> None:
        """Past the bound, a change is committed later as an edit on disk, without its author's name."""
        if stays_local(change.path):
            return
        try:
            with self._state.write() as connection:
                count, size = uncommitted.size(connection)
                if count < _MOST_WAITING and size < _MOST_BYTES:
                    uncommitted.add(connection, change)
        except Unavailable as error:
            log.error("a change will be committed without its author: %s", error)
        self._changed.set()

    def jobs(self, with_remote: bool, only_if: Callable[[], bool] | None) -> list[Job]:
        """Two jobs, so that a remote that hangs holds up no commit."""
        retry = (min(1, self._seconds), self._seconds)
        finish = None if self._handover else self.commit  # a replica leaves the queue to the next leader
        jobs = [
            Job(
                COMMIT_JOB,
                self._paced(self.commit),
                wake=self._changed,
                retry_seconds=retry,
                finish=finish,
                only_if=only_if,
            )
        ]
        if with_remote:
            step = self._paced(self.exchange)
            jobs.append(
                Job(SYNC_JOB, step, wake=self._committed, retry_seconds=retry, wait_on_stop=False, only_if=only_if)
            )
        return jobs

    def _paced(self, work: Callable[[], None]) -> Step:
        """However often it is woken, git gets at most a third of the time."""
        not_before = 0.0

        def step() -> float:
            nonlocal not_before
            time.sleep(max(0.0, not_before - time.monotonic()))
            began = time.monotonic()
            work()
            not_before = time.monotonic() + min(_LONGEST_REST, _SHORTEST_REST + 2 * (time.monotonic() - began))
            return self._seconds

        return step

    @contextmanager
    def _git(self) -> Iterator[None]:
        self._store.require_present()
        local_folder(self._repository.root)
        with self._threads, self._processes:
            folder = Path(self._repository.text("rev-parse", "--absolute-git-dir"))
            if any((folder / name).exists() for name in ("MERGE_HEAD", "rebase-merge", "rebase-apply")):
                raise Unavailable("somebody's merge or rebase in the store is unfinished; finish or abort it")
            for lock in [folder / "index.lock", folder / "HEAD.lock", *(folder / "refs").rglob("*.lock")]:
                if lock.exists() and time.time() - lock.stat().st_mtime > _ABANDONED_AFTER:
                    lock.unlink()
            if self._handover:
                self._handover.take_over()
            yield

    def commit(self) -> None:
        """Each change under its author's name, and then whatever was edited on disk."""
        repository = self._repository
        with self._git():
            before = repository.resolve("HEAD")
            if tracked := repository.run("ls-files", "-z", "--", f":(icase){PRIVATE_FOLDER}", LOCAL_FOLDER):
                repository.run("update-index", "--force-remove", "-z", "--stdin", feed=tracked)
            self._commit_waiting()
            self._store.catch_up()
            repository.run("add", "--all", "--", ".", *self._excluded, also_fine=1)
            # A save writes its file before it joins the queue, so wait for one that is under way.
            with self._writer.exclusive(), self._state.read() as connection:
                is_overtaken = any(uncommitted.size(connection))
            if is_overtaken:  # a save came in meanwhile; what was staged may be its author's work
                repository.run("read-tree", "-m", repository.resolve("HEAD") or repository.text("mktree"))
            else:
                repository.commit_staged("Record edits made on disk")
            if repository.resolve("HEAD") != before:
                self._committed.set()
                repository.pack_if_due()

    def _commit_waiting(self) -> None:
        repository = self._repository
        with self._state.read() as connection:
            waiting = deque(uncommitted.list_all(connection))
        while waiting:
            first = last = waiting[0]
            batch: dict[str, Uncommitted] = {}
            while waiting and waiting[0].author == first.author and os.fsdecode(waiting[0].path) not in batch:
                last = waiting.popleft()
                batch[os.fsdecode(last.path)] = last
            repository.stage(
                repository.removal(path)
                if change.content is None
                else Entry("100644", repository.store_blob(change.content), path)
                for path, change in batch.items()
            )
            alike = all(change.message == first.message for change in batch.values())
            repository.commit_staged(first.message if alike else f"Change {len(batch)} files", first.author or AUTHOR)
            with self._state.write() as connection:
                uncommitted.remove_up_to(connection, last.id)

    def exchange(self) -> None:
        """Fetches without the store's lock, merges under it, and pushes."""
        repository = self._repository
        self._store.require_present()
        self._take_over()
        remote = Remote.of(repository)
        try:
            theirs = remote.fetch()
        except Rewritten:
            if not self._handover:
                raise
            self._handover.start_over()
            self._take_over()  # which refuses, with advice that suits a replica
            return
        if theirs and not repository.is_ancestor(theirs, repository.resolve("HEAD")):
            with self._git(), self._writer.writing(OPERATOR, embed=False) as writing:
                self.commit()
                merge(repository, writing, self._store, theirs)
                self._record(SHARED_COMMIT, theirs)
        ours = repository.resolve("HEAD")
        if theirs and not repository.is_ancestor(theirs, ours):
            return
        self._record(SHARED_COMMIT, theirs)
        if ours not in ("", theirs):
            self._record(PUSHING, ours)  # it also makes sure that this replica still leads
            remote.push(ours, theirs)
            self._record(SHARED_COMMIT, ours)

    def _take_over(self) -> None:
        if self._handover and not self._handover.is_prepared():
            with self._git():
                self._changed.set()  # what the documents hold beyond the shared commit is to be committed

    def _record(self, name: str, commit: str) -> None:
        if self._handover:
            self._handover.record(name, commit)
