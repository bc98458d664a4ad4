"""`scripts/benchmark fit-pairs`: fits what a save is told of and joined to, on labelled pairs of notes.

Each old note is planted among eight short unrelated notes, and again among hundreds of real ones.
"""

import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.corpus import Row, rows
from benchmarks.fitting.command import store_tables
from benchmarks.fitting.examples import FOLDS
from benchmarks.fitting.regression import fit_logistic
from benchmarks.fitting.sets import LabelledSet, cached_models
from benchmarks.quality import read_set
from teamrecall.index.engine.catalog import Scope
from teamrecall.language.glossary import glossary_of
from teamrecall.language.markdown.about import headline
from teamrecall.memory.caller import Caller
from teamrecall.memory.model import digest
from teamrecall.recall.weights import Weights, probability, shipped, weighted_sum
from teamrecall.saving.neighbours import Neighbour, Probe, neighbours
from teamrecall.saving.pair_features import append_features, related_features
from teamrecall.saving.relating import why_append

_JOINS = ("repeat", "extends", "replaces")
_SHORT_NOTES, _REAL_NOTES = 8, 300
_MOST_SHOWN = 5
_RIDGE = 0.002
_SIGNS = {
    **dict.fromkeys(("cosine", "shared_words", "lead", "question_cosine", "question_words", "question_lead"), 1),
    **dict.fromkeys(("crowding", "names_swapped"), -1),
}
_APPEND_SIGNS = {"cosine": 1, "names_swapped": -1, "words_around_swapped_names": -1, "changes_a_statement": 1}


@dataclass(frozen=True)
class Meeting:
    """A new note, and the neighbours that it finds in one store."""

    pair: Row
    fold: int
    size: int
    probe: Probe
    found: list[Neighbour]

    def is_old(self, neighbour: Neighbour) -> bool:
        return neighbour.metadata.id == f"{self.pair['id']}-old"

    def rows(self) -> Iterator[tuple[dict[str, float], bool]]:
        for neighbour in self.found:
            yield related_features(self.probe, neighbour, self.found, self.size), self.is_old(neighbour)

    def shown(self, weights: Weights) -> list[bool]:
        """For each note that it is told of, whether that is the old one."""
        tables = [weights.related, weights.related_by_question] if self.probe.questions else [weights.related]
        chances = [
            (max(probability(weighted_sum(row, each)) for each in tables), is_old) for row, is_old in self.rows()
        ]
        likeliest = sorted(chances, reverse=True)[:_MOST_SHOWN]
        return [is_old for chance, is_old in likeliest if chance >= weights.thresholds["related_from"]]

    def joined(self, weights: Weights) -> list[Neighbour]:
        return [each for each in self.found if why_append(self.probe, each, self.size, weights)][:1]


def meetings_of(pairs: Sequence[Row], notes: Path, keep_in: Path) -> list[Meeting]:
    chance, real = random.Random(0), read_set(notes)[0]
    paragraphs = {text for note in real for text in note["body"].split("\n\n")}
    short = sorted(text for text in paragraphs if 60 < len(text) < 300 and text[0].isalpha() and "\n" not in text)
    fillers = [{"id": f"short-{n}", "body": text} for n, text in enumerate(chance.sample(short, min(len(short), 400)))]
    planted = [*fillers, *({"id": f"{pair['id']}-old", "body": pair["old"]} for pair in pairs)]
    models = cached_models(keep_in)
    store = LabelledSet(notes, keep_in, models, planted)
    glossary, now = glossary_of(store.services.settings.memories_dir), store.services.clock.now()
    meetings = []
    for number, pair in enumerate(pairs):
        for questions in [[], [pair["query"]]] if "query" in pair else [[]]:
            probe = Probe.of(headline(pair["new"]), pair["new"], models.embedder, questions)
            with store.services.index.view(Caller()) as view:
                # A pair may be written from a real project, whose notes are rightly related. They stay out.
                nearest = neighbours(
                    view, probe, Scope(keys=tuple(store.keys[row["id"]] for row in real)), models, glossary, now
                )
                own = {store.project_of[each.metadata.id] for each in nearest[:1]}
                foreign = [row for row in real if store.project_of[row["id"]] not in own]
                for pool, count in ((fillers, _SHORT_NOTES), (foreign, _REAL_NOTES)):
                    others = chance.sample(pool, min(count, len(pool)))
                    keys = tuple(store.keys[name] for name in [f"{pair['id']}-old", *(row["id"] for row in others)])
                    found = neighbours(view, probe, Scope(keys=keys), models, glossary, now)
                    meetings.append(Meeting(pair, number % FOLDS, len(keys), probe, found))
    return meetings


def _fit_related(meetings: Sequence[Meeting]) -> dict[str, float]:
    """A look-alike or an addition is worth a glance but need not be shown, so it teaches nothing."""
    labelled = [
        (row, is_old and meeting.pair["label"] != "unrelated")
        for meeting in meetings
        for row, is_old in meeting.rows()
        if not (is_old and meeting.pair["label"] in ("sibling", "extends"))
    ]
    features, labels = zip(*labelled, strict=True)
    return fit_logistic(features, labels, [1.0] * len(labels), _RIDGE, _SIGNS)


def fit(meetings: Sequence[Meeting]) -> Weights:
    by_text = [meeting for meeting in meetings if not meeting.probe.questions]
    olds = [
        (append_features(meeting.probe, neighbour), meeting.pair["label"] in _JOINS)
        for meeting in by_text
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
    for size in sorted({meeting.size for meeting in meetings}):
        values: dict[str, list[float]] = {}
        for meeting in (each for each in meetings if each.size == size):
            label, weights = meeting.pair["label"], weights_for(meeting)
            shown, joined = meeting.shown(weights), meeting.joined(weights)
            found: dict[str, float] = {f"shown_{label}": any(shown), "other_notes_shown": shown.count(False)}
            if meeting.probe.questions:
                found = {f"{name}_by_question": value for name, value in found.items()}
            elif label in _JOINS:
                found["joined"] = any(map(meeting.is_old, joined))
            else:
                found["wrongly_joined"] = bool(joined)
            for name, value in found.items():
                values.setdefault(name, []).append(value)
        print(f"  among {size}:", *(f"{name}={statistics.fmean(each):.2f}" for name, each in sorted(values.items())))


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
