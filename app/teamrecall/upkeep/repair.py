"""Examines the whole store for `doctor`, and mends what needs no person's judgement."""

import re
from collections.abc import Iterator
from pathlib import Path

from teamrecall.errors import Invalid
from teamrecall.index.index import Index
from teamrecall.index.problems import Finding, all_problems, copies
from teamrecall.language.decoding import Decoded, decode
from teamrecall.language.markdown.about import headline, summary_of
from teamrecall.memory.caller import OPERATOR
from teamrecall.memory.format import rewrite
from teamrecall.memory.loader import CONFLICT
from teamrecall.memory.model import Memory, derived_id
from teamrecall.memory.sections import sections
from teamrecall.memory.store import CONFLICT_MARK, DocumentStore
from teamrecall.saving.erasing import Eraser
from teamrecall.saving.writer import Overwrite
from teamrecall_shared.redaction import find_secrets, redact

_MAY_BE_A_WORD = re.compile(r".{,5}|[a-z]{,11}")  # as the password `postgres` is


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


def _without_secrets(text: str, path: str) -> tuple[str, list[str]]:
    """Also where a secret stands again without what gave it away, as in a title, a tag or an earlier wording.

    This cannot be undone, so there it spares what may be an ordinary word, and the names of the file's folders.
    """
    folders = path.casefold().split("/")[:-1]
    cleaned, kinds = redact(text)
    for secret in find_secrets(text):
        value = text[secret.start : secret.end]
        if not (_MAY_BE_A_WORD.fullmatch(value) or any(value.casefold() in folder for folder in folders)):
            cleaned = re.sub(re.escape(value), "REDACTED", cleaned, flags=re.IGNORECASE)
    return cleaned, kinds


def _derived_anew(before: Memory, after: Memory) -> dict[str, str]:
    """A title or summary that was cut from the text may end in half a secret."""
    wording = {}
    for old, new in zip(sections(before.body), sections(after.body), strict=False):
        for name, derive in (("title", headline), ("summary", summary_of)):
            if getattr(before, name) == derive(old.text) and getattr(after, name) != derive(new.text):
                wording[name] = derive(new.text)
    return wording


def repair(eraser: Eraser, store: DocumentStore) -> Iterator[str]:
    """Yields what it did. A file whose encoding is in doubt is left alone."""
    writer = eraser.writer
    copied = {path for path, _ in copies(eraser.index)}
    for path, content, decoded in _documents(store):
        if decoded.is_doubtful:
            continue
        cleaned, kinds = _without_secrets(decoded.text, path)
        repaired = cleaned.encode() if kinds else content
        if kinds and (wording := _derived_anew(*(eraser.loader.parse(path, each) for each in (content, repaired)))):
            repaired = rewrite(repaired, wording)
        if path in copied:
            repaired = rewrite(repaired, {"id": derived_id(path)})
        if repaired == content:
            continue
        with writer.writing(OPERATOR, embed=False) as writing:
            if writing.overwrite([Overwrite(path, content, repaired)]):
                continue  # somebody is editing it; the next run mends it
            memory = writing.view.at_paths([path]).get(path)
        if kinds and memory:
            eraser.erase_versions(memory.id, OPERATOR, also=[eraser.loader.parse(path, content)])
        if kinds:
            yield f"{path}: replaced {', '.join(kinds)}"
        if path in copied:
            yield f"{path}: now has the id {derived_id(path)}"
    with writer.writing(OPERATOR, embed=False) as writing:
        unfinished = writing.remove_unfinished_writes()
    if unfinished:
        yield f"removed {unfinished} unfinished write(s), which had never been acknowledged"
