"""The background work of TEAMRECALL_GIT. A save only ever adds to a queue here."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from teamrecall.errors import Unavailable
from teamrecall.gitsync.merging import merge
from teamrecall.gitsync.remote import Remote
from teamrecall.jobs import Job, Step
from teamrecall.memory.caller import OPERATOR
from teamrecall.memory.disk import GIT_LOCK, LOCAL_FOLDER, local_folder
from teamrecall.memory.git import Entry, Repository, stays_local
from teamrecall.memory.place import PRIVATE_FOLDER
from teamrecall.memory.presence import StoreMissing
from teamrecall.memory.store import DocumentStore
from teamrecall.saving.writer import Change, MemoryWriter
from teamrecall_shared.files import DRAFT_SUFFIX
from teamrecall_shared.git import AUTHOR

COMMIT_JOB, SYNC_JOB = "git commit", "git sync"
_SHORTEST_REST, _LONGEST_REST = 0.2, 10  # seconds
_MOST_WAITING, _MOST_BYTES = 1000, 64_000_000
_ABANDONED_AFTER = 120  # seconds, for a lock file that a killed git left behind


class GitSync:
    def __init__(
        self, writer: MemoryWriter, store: DocumentStore, repository: Repository, data_dir: Path, seconds: float
    ) -> None:
        with suppress(StoreMissing):  # the jobs report it, and go on once it is back
            store.require_present()
            repository.prepare()
        self._store = store
        self._writer = writer
        self._repository = repository
        self._seconds = seconds
        self._excluded = [
            f":(exclude,icase){PRIVATE_FOLDER}",
            f":(exclude,glob)**/*{DRAFT_SUFFIX}",
            f":(exclude){LOCAL_FOLDER}/*",
        ]
        if data_dir.is_relative_to(repository.root):
            self._excluded.append(f":(exclude,literal){data_dir.relative_to(repository.root)}")
        self._waiting: deque[Change] = deque()
        self._changed = threading.Event()
        self._committed = threading.Event()
        self._threads = threading.RLock()
        self._processes = FileLock(repository.root / LOCAL_FOLDER / GIT_LOCK)

    def notice(self, change: Change) -> None:
        """Past the bound, a change is committed later as an edit on disk, without its author's name."""
        has_room = (
            len(self._waiting) < _MOST_WAITING
            and sum(len(each.content or b"") for each in list(self._waiting)) < _MOST_BYTES
        )
        if has_room and not stays_local(change.path):
            self._waiting.append(change)
            self._changed.set()

    def jobs(self, with_remote: bool) -> list[Job]:
        """Two jobs, so that a remote that hangs holds up no commit."""
        retry = (min(1, self._seconds), self._seconds)
        jobs = [Job(COMMIT_JOB, self._paced(self.commit), wake=self._changed, retry_seconds=retry, finish=self.commit)]
        if with_remote:
            step = self._paced(self.exchange)
            jobs.append(Job(SYNC_JOB, step, wake=self._committed, retry_seconds=retry, wait_on_stop=False))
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
                repository.pack_if_due()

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
            alike = all(change.message == first.message for change in batch.values())
            repository.commit_staged(first.message if alike else f"Change {len(batch)} files", first.author or AUTHOR)
            for _ in batch:
                self._waiting.popleft()
            left -= len(batch)

    def exchange(self) -> None:
        """Fetches without the store's lock, merges under it, and pushes."""
        repository = self._repository
        self._store.require_present()
        remote = Remote.of(repository)
        theirs = remote.fetch()
        if theirs and not repository.is_ancestor(theirs, repository.resolve("HEAD")):
            with self._git(), self._writer.writing(OPERATOR, embed=False) as writing:
                self.commit()
                merge(repository, writing, self._store, theirs)
        ours = repository.resolve("HEAD")
        if ours not in ("", theirs) and (not theirs or repository.is_ancestor(theirs, ours)):
            remote.push(ours, theirs)
