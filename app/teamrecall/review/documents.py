"""Imported documents that were corrected here but not at their source, or changed there after being superseded."""

from collections.abc import Iterator

from teamrecall.index.view import View
from teamrecall.memory.model import Metadata
from teamrecall.recall.corrections import Correction, corrections_of
from teamrecall.recall.freshness import current
from teamrecall.runtime.clock import Clock


def _imports_among(view: View, kind: str) -> list[tuple[str, Metadata]]:
    """The id of each memory that has this tie to an import, with that import."""
    links = view.links(kind)
    older = view.with_ids(older_id for _, older_id in links)
    return [(newer_id, older[each]) for newer_id, each in links if each in older and older[each].is_imported]


def corrected_documents(view: View, clock: Clock) -> Iterator[tuple[Metadata, list[Correction]]]:
    """With the corrections that their source does not have yet."""
    documents = {older.id: older for _, older in _imports_among(view, "corrects")}
    for document in current(view, list(documents.values()), clock.now()):
        if standing := corrections_of(view, document, clock).standing:
            yield document, standing


def revised_imports(view: View) -> list[tuple[Metadata, Metadata]]:
    """Each successor with an import that has changed since it was superseded, and so may be right again."""
    pairs = _imports_among(view, "supersedes")
    successors = view.with_ids(newer_id for newer_id, _ in pairs)
    return [
        (successors[each], older)
        for each, older in pairs
        if each in successors and _has_changed(older, successors[each])
    ]


def _has_changed(older: Metadata, successor: Metadata) -> bool:
    verdicts = [each for each in successor.ties.settlements if each.retires and each.other_id == older.id]
    if judged := [each.other_text for each in verdicts if each.other_text]:
        return older.text_version not in judged
    return older.updated > max([successor.updated, *(each.at for each in verdicts if each.at)])
