"""Which branch a sync reads, and which branch's settings it goes by."""

from __future__ import annotations

from pathlib import Path

from teamrecall_client.errors import ClientError
from teamrecall_client.place import Workspace, git_lines
from teamrecall_client.repository.parts import Parts, own_settings
from teamrecall_client.repository.tree import Tip, Tree

_USUAL = ("main", "master", "trunk", "develop", "development")


def _is_a_colleagues_folder(root: Path, remote: str) -> bool:
    """Its HEAD is whatever they had checked out."""
    url = "".join(git_lines(root, "remote", "get-url", remote))
    return (root / url.removeprefix("file://").removesuffix("/.git") / ".git").exists()


def _branches(root: Path) -> tuple[dict[str, Tip], str | None]:
    """As the remote had them at the last fetch, so that unpushed commits stay out; and its default, if it says."""
    fields = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)"
    lines = git_lines(root, "for-each-ref", fields, "refs/heads", "refs/remotes")
    refs = [line.split(" ") for line in lines]  # a name may hold any other kind of space
    remotes = [name.split("/")[2] for name, *_ in refs if name.startswith("refs/remotes/")]
    remote = "origin" if "origin" in remotes else next(iter(remotes), None)
    under = f"refs/remotes/{remote}/" if remote else "refs/heads/"
    rows = {name.removeprefix(under): facts for name, *facts in refs if name.startswith(under)}
    head = "".join(rows.pop("HEAD", ())[2:]).removeprefix(under)
    tips = {name: Tip(name, facts[0], int(facts[1])) for name, facts in rows.items()}
    if not remote:
        return tips, next(iter(tips)) if len(tips) == 1 else None
    is_whole = "*" in "".join(git_lines(root, "config", "--get-all", f"remote.{remote}.fetch"))
    may_be_a_feature = (len(tips) > 1 or not is_whole) and _is_a_colleagues_folder(root, remote)
    return tips, head if head and not may_be_a_feature else None


def trees_to_read(workspace: Workspace, last_read: str | None) -> tuple[Tree, Tree] | None:
    """The one with the documents, and the one with the settings. None in an empty repository.

    Clones disagree on a remote's default, so the branch that was last read stays, until settings name another.
    """
    tips, stated = _branches(workspace.root)
    if not tips and not git_lines(workspace.root, "rev-parse", "--quiet", "--verify", "HEAD"):
        return None
    trees = {name: Tree(workspace.root, tip) for name, tip in tips.items()}

    def tree_of(name: str | None) -> Tree:
        if name is None or name not in trees:
            wanted = f"the branch {name}" if name else "the default branch"
            raise ClientError(
                f"this clone lacks {wanted}; fetch it, or commit `branch` under `sync` in .teamrecall.json"
            )
        return trees[name]

    default = stated or next((name for name in _USUAL if name in trees), None)
    for deciding in (default, last_read or own_settings(workspace)["sync"].get("branch")):
        if deciding in trees and (named := Parts(tree_of(deciding), tree_of(deciding), workspace).branch):
            return tree_of(named), tree_of(deciding)
    was_renamed = last_read not in trees and (stated or (last_read, default) == ("master", "main"))
    tree = tree_of(default if was_renamed or not last_read else last_read)
    return tree, tree
