"""Merges a remote's commit. The merge is worked out beside the store, which never holds a half-merged file."""

import logging
import os

from teamrecall.errors import Invalid
from teamrecall.memory.disk import local_folder
from teamrecall.memory.git import ABSENT, Entry, Repository, stays_local
from teamrecall.memory.merging import conflict_path, join
from teamrecall.memory.store import CONFLICT_MARK, MARKDOWN_SUFFIXES, DocumentStore
from teamrecall.saving.writer import Overwrite, Writing

log = logging.getLogger(__name__)
_FILE_MODES = ("100644", "100755")


def merge(repository: Repository, writing: Writing, store: DocumentStore, theirs: str) -> None:
    """Everything in the store must be committed."""
    ours = repository.resolve("HEAD")
    is_behind = not ours or repository.is_ancestor(ours, theirs)
    settled: list[Entry] = []
    if is_behind:
        tree = repository.resolve(f"{theirs}^{{tree}}")
    else:
        tree, settled = _merged_tree(repository, ours, theirs)
    start = ours or repository.text("mktree")
    refused = [
        repository.removal(new.path)
        for _, new in _differences(repository, start, tree)
        if new.mode != ABSENT and (stays_local(new.path) or new.mode not in _FILE_MODES)
    ]
    if refused:
        log.warning("refused %d private file(s) or link(s) from the remote", len(refused))
    if settled or refused:
        tree = _tree_with(repository, tree, settled + refused)
    if is_behind and not refused:
        result = theirs
    else:
        parents = ["-p", theirs] if is_behind else ["-p", ours, "-p", theirs]
        result = repository.text("commit-tree", tree, *parents, "-m", "Merge the remote")

    changes = [(old, new) for old, new in _differences(repository, start, tree) if not stays_local(new.path)]
    blobs = list({entry.blob for pair in changes for entry in pair if entry.mode in _FILE_MODES})
    contents = dict(zip(blobs, repository.blobs(blobs), strict=True))
    files = [
        Overwrite(new.path, *(contents[each.blob] if each.mode in _FILE_MODES else None for each in (old, new)))
        for old, new in changes
    ]
    while files:
        files = [again for file in writing.overwrite(files) for again in _beside_an_edit(store, file)]
    repository.stage(new for _, new in changes)
    repository.run("update-ref", "HEAD", result, ours)


def _beside_an_edit(store: DocumentStore, file: Overwrite) -> list[Overwrite]:
    """What to write instead, for a file that somebody edited since it was committed. The next commit records it."""
    if file.new is None or CONFLICT_MARK in file.path:
        return []  # an edit beats a deletion
    try:
        edited = store.content(file.path)
    except FileNotFoundError:
        return [Overwrite(file.path, None, file.new)]
    except (OSError, Invalid):
        edited = None
    if edited == file.new:
        return []
    if edited and (joined := _joined(file.path, file.old or b"", edited, file.new)):
        return [Overwrite(file.path, edited, joined)]
    return [Overwrite(conflict_path(file.path, file.new), None, file.new)]


def _joined(path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    return join(base, ours, theirs) if path.lower().endswith(MARKDOWN_SUFFIXES) else None


def _tree_with(repository: Repository, tree: str, entries: list[Entry]) -> str:
    """Built in an index file of its own, so that the store's stays as it is."""
    index_file = local_folder(repository.root) / "merge-index"
    index_file.with_suffix(".lock").unlink(missing_ok=True)
    scratch = {"GIT_INDEX_FILE": str(index_file)}
    repository.text("read-tree", tree, env=scratch)
    repository.stage(entries, scratch)
    return repository.text("write-tree", env=scratch)


def _differences(repository: Repository, old: str, new: str) -> list[tuple[Entry, Entry]]:
    """Each path that differs, as it is in the one tree and in the other."""
    fields = os.fsdecode(repository.run("diff-tree", "-r", "-z", "--no-renames", old, new)).split("\0")
    differences = []
    for facts, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old_blob, new_blob, _ = facts.removeprefix(":").split()
        differences.append((Entry(old_mode, old_blob, path), Entry(new_mode, new_blob, path)))
    return differences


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
        if joined := _joined(path, *versions):
            settled.append(Entry("100644", repository.store_blob(joined), path))
        else:
            copy = conflict_path(path, versions[2])
            settled += [Entry("100644", stages["2"], path), Entry("100644", stages["3"], copy)]
            log.warning("a file was changed on both sides and both texts are kept; `teamrecall-server doctor` names it")
    return tree, settled
