"""Works out the five axes from the repository, so that nobody types them."""

from __future__ import annotations

import os
import re
import signal
from functools import cached_property
from pathlib import Path

from teamrecall_client import home
from teamrecall_client.errors import ClientError
from teamrecall_client.locations import REPOSITORY_FILE
from teamrecall_shared.git import GitError, run_git

_GIT_SECONDS = 5
_PATTERN_SECONDS = 0.1
_LONG_LIVED = ("main", "master", "develop", "development", "trunk")
_TICKET = (
    r"(?<![A-Za-z0-9])(?!(?i:release|version|hotfix|sprint|utf|sha|http)-)([A-Za-z][A-Za-z0-9]{1,11}-\d+)(?![\d.])"
)
_KIND = r"(?:feature|feat|fix|bugfix|hotfix|bug|chore|task)"
_NUMBER = r"(?:^|/)#?(?!20\d\d-\d\d-)(\d+)(?:[-_/]|$)"


def git_lines(folder: Path, *words: str) -> list[str]:
    """Empty where git fails, as it does outside a repository."""
    try:
        return os.fsdecode(run_git(folder, *words, seconds=_GIT_SECONDS)).splitlines()
    except GitError:
        return []


def _search_briefly(pattern: str, branch: str) -> re.Match[str] | None:
    """The pattern comes from the repository, and `re` has no time limit of its own."""
    if not hasattr(signal, "setitimer"):
        return re.search(pattern, branch)

    def give_up(*_: object) -> None:
        raise ClientError(f"branch_pattern in {REPOSITORY_FILE} takes too long on this branch; remove nested repeats")

    earlier = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _PATTERN_SECONDS)
    try:
        return re.search(pattern, branch)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def work_unit_of(branch: str, pattern: str | None = None) -> str | None:
    """A ticket in the branch's name, or else the name itself. A team's own pattern decides alone."""
    if not branch or branch in _LONG_LIVED:
        return None
    if pattern:
        try:
            found = _search_briefly(pattern, branch)
        except (re.error, TypeError) as error:
            raise ClientError(f"branch_pattern in {REPOSITORY_FILE} is no regular expression: {error}") from None
        return found[min(1, found.re.groups)] if found else None
    tickets: list[str] = re.findall(_TICKET, branch)
    # In small letters it must open a part of the name: `upgrade-node-18` is no ticket.
    opening = [ticket for ticket in tickets if re.search(rf"(?:^|/)(?:{_KIND}[-_])?{ticket}", branch)]
    likeliest_first = [*filter(str.isupper, tickets), *re.findall(_NUMBER, branch), *opening]
    return str(likeliest_first[0]).upper() if likeliest_first else branch


class Workspace:
    """The repository around a folder. Its worktrees, subfolders and other clones have the same project,
    except for a subfolder that has a settings file of its own."""

    def __init__(self, folder: Path) -> None:
        self._locate(folder.resolve())
        if not self.opted_in() and any((above / ".gitmodules").is_file() for above in self.root.parents):
            parent = "".join(git_lines(self.root, "rev-parse", "--show-superproject-working-tree"))
            if parent and (around := Workspace(self.root.parent)).opted_in():  # a submodule is part of its parent
                vars(self).update(vars(around))

    def _locate(self, folder: Path) -> None:
        facts = git_lines(folder, "rev-parse", "--show-toplevel", "--git-common-dir", "--absolute-git-dir")
        self.root = self.main_root = folder
        self._git_dir = None
        if len(facts) == 3:
            self.root, common, self._git_dir = Path(facts[0]), (folder / facts[1]).resolve(), Path(facts[2])
            self.main_root = common.parent if common.name.startswith(".") else common
        within = folder.relative_to(self.root) if folder.is_relative_to(self.root) else Path()
        places = [(top / each, each) for each in (within, *within.parents) for top in (self.root, self.main_root)]
        places += [] if self._git_dir else [(above, Path()) for above in folder.parents]
        place, below = next(
            ((place, each) for place, each in places if (place / REPOSITORY_FILE).is_file()), (None, Path())
        )
        self.file = place / REPOSITORY_FILE if place else None
        self.settings_folder = "".join(f"{name}/" for name in below.parts)  # the nearest file's, from the root
        if place and not self._git_dir:
            self.root = self.main_root = place

    @property
    def is_in_git(self) -> bool:
        return bool(self._git_dir)

    @property
    def is_repository(self) -> bool:
        return bool(self._git_dir or self.file)

    def opted_in(self) -> bool:
        listed = {Path(folder).expanduser().resolve() for folder in home.config().get("repositories", [])}
        return bool(self.file or listed & {self.root, self.main_root})

    def switched_off(self) -> set[str]:
        """The moments at which hooks keep quiet, by the person's choice or the repository's."""
        committed = (home.read_object(self.file).get("off") if self.file else None) or []
        return set(re.findall(r"\w+", f"{home.setting('off')} {committed}".lower()))

    def relative(self, file: Path) -> str | None:
        """Its path from the repository's root, or None for a file outside."""
        file = file.parent.resolve() / file.name
        return file.relative_to(self.root).as_posix() if self.root in file.parents else None

    def _branch(self) -> str:
        """Reading HEAD saves starting git, but a reftable repository keeps only a placeholder there."""
        head = (self._git_dir / "HEAD").read_text("utf-8", "replace").strip() if self._git_dir else ""
        if head.endswith("/.invalid"):
            head = "".join(git_lines(self.root, "symbolic-ref", "--quiet", "HEAD"))
        if self._git_dir and "refs/heads/" not in head:  # a rebase detaches it
            rebasing = (self._git_dir / kind / "head-name" for kind in ("rebase-merge", "rebase-apply"))
            head = next((file.read_text("utf-8", "replace").strip() for file in rebasing if file.is_file()), "")
        return head.partition("refs/heads/")[2]

    @cached_property
    def _git_config(self) -> dict[str, str]:
        lines = git_lines(self.root, "config", "--get-regexp", r"^(remote\..*\.url|user\.name)$")
        return {name: value for name, _, value in (line.partition(" ") for line in lines)}

    @property
    def name(self) -> str:
        """The remote's, or else the folder's."""
        urls = [url for name, url in self._git_config.items() if name != "user.name"]
        remote = self._git_config.get("remote.origin.url") or next(iter(urls), "")
        name = re.split(r"[/\\:]", re.sub(r"[/\\]\.git$", "", remote.rstrip("/")))[-1] or self.main_root.name
        return name.removesuffix(".git") or "general"

    def named_project(self) -> str | None:
        """By the settings file, or else by the person's own settings."""
        committed = home.read_object(self.file).get("project") if self.file else None
        return str(committed or home.config().get("projects", {}).get(str(self.main_root)) or "") or None

    def axes(self) -> dict[str, str | None]:
        """The owner is git's user; a token's owner replaces it. The committed file sets no server."""
        committed = home.read_object(self.file) if self.file else {}
        return {
            "project": self.named_project() or self.name,
            "role": home.setting("role") or "general",
            "owner": home.setting("owner") or self._git_config.get("user.name"),
            "work_unit": work_unit_of(self._branch(), committed.get("branch_pattern")),
            "phase": None,
        }
