"""`scripts/benchmark fit`: cross-validates, fits on everything, and writes the table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from benchmarks.conversations import conversation_figures
from benchmarks.fitting.examples import FOLDS, Example, examples_of
from benchmarks.fitting.fit import fit
from benchmarks.fitting.prompts import Replay, fit_prompts, replayed, replays_of, what_features_earn
from benchmarks.fitting.sets import LabelledSet, cached_models
from benchmarks.quality import Outcome, figures, is_prompt, outcome_of
from teamrecall.config import Settings
from teamrecall.memory.caller import anonymous
from teamrecall.recall.reply import Replier
from teamrecall.recall.weights import FILE, Weights, shipped

_NOT_FITTED_HERE = (
    *("preferences", "thresholds", "history_voices"),  # set by hand
    *("related", "related_by_question", "related_statement", "append"),
    *("history_prompt", "history_file", "history_paths"),
)
_DIGITS = 4


def ask(example: Example, weights: Weights, depth: str | None = None) -> Outcome:
    """Through the server's own stages."""
    services = example.set.services
    request = example.request.model_copy(update={"depth": depth} if depth else {})
    with services.index.view(anonymous()) as view:
        ranked = example.set.pipeline(weights, by_words=example.by_words).rank(view, request, example.retrieved)
        replier = Replier(view, request, weights, services.clock, services.settings.stale_days)
        reply = replier.reply(example.retrieved, ranked, "ready", services.models.reranker if depth == "deep" else None)
    return outcome_of(example.query | {"wanted": sorted(example.wanted)}, reply.model_dump())


def show(title: str, outcomes: dict[Example, Outcome]) -> None:
    print(f"\n{title}")
    groups: dict[tuple[str, str], list[Outcome]] = {}
    for example, outcome in outcomes.items():
        groups.setdefault((example.set.name, example.condition), []).append(outcome)
    for (name, condition), group in groups.items():
        found = (f"{figure}={value:.{2 if value <= 1 else 0}f}" for figure, (value, _) in figures(group).items())
        print(f"  {name}, {condition}:", *found, flush=True)


def show_replays(replays: Sequence[Replay], folds: Sequence[Weights]) -> None:
    print("\nPrompts through the hook, with the thresholds of the voices cross-validated too")
    for name, by_words in dict.fromkeys((each.set.name, each.by_words) for each in replays):
        group = [each for each in replays if (each.set.name, each.by_words) == (name, by_words)]
        found = conversation_figures(replayed(each, folds[each.fold]) for each in group)
        texts = (f"{figure}={value:.{3 if value <= 1 else 1}f}" for figure, value in sorted(found.items()))
        print(f"  {name}{', by words' * by_words}:", *texts, flush=True)


def all_examples(sets: Sequence[LabelledSet]) -> list[Example]:
    """Two teams' notes share topics, so only the sets without `near` lend their questions to the others."""
    lenders = [each for each in sets if not any("near" in query for query in each.queries)]
    return [
        example
        for labelled in sets
        for example in examples_of(
            labelled, [query for each in lenders if each is not labelled for query in each.queries]
        )
    ]


def run(folders: Sequence[Path], keep_in: Path, write: bool) -> None:
    models = cached_models(keep_in)
    sets = [LabelledSet(folder, keep_in, models) for folder in folders]
    examples = all_examples(sets)
    replays = [replay for labelled in sets for replay in replays_of(labelled)]

    def fitted(without_fold: int | None) -> Weights:
        weights = fit([each for each in examples if each.fold != without_fold], shipped())
        kept = [each for each in replays if each.fold != without_fold]
        return fit_prompts(kept, weights) if any(each.is_real for each in kept) else weights

    folds = [fitted(fold) for fold in range(FOLDS)]
    questions = [each for each in examples if not is_prompt(each.query)]
    show("Cross-validated, with whole projects held out", {each: ask(each, folds[each.fold]) for each in questions})
    show_replays(replays, folds)
    final = fitted(None)
    if any(each.is_real for each in replays):
        print("\nWhat each of the prompt's features earns on held-out projects, in log loss")
        print(*(f"  {name}: {gain:+.1f}" for name, gain in what_features_earn(replays, final).items()), sep="\n")
    if write:
        write_table(final, sets)
        print(f"\nWrote {FILE}.")


def write_table(weights: Weights, sets: Sequence[LabelledSet]) -> None:
    settings = Settings()
    on = [f"{each.name}: {len(each.keys)} memories, {len(each.queries)} queries, digest {each.digest}" for each in sets]
    record = {"embedder": settings.embedder, "reranker": settings.reranker, "on": tomlkit.item(on).multiline(True)}
    tables = {name: table for name, table in asdict(weights).items() if name not in _NOT_FITTED_HERE}
    store_tables("fitted", record, tables)


def store_tables(record_name: str, record: Mapping[str, object], tables: Mapping[str, Mapping[str, Any]]) -> None:
    document = tomlkit.parse(FILE.read_text(encoding="utf-8"))
    document[record_name] = record
    for name, table in tables.items():
        document[name] = {key: kept for key, value in table.items() if (kept := np.round(value, _DIGITS).tolist())}
    FILE.write_text(tomlkit.dumps(document), encoding="utf-8")
