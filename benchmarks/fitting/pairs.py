"""`scripts/benchmark fit-pairs`: fits which notes a save is shown or appended to, on labelled pairs of notes.

Each old note is planted among a few short unrelated notes, and again among hundreds of real ones.
It is also saved among the other pairs' old notes, and each save of `saves.jsonl` among the others of
its project. There nothing should be shown.
"""

import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path

from benchmarks.corpus import Row, rows
from benchmarks.fitting.command import store_tables
from benchmarks.fitting.examples import FOLDS
from benchmarks.fitting.regression import fit_logistic
from benchmarks.fitting.sets import LabelledSet, cached_models
from benchmarks.fitting.statements import SAVES
from benchmarks.quality import read_set
from teamrecall.index.engine.catalog import Scope
from teamrecall.language.glossary import glossary_of
from teamrecall.language.markdown.about import headline
from teamrecall.memory.caller import anonymous
from teamrecall.memory.model import digest
from teamrecall.recall.weights import Weights, shipped
from teamrecall.saving.neighbours import Neighbour, Probe, neighbours
from teamrecall.saving.pair_features import append_features, related_features
from teamrecall.saving.relating import margins, why_append
from teamrecall.saving.replying import MOST_RELATED
from teamrecall.saving.stakes import is_document

_JOINS = ("repeat", "extends", "replaces")
_SHORT_NOTES, _REAL_NOTES, _MOST_STRANGERS = 8, 300, 20
_TIMES_AMONG_STRANGERS = 2
_AMONG_FEW, _AMONG_MANY = "among 9 notes", "among 301 notes"
_WEIGHT_OF_A_REPEAT = 0.3  # it is found anyway, and would drown what tells a replacement
_RIDGE = 0.002
_SIGNS = {
    **dict.fromkeys(
        ("cosine", "shared_words", "speaks_of_change", "question_cosine", "question_words", "question_lead"), 1
    ),
    **dict.fromkeys(("cosine_of_others", "names_swapped"), -1),
}
_APPEND_SIGNS = {"cosine": 1, "names_swapped": -1, "words_around_swapped_names": -1, "changes_a_statement": 1}


@dataclass(frozen=True)
class Meeting:
    """A new note, and the neighbours that it finds in one store."""

    pair: Row
    fold: int
    setting: str
    size: int
    probe: Probe
    found: list[Neighbour]

    def is_old(self, neighbour: Neighbour) -> bool:
        return neighbour.metadata.id == f"{self.pair['id']}-old"

    def rows(self) -> Iterator[tuple[dict[str, float], bool]]:
        """Of the short notes. Documents have a table of their own."""
        for neighbour in filterfalse(is_document, self.found):
            yield related_features(self.probe, neighbour, self.found), self.is_old(neighbour)

    def shown(self, weights: Weights) -> list[bool]:
        """For each note that it is told of, whether that is the old one."""
        likeliest = sorted(((max(margins(row, weights)), is_old) for row, is_old in self.rows()), reverse=True)
        return [is_old for margin, is_old in likeliest[:MOST_RELATED] if margin >= 0]

    def joined(self, weights: Weights) -> list[Neighbour]:
        return [each for each in self.found if why_append(self.probe, each, self.size, weights)][:1]


