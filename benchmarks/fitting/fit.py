"""Fits the tables one after another, since each stage works on what the one before it chose."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.fitting.examples import AS_LABELLED, Example
from benchmarks.fitting.regression import Choice, fit_logistic, fit_softmax
from benchmarks.quality import is_prompt
from teamrecall.memory.caller import anonymous
from teamrecall.recall.confidence import READ_FOR_TOPIC, confidence_features, distinct_others, reranked_topic_features
from teamrecall.recall.features import ranking_features
from teamrecall.recall.passage_features import Passage
from teamrecall.recall.passages import SET_BY_HAND, read_passages
from teamrecall.recall.shortlist import Entry, reranked
from teamrecall.recall.weights import Table, Weights, weighted_sum

_RIDGE = {"ranking": 0.03, "reranking": 0.002, "topic": 0.0003, "confidence": 0.002, "passages": 0.06}
_TEAM_NOTES = 4.0  # times as much as another set, for confidence: a set with `near` is what recall is for
_OFF_TOPIC, _FROM_ANOTHER_SET = 10.0, 0.1
_RERANKED = 5  # entries of each query
_UP, _DOWN = 1, -1
_RANKING_SIGNS = dict.fromkeys(
    (
        "meaning_best",
        "meaning_mean",
        "words_chunk",
        "words_whole",
        "words_anywhere",
        "lent",
        "identifier",
    ),
    _UP,
)
_CONFIDENCE_SIGNS = {
    **dict.fromkeys(("cosine", "cosine_of_whole", "lead_over_second", "lead_over_tenth"), _UP),
    **dict.fromkeys(("words_in_chunk", "words_in_memory", "rare_words_matched", "name_matched"), _UP),
    **dict.fromkeys(("words_unknown", "words_unknown_in_large_store"), _DOWN),
    **dict.fromkeys(("name_unknown", "name_missing", "in_another_project", "cosine_of_background"), _DOWN),
    "points_at_conversation": _DOWN,
}
_PASSAGE_SIGNS = {
    **dict.fromkeys(("chunk_cosine", "chunk_logit", "words", "words_before"), _UP),
    **dict.fromkeys(("words_in_heading", "reason_asked_for", "figure_asked_for", "under_outcome"), _UP),
    **dict.fromkeys(("chunk_rank", "under_appendix"), _DOWN),
}


def fit(examples: Sequence[Example], start: Weights) -> Weights:
    """`start` gives the tables that are set by hand."""
    by_meaning = [example for example in examples if not example.by_words]
    by_words = [example for example in examples if example.by_words]
    weights = _fit_ranking([example for example in by_meaning if "small store" not in example.condition], start)
    shortlists = {example: shortlist_of(example, weights) for example in examples}
    labelled = [example for example in examples if example.condition == AS_LABELLED]
    topic = _fit_topic(by_meaning, shortlists)
    return replace(
        weights,
        topic=topic,
        topic_by_words=_fit_topic(by_words, shortlists),
        topic_reranked=_fit_reranked_topic(labelled, shortlists, topic, weights),
        reranking={**weights.reranking, "logit": _fit_reranker(labelled, shortlists, weights)},
        confidence=_fit_confidence(by_meaning, shortlists),
        confidence_by_words=_fit_confidence(by_words, shortlists),
        passages=_fit_passages(labelled, shortlists, deep=False),
        passages_deep=_fit_passages(labelled, shortlists, deep=True),
    )


def shortlist_of(example: Example, weights: Weights) -> list[Entry]:
    with example.set.services.index.view(anonymous()) as view:
        return example.set.pipeline(weights).shortlist(view, example.request, example.retrieved)


def _fit_ranking(examples: Sequence[Example], start: Weights) -> Weights:
    """The weights are scaled so that a score stays about the size of a cosine."""
    choices, names = [], []
    for example in examples:
        if len(example.retrieved.matches) == 1 and not example.retrieved.boosts[bool(example.request.near) :]:
            matches = example.retrieved.matches[0]
            is_right = np.isin(matches.evidence.keys, [example.set.keys.get(name, -1) for name in example.wanted])
            if is_right.any():
                features = ranking_features(matches)
                names = list(features)
                choices.append(Choice(np.column_stack(list(features.values())), is_right, example.weight))
    fitted = fit_softmax(choices, names, _RIDGE["ranking"], _RANKING_SIGNS)
    sharpness = fitted["meaning_best"] + fitted["meaning_mean"]
    ranking = {name: weight / sharpness for name, weight in fitted.items()}
    return replace(start, ranking=ranking, reranking={**start.reranking, "sharpness": sharpness})


def _fit_reranker(examples: Sequence[Example], shortlists: dict[Example, list[Entry]], weights: Weights) -> float:
    choices = []
    for example in examples:
        read = [entry for entry in shortlists[example] if not entry.dropped][:_RERANKED]
        if any(entry.memory.id in example.wanted for entry in read):
            scores = {entry.memory.id: entry.score for entry in read}
            entries = reranked(example.set.reranker, read, read, weights)
            features = np.array([[scores[entry.memory.id], entry.logit] for entry in entries])
            choices.append(
                Choice(features, np.array([entry.memory.id in example.wanted for entry in entries]), example.weight)
            )
    fitted = fit_softmax(choices, ["score", "logit"], _RIDGE["reranking"], {})
    return fitted["logit"] / fitted["score"]


def confidence_rows(
    examples: Sequence[Example], shortlists: dict[Example, list[Entry]]
) -> Iterator[tuple[Example, dict[str, float], bool]]:
    """A query that has an answer which was not found teaches nothing: its labels may miss one that was."""
    for example in examples:
        live = [entry for entry in shortlists[example] if not entry.dropped]
        is_found = any(entry.memory.id in example.wanted for entry in live[:3])
        if live and (is_found or not example.wanted):
            yield example, confidence_features(live[0].candidate, distinct_others(live[0], live)), is_found


def _fit_confidence(examples: Sequence[Example], shortlists: dict[Example, list[Entry]]) -> dict[str, float]:
    """On what is asked for on purpose. An agent may pass a task on as its query, but not a whole conversation."""
    examples = [each for each in examples if not each.set.talks and (each.wanted or not is_prompt(each.query))]
    asked, rows, labels = zip(*confidence_rows(examples, shortlists), strict=True)
    counts = [example.weight * (_TEAM_NOTES if "near" in example.query else 1) for example in asked]
    return fit_logistic(rows, labels, counts, _RIDGE["confidence"], _CONFIDENCE_SIGNS)


def _topic_rows(
    examples: Sequence[Example], shortlists: dict[Example, list[Entry]]
) -> list[tuple[Example, dict[str, float], bool]]:
    questions = [example for example in examples if not is_prompt(example.query)]
    return list(confidence_rows([each for each in questions if each.wanted or each.is_off_topic], shortlists))


def _topic_weight(example: Example) -> float:
    """The sets' own off-topic questions are few, and harder than those from another set."""
    if example.wanted:
        return example.weight
    return example.weight * (_FROM_ANOTHER_SET if "another set" in example.condition else _OFF_TOPIC)


