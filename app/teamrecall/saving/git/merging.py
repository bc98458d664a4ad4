"""Merges a remote's commit. The merge is worked out beside the store, which never holds a half-merged file."""

import logging
import os
from pathlib import PurePosixPath

from teamrecall.memory.store import CONFLICT_MARK, Store
from teamrecall.saving.git.conflicts import join
from teamrecall.saving.git.repository import Entry, Repository, stays_local

log = logging.getLogger(__name__)
_FILE_MODES = ("100644", "100755")


def merge(repository: Repository, store: Store, theirs: str) -> list[str]:
    """Returns the paths that changed. Needs the store's lock, and everything committed."""
    ours = repository.resolve("HEAD")
    is_behind = not ours or repository.text("merge-base", ours, theirs, also_fine=1) == ours
    tree, settled = (
        (repository.resolve(f"{theirs}^{{tree}}"), []) if is_behind else _merged_tree(repository, ours, theirs)
    )
    start = ours or repository.text("mktree")
    refused = [
        repository.removal(entry.path)
        for entry in _differences(repository, start, tree)
        if entry.mode != "000000" and (stays_local(entry.path) or entry.mode not in _FILE_MODES)
    ]
    if refused:
        log.warning("refused %d private file(s) or link(s) from the remote", len(refused))
    if settled or refused:
        scratch = {"GIT_INDEX_FILE": str(store.local_folder() / "merge-index")}
        (store.local_folder() / "merge-index.lock").unlink(missing_ok=True)
        repository.text("read-tree", tree, env=scratch)
        repository.stage(settled + refused, scratch)
        tree = repository.text("write-tree", env=scratch)
    parents = [word for parent in ([theirs] if is_behind else [ours, theirs]) for word in ("-p", parent)]
    result = (
        theirs
        if is_behind and not refused
        else repository.text("commit-tree", tree, *parents, "-m", "Merge the remote")
    )

    changes = [entry for entry in _differences(repository, start, tree) if not stays_local(entry.path)]
    for entry in sorted(changes, key=lambda entry: entry.mode != "000000"):  # a file may give way to a folder
        if entry.mode == "000000":
            store.remove(entry.path)
        else:
            store.write(entry.path, repository.run("cat-file", "blob", entry.blob), any_size=True)
    repository.stage(changes)
    repository.run("update-ref", "HEAD", result, ours)
    return [entry.path for entry in changes]


def _differences(repository: Repository, old: str, new: str) -> list[Entry]:
    fields = os.fsdecode(repository.run("diff-tree", "-r", "-z", "--no-renames", old, new)).split("\0")
    return [
        Entry(facts.split()[1], facts.split()[3], path) for facts, path in zip(fields[::2], fields[1::2], strict=False)
    ]


def _merged_tree(repository: Repository, ours: str, theirs: str) -> tuple[str, list[Entry]]:
    """Git's merge, and the entries that settle its conflicts. Git itself lets an edit beat a deletion."""
    options = ("--write-tree", "-z", "--no-messages", "--allow-unrelated-histories")
    command = ("-c", "merge.directoryRenames=false", "merge-tree", *options, ours, theirs)
    tree, *rows = os.fsdecode(repository.run(*command, also_fine=1)).split("\0")
    conflicts: dict[str, dict[str, str]] = {}
    for row in filter(None, rows):
        facts, _, path = row.partition("\t")
        conflicts.setdefault(path, {})[facts.split()[2]] = facts.split()[1]
    settled = []
    for path, stages in conflicts.items():
        if "2" not in stages or "3" not in stages:
            continue
        versions = [repository.run("cat-file", "blob", stages[stage]) if stage in stages else b"" for stage in "123"]
        name = PurePosixPath(path)
        if name.suffix.lower() in (".md", ".markdown") and (joined := join(*versions)):
            settled.append(Entry("100644", repository.store_blob(joined), path))
        else:
            copy = name.with_stem(f"{name.stem}{CONFLICT_MARK}{stages['3'][:7]}")
            settled += [Entry("100644", stages["2"], path), Entry("100644", stages["3"], str(copy))]
            log.warning("a file was changed on both sides and both texts are kept; `teamrecall-server doctor` names it")
    return tree, settled
