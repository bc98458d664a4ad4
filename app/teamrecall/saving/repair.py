"""Examines the whole store for `doctor`, and mends what needs no person's judgement."""

from collections.abc import Iterator

from teamrecall.errors import Invalid
from teamrecall.index.index import Index
from teamrecall.index.problems import Finding, all_problems, copies
from teamrecall.language.redaction import find_secrets, redact
from teamrecall.memory.disk import DRAFT_SUFFIX
from teamrecall.memory.format import decode, rewrite
from teamrecall.memory.model import derived_id
from teamrecall.memory.store import CONFLICT, CONFLICT_MARK, Store


def _texts(store: Store) -> Iterator[tuple[str, str]]:
    for path, _ in store.scan():
        try:
            yield path, decode(store.content(path))
        except (OSError, Invalid):
            continue  # the index reports it


def examine(index: Index) -> list[Finding]:
    found = all_problems(index)
    for path, text in _texts(index.store):
        for secret in find_secrets(text):
            advice = f"holds a secret ({secret.kind}); revoke it, and `doctor --fix` replaces it here"
            found.append(Finding(path, text.count("\n", 0, secret.start) + 1, advice))
    for file in index.store.root.rglob(f"*{CONFLICT_MARK}*"):  # the index knows only of those that are memories
        if not any(index.store.scan(path := file.relative_to(index.store.root).as_posix())):
            found.append(Finding(path, *CONFLICT))
    return sorted(found)


def repair(index: Index) -> Iterator[str]:
    """Yields what it did."""
    store = index.store
    for path in [path for path, text in _texts(store) if any(find_secrets(text))]:
        with store.locked():
            cleaned, kinds = redact(decode(store.content(path)))
            store.write(path, cleaned.encode())
        yield f"{path}: replaced {', '.join(kinds)}"
    for path, _ in copies(index):
        with store.locked():
            store.write(path, rewrite(store.content(path), {"id": derived_id(path)}))
        yield f"{path}: now has the id {derived_id(path)}"
    with store.locked():
        drafts = list(store.root.rglob(f".*{DRAFT_SUFFIX}"))
        for draft in drafts:
            draft.unlink()
    if drafts:
        yield f"removed {len(drafts)} unfinished write(s), which had never been acknowledged"
