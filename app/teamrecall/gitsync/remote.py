"""The branch on the remote that the store is shared through."""

from dataclasses import dataclass

from teamrecall.errors import Unavailable
from teamrecall.memory.git import Repository

SYNCED = "refs/teamrecall/synced"  # the remote's commit as we last saw or made it
_NOTEBOOK_BRANCHES = "claude/"  # they hold jobs' state, and no memories


class Rewritten(Unavailable):
    """The remote has dropped commits that the store still holds."""


@dataclass
class Remote:
    repository: Repository
    name: str
    branch: str

    @classmethod
    def of(cls, repository: Repository) -> "Remote":
        ours = repository.text("symbolic-ref", "--short", "HEAD")
        name = repository.text("config", f"branch.{ours}.remote", also_fine=1) or "origin"
        branch = repository.text("config", f"branch.{ours}.merge", also_fine=1).removeprefix("refs/heads/")
        return cls(repository, name, branch or ours)

    def fetch(self) -> str:
        """The branch's commit, or empty for a new remote. Raises Unavailable where going on would do harm."""
        repository, tracking = self.repository, f"refs/remotes/{self.name}/{self.branch}"
        known = repository.resolve(SYNCED)
        if not known and (known := repository.resolve(tracking)):
            self._remember(known)
        repository.run("fetch", "--quiet", "--prune", self.name)
        theirs = repository.resolve(tracking)
        if not theirs:
            self._refuse_if_work_is_elsewhere()
        if known and not repository.is_ancestor(known, theirs):
            self._refuse_to_bring_back(known, theirs)
        if theirs and theirs != known:
            self._remember(theirs)
        return theirs

    def push(self, ours: str, theirs: str) -> None:
        """Only if the remote is still at `theirs`: after a purge, even a fast-forward would bring it back."""
        target = f"refs/heads/{self.branch}"
        self.repository.run("push", "--quiet", f"--force-with-lease={target}:{theirs}", self.name, f"{ours}:{target}")
        self._remember(ours)

    def _remember(self, commit: str) -> None:
        self.repository.run("update-ref", SYNCED, commit)

    def _refuse_if_work_is_elsewhere(self) -> None:
        listing = self.repository.text("for-each-ref", "--format=%(refname:lstrip=3)", f"refs/remotes/{self.name}")
        others = [name for name in listing.split() if name != "HEAD" and not name.startswith(_NOTEBOOK_BRANCHES)]
        if others:
            likeliest = "main" if "main" in others else others[0]
            raise Unavailable(
                f"the store uses the branch {self.branch}, but the remote has only {', '.join(others[:5])}, so nothing"
                f" is shared. In the store, run `git branch --set-upstream-to {self.name}/{likeliest}`;"
                f" or, to keep a branch apart on purpose, `git push {self.name} HEAD`"
            )

    def _refuse_to_bring_back(self, known: str, theirs: str) -> None:
        """Once the store holds none of the commits that the remote dropped, sync goes on by itself."""
        repository, ours = self.repository, self.repository.resolve("HEAD")
        shared = repository.text("merge-base", known, ours, also_fine=1) if ours else ""
        if shared and not repository.is_ancestor(shared, theirs):
            raise Rewritten(
                "the remote's history was rewritten, as by a forced push, and syncing would push back what was removed."
                f" To take the remote's history and keep the newer commits here, run in the store"
                f" `git rebase --onto {self.name}/{self.branch} {SYNCED}`. To push everything back on purpose, run"
                f" `git update-ref -d {SYNCED}`"
            )