def meetings_of(pairs: Sequence[Row], notes: Path, keep_in: Path) -> list[Meeting]:
    chance, real = random.Random(0), read_set(notes)[0]
    paragraphs = {text for note in real for text in note["body"].split("\n\n")}
    short = sorted(text for text in paragraphs if 60 < len(text) < 300 and text[0].isalpha() and "\n" not in text)
    fillers = [{"id": f"short-{n}", "body": text} for n, text in enumerate(chance.sample(short, min(len(short), 400)))]
    olds = [{"id": f"{pair['id']}-old", "body": pair["old"]} for pair in pairs]
    saves: list[Row] = [{"id": f"save-{n}", "label": "unrelated"} | row for n, row in enumerate(rows(SAVES))]
    models = cached_models(keep_in)
    store = LabelledSet(notes, keep_in, models, [*fillers, *olds, *saves])
    glossary, now = glossary_of(store.services.settings.memories_dir), store.services.clock.now()

    def nearest(probe: Probe, among: Sequence[Row]) -> list[Neighbour]:
        with store.services.index.view(anonymous()) as view:
            keys = tuple(store.keys[row["id"]] for row in among)
            return neighbours(view, probe, Scope(keys=keys), models, glossary, now)

    meetings = []
    for number, (pair, old) in enumerate(zip(pairs, olds, strict=True)):
        for questions in [[], [pair["query"]]] if "query" in pair else [[]]:
            probe = Probe.of(headline(pair["new"]), pair["new"], models.embedder, questions)
            # A pair may be written from a real project, whose notes are rightly related. They stay out.
            own = {store.project_of[each.metadata.id] for each in nearest(probe, real)[:1]}
            foreign = [row for row in real if store.project_of[row["id"]] not in own]
            settings = {
                _AMONG_FEW: [old, *chance.sample(fillers, _SHORT_NOTES)],
                _AMONG_MANY: [old, *chance.sample(foreign, min(_REAL_NOTES, len(foreign)))],
            }
            for setting, among in settings.items():
                meetings.append(Meeting(pair, number % FOLDS, setting, len(among), probe, nearest(probe, among)))
            probe = Probe.of(headline(pair["old"]), pair["old"], models.embedder, questions)
            for _ in range(_TIMES_AMONG_STRANGERS):
                among = chance.sample([row for row in olds if row is not old], chance.randint(1, _MOST_STRANGERS))
                found = nearest(probe, among)
                meetings.append(Meeting(pair, number % FOLDS, "among strangers", len(among), probe, found))
    for number, save in enumerate(saves):
        others = [row for row in saves if row["project"] == save["project"] and row is not save]
        for questions in [[], save["questions"]] if save["questions"] else [[]]:
            probe = Probe.of(save["title"], save["body"], models.embedder, questions)
            found = nearest(probe, others)
            meetings.append(Meeting(save, number % FOLDS, "among a project's saves", len(others), probe, found))
    return meetings


def _fit_related(meetings: Sequence[Meeting]) -> dict[str, float]:
    """A look-alike or an addition is worth a glance but need not be shown, so it teaches nothing."""
    labelled = [
        (row, is_old and label != "unrelated", _WEIGHT_OF_A_REPEAT if is_old and label == "repeat" else 1.0)
        for meeting, label in ((each, each.pair["label"]) for each in meetings)
        for row, is_old in meeting.rows()
        if not (is_old and label in ("sibling", "extends"))
    ]
    features, labels, row_weights = zip(*labelled, strict=True)
    return fit_logistic(features, labels, row_weights, _RIDGE, _SIGNS)


def fit(meetings: Sequence[Meeting]) -> Weights:
    by_text = [meeting for meeting in meetings if not meeting.probe.questions]
    olds = [
        (append_features(meeting.probe, neighbour), meeting.pair["label"] in _JOINS)
        for meeting in by_text
        if meeting.setting in (_AMONG_FEW, _AMONG_MANY)
        for neighbour in filter(meeting.is_old, meeting.found)
    ]
    features, labels = zip(*olds, strict=True)
    return replace(
        shipped(),
        related=_fit_related(by_text),
        related_by_question=_fit_related([meeting for meeting in meetings if meeting.probe.questions]),
        append=fit_logistic(features, labels, [1.0] * len(labels), _RIDGE, _APPEND_SIGNS),
    )


def show(meetings: Sequence[Meeting], weights_for: Callable[[Meeting], Weights]) -> None:
    for setting in dict.fromkeys(meeting.setting for meeting in meetings):
        values: dict[str, list[float]] = {}
        for meeting in (each for each in meetings if each.setting == setting):
            label, weights = meeting.pair["label"], weights_for(meeting)
            shown, joined = meeting.shown(weights), meeting.joined(weights)
            found: dict[str, float] = {f"shown_{label}": any(shown), "other_short_notes_shown": shown.count(False)}
            if meeting.probe.questions:
                found = {f"{name}_by_question": value for name, value in found.items()}
            elif label in _JOINS:
                found["joined"] = any(map(meeting.is_old, joined))
            else:
                found["wrongly_joined"] = bool(joined)
            for name, value in found.items():
                values.setdefault(name, []).append(value)
        print(f"  {setting}:", *(f"{name}={statistics.fmean(each):.2f}" for name, each in sorted(values.items())))


def run(pairs_file: Path, notes: Path, keep_in: Path, write: bool) -> None:
    pairs = rows(pairs_file)
    meetings = meetings_of(pairs, notes, keep_in)
    folds = [fit([meeting for meeting in meetings if meeting.fold != fold]) for fold in range(FOLDS)]
    print("Cross-validated")
    show(meetings, lambda meeting: folds[meeting.fold])
    if write:
        weights = fit(meetings)
        record = {"on": f"{len(pairs)} pairs, digest {digest(pairs_file.read_bytes())[:12]}, planted in {notes.name}"}
        tables = {name: getattr(weights, name) for name in ("related", "related_by_question", "append")}
        store_tables("fitted_on_pairs", record, tables)
