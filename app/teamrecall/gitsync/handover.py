"""Lets whichever replica leads carry on with git sync.

Each has a repository of its own, in its cache. The database holds the one fact that the next leader needs: the latest
commit on the remote that the documents contain. From there, whatever else the documents hold is a change to commit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from teamrecall.errors import Invalid, Unavailable
from teamrecall.gitsync.remote import SYNCED, Remote
from teamrecall.memory.git import Repository
from teamrecall.runtime.database import Database
from teamrecall.state import meta

SHARED_COMMIT = "shared commit"  # in `meta`, as is the next
PUSHING = "commit being pushed"


def remote_address(setting: str, former_store: Path) -> str:
    """`URL` or `URL#branch`. Without the setting, that of the folder which the store was before."""
    if not setting and (repository := Repository(former_store)).exists():
        remote = Remote.of(repository)
        if url := repository.text("config", f"remote.{remote.name}.url", also_fine=1):
            return f"{url}#{remote.branch}"
    if not setting:
        raise Invalid("TEAMRECALL_GIT with a database needs a remote; set TEAMRECALL_GIT_REMOTE to its URL")
    return setting


def shared_commit(repository: Repository) -> str:
    """Of a folder that is about to be transferred."""
    if not repository.exists() or not repository.resolve("HEAD"):
        return ""
    remote = Remote.of(repository)
    theirs = repository.resolve(SYNCED) or repository.resolve(f"refs/remotes/{remote.name}/{remote.branch}")
    return theirs and repository.text("merge-base", theirs, "HEAD", also_fine=1)


@dataclass
class Handover:
    state: Database
    repository: Repository
    address: str
    term: Callable[[], object | None]
    _prepared_for: object = None

    def is_prepared(self) -> bool:
        return self._require_lead() is self._prepared_for

    def take_over(self) -> None:
        """Once in each term of leading. It touches no document."""
        term = self._require_lead()
        if term is self._prepared_for:
            return
        repository = self.repository
        url, _, branch = self.address.partition("#")
        repository.run("config", "remote.origin.url", url)
        repository.run("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
        repository.run("fetch", "--quiet", "--prune", "origin")
        branch = branch or self._default_branch()
        repository.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        with self.state.read() as connection:
            shared, pushing = meta.get(connection, SHARED_COMMIT), meta.get(connection, PUSHING)
        theirs = repository.resolve(f"refs/remotes/origin/{branch}")
        if shared and not self._contains(theirs, shared):
            raise Unavailable(
                "the remote lacks the commit that was last shared, as after a forced push. Once the memories hold"
                " nothing that was purged, start anew from the remote's history by running this in the database:"
                f" DELETE FROM meta WHERE name = '{SHARED_COMMIT}'"
            )
        if pushing and self._contains(theirs, pushing) and (not shared or self._contains(pushing, shared)):
            shared = pushing  # the last leader's push arrived, though it never said so
        for name in ("HEAD", SYNCED):
            repository.run("update-ref", *([name, shared] if shared else ["-d", name]))
        repository.run("read-tree", shared or "--empty")
        self._prepared_for = term

    def _contains(self, newer: str, commit: str) -> bool:
        return self.repository.is_ancestor(self.repository.resolve(f"{commit}^{{commit}}"), newer)

    def start_over(self) -> None:
        self._prepared_for = None

    def record(self, name: str, commit: str) -> None:
        if not self.is_prepared():
            raise Unavailable("another replica may have led meanwhile; the next round starts from what it shared")
        with self.state.read() as connection:
            is_news = commit and commit != meta.get(connection, name)
        if is_news:
            with self.state.write() as connection:
                meta.put(connection, name, commit)

    def _require_lead(self) -> object:
        if (term := self.term()) is None:
            raise Unavailable("this replica no longer leads")
        return term

    def _default_branch(self) -> str:
        words = self.repository.text("ls-remote", "--symref", "origin", "HEAD").split()
        return words[1].removeprefix("refs/heads/") if words[:1] == ["ref:"] else "main"
