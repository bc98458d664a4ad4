"""`scripts/benchmark fit-statements`: fits which statement of a project's documents a save may make untrue.

`saves.jsonl` holds model-written, model-labelled saves about four projects of the conversations' set. Each names the
statements that it changes by their file and their mark, so that none of those projects' text is kept here.
"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.corpus import Row, rows
from benchmarks.fitting.command import store_tables
from benchmarks.fitting.regression import fit_logistic
from benchmarks.fitting.sets import LabelledSet, cached_models
from teamrecall.language.glossary import glossary_of
from teamrecall.language.markdown.statements import mark_of
from teamrecall.memory.caller import anonymous
from teamrecall.memory.model import derived_id, digest
from teamrecall.memory.place import AXES, Place
from teamrecall.recall.weights import Weights, shipped
from teamrecall.saving.neighbours import Probe
from teamrecall.saving.relating import Relater
from teamrecall.saving.replying import MOST_RELATED
from teamrecall.saving.stakes import Stakes

SAVES = Path(__file__).with_name("saves.jsonl")
_RIDGE = 0.0005


@dataclass(frozen=True)
class _Save:
    row: Row
    probe: Probe

    @property
    def place(self) -> Place:
        return Place.of(dict.fromkeys(AXES) | {"project": self.row["project"]}, False)

    @property
    def changes(self) -> dict[str, list[str]]:
        """Marks, by the document's id."""
        return {derived_id(f"{self.row['project']}/{path}"): marks for path, marks in self.row["changes"].items()}


def _fit(saves: Sequence[_Save], relater: Relater) -> Weights:
    features, labels = [], []
    for save in saves:
        stakes = Stakes(save.probe, relater.nearest(save.probe, save.place), relater.embedder, relater.models)
        for stake in stakes.of_documents():
            features.append(stake.features)
            labels.append(stake.statement.mark in save.changes.get(stake.neighbour.metadata.id, ()))
    return replace(shipped(), related_statement=fit_logistic(features, labels, [1.0] * len(labels), _RIDGE, {}))


def _figures(save: _Save, relater: Relater) -> dict[str, float]:
    listed = relater.related(save.probe, save.place)[:MOST_RELATED]
    if not save.changes:
        return {"listed_for_a_new_fact": len(listed), "one_line_for_a_new_fact": not listed}
    changed = [each for each in listed if each.metadata.id in save.changes]
    is_shown = any(mark_of(text) in save.changes[each.metadata.id] for each in changed for text in each.statements)
    return {"document_shown": bool(changed), "statement_shown": is_shown, "listed_for_a_change": len(listed)}


def run(folder: Path, keep_in: Path, write: bool) -> None:
    models = cached_models(keep_in)
    services = LabelledSet(folder, keep_in, models).services
    saves = [_Save(row, Probe.of(row["title"], row["body"], models.embedder, row["questions"])) for row in rows(SAVES)]
    with services.index.view(anonymous()) as view:
        glossary = glossary_of(services.settings.memories_dir)
        relater = Relater(view, models, glossary, shipped(), models.embedder, services.clock)
        values: dict[str, list[float]] = {}
        for project in dict.fromkeys(save.row["project"] for save in saves):
            weights = _fit([save for save in saves if save.row["project"] != project], relater)
            for save in (each for each in saves if each.row["project"] == project):
                for name, value in _figures(save, replace(relater, weights=weights)).items():
                    values.setdefault(name, []).append(value)
        print("With whole projects held out:", *(f"{name}={statistics.fmean(its):.2f}" for name, its in values.items()))
        if write:
            record = {"on": f"{len(saves)} saves, digest {digest(SAVES.read_bytes())[:12]}, among {folder.name}"}
            store_tables("fitted_on_saves", record, {"related_statement": _fit(saves, relater).related_statement})
