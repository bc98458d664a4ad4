"""Examines the whole store for `doctor`, and mends what needs no person's judgement."""

from collections.abc import Iterator
from pathlib import Path

from teamrecall.errors import Invalid
from teamrecall.index.index import Index
from teamrecall.index.problems import Finding, all_problems, copies
from teamrecall.language.decoding import Decoded, decode
from teamrecall.memory.caller import OPERATOR
from teamrecall.memory.format import rewrite
from teamrecall.memory.loader import CONFLICT
from teamrecall.memory.model import derived_id
from teamrecall.memory.store import CONFLICT_MARK, DocumentStore
from teamrecall.saving.writer import MemoryWriter, Overwrite
from teamrecall_shared.redaction import find_secrets, redact


def _documents(store: DocumentStore) -> Iterator[tuple[str, bytes, Decoded]]:
    for path, _ in store.scan():
        try:
            content = store.content(path)
            yield path, content, decode(content)
        except (OSError, Invalid):
            continue  # the index reports it


def examine(index: Index, store: DocumentStore, root: Path) -> list[Finding]:
    found = all_problems(index)
    for path, _, (text, _) in _documents(store):
        for secret in find_secrets(text):
            advice = f"holds a secret ({secret.kind}); revoke it, and `doctor --fix` replaces it here"
            found.append(Finding(path, text.count("\n", 0, secret.start) + 1, advice))
    for file in root.rglob(f"*{CONFLICT_MARK}*"):  # the index knows only of those that are memories
        path = file.relative_to(root).as_posix()
        if not any(store.scan(path)):
            found.append(Finding(path, *CONFLICT))
    return sorted(found)


def repair(writer: MemoryWriter, index: Index, store: DocumentStore) -> Iterator[str]:
    """Yields what it did. A file whose encoding is in doubt is left alone."""
    copied = {path for path, _ in copies(index)}
    for path, content, decoded in _documents(store):
        if decoded.is_doubtful:
            continue
        cleaned, kinds = redact(decoded.text)
        repaired = cleaned.encode() if kinds else content
        if path in copied:
            repaired = rewrite(repaired, {"id": derived_id(path)})
        if repaired != content:
            with writer.writing(OPERATOR, embed=False) as writing:
                if writing.overwrite([Overwrite(path, content, repaired)]):
                    continue  # somebody is editing it; the next run mends it
                for memory in writing.view.at_paths([path]).values() if kinds else ():
                    writing.purge(writing.open(memory))
        if kinds:
            yield f"{path}: replaced {', '.join(kinds)}"
        if path in copied:
            yield f"{path}: now has the id {derived_id(path)}"
    with writer.writing(OPERATOR, embed=False) as writing:
        drafts = writing.remove_drafts()
    if drafts:
        yield f"removed {drafts} unfinished write(s), which had never been acknowledged"