def _fit_topic(examples: Sequence[Example], shortlists: dict[Example, list[Entry]]) -> dict[str, float]:
    asked, rows, labels = zip(*_topic_rows(examples, shortlists), strict=True)
    return fit_logistic(rows, labels, list(map(_topic_weight, asked)), _RIDGE["topic"], _CONFIDENCE_SIGNS)


def _fit_reranked_topic(
    examples: Sequence[Example], shortlists: dict[Example, list[Entry]], topic: Table, weights: Weights
) -> dict[str, float]:
    rows = []
    asked, unread, labels = zip(*_topic_rows(examples, shortlists), strict=True)
    for example, features in zip(asked, unread, strict=True):
        read = [entry for entry in shortlists[example] if not entry.dropped][:READ_FOR_TOPIC]
        logits = [entry.logit or 0 for entry in reranked(example.set.reranker, read, read, weights)]
        rows.append(reranked_topic_features(weighted_sum(features, topic), logits))
    return fit_logistic(rows, labels, list(map(_topic_weight, asked)), _RIDGE["reranking"], {})


def holds_answer(passage: Passage, answers: Sequence[str]) -> bool:
    block = passage.block
    quoted = "\n".join([*block.headings[-2:], *block.lead_in, block.table_header, block.text])
    return any(answer in quoted for answer in answers)


def _fit_passages(examples: Sequence[Example], shortlists: dict[Example, list[Entry]], deep: bool) -> dict[str, float]:
    choices, names = [], []
    for example in examples:
        wanted = [entry for entry in shortlists[example] if entry.memory.id in example.wanted]
        for entry in wanted if example.query.get("answers") else ():
            with example.set.services.index.view(anonymous()) as view:
                passages = read_passages(view, entry, True, example.set.reranker if deep else None)
            is_right = np.array([holds_answer(passage, example.query["answers"]) for passage in passages])
            if is_right.any() and not is_right.all():
                names = [name for name in passages[0].features if name not in SET_BY_HAND]
                features = np.array([[passage.features[name] for name in names] for passage in passages], float)
                choices.append(Choice(features, is_right, example.weight / len(wanted)))
    if not choices:
        raise SystemExit("no query has `answers`, so the passages cannot be fitted; add a set that has some")
    return fit_softmax(choices, names, _RIDGE["passages"], _PASSAGE_SIGNS)
