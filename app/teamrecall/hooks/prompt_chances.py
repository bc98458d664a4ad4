"""Each note's chance of helping with a prompt: a fitted one, raised where the note is plainly the answer."""

from collections.abc import Sequence

from teamrecall.hooks.prompt_features import prompt_features
from teamrecall.hooks.prompt_search import Found
from teamrecall.hooks.voices import Bars, chance_of_any
from teamrecall.index.engine.search import CANDIDATES
from teamrecall.recall.confidence import assess, distinct_others, earned
from teamrecall.recall.score import rank
from teamrecall.recall.shortlist import Entry, newest_version
from teamrecall.recall.weights import Weights, probability, weighted_sum

Features = dict[Entry, dict[str, float]]

_CONTEXT_MAY_ADD = 0.1  # to a score
_JUDGED = 8  # of the project's candidates
_ABOUT_ONE_THING = 1500  # characters of a saved note
_MOST_HOLDING_EVERY_WORD = 2  # where more notes hold every word of a prompt, that tells none of them apart


def _judged(entries: Sequence[Entry]) -> list[Entry]:
    live = [entry for entry in entries if not entry.dropped]
    distinct = [entry for at, entry in enumerate(live) if not any(map(entry.adds_nothing_to, live[:at]))]
    return list(dict.fromkeys(newest_version(entry, live) for entry in distinct[:_JUDGED]))


def features_of(found: Found, entries: Sequence[Entry], weights: Weights) -> Features:
    return {
        entry: prompt_features(entry, distinct_others(entry, entries), found, weights) for entry in _judged(entries)
    }


def in_context(features: Features, found: Found, weights: Weights) -> Features:
    context = found.in_context()
    ranked = rank(context.matches, context.boosts, weights, CANDIDATES) if context else []
    if not (scores := {candidate.key: earned(candidate) for candidate in ranked}):
        return features
    lowest = min(scores.values())
    return {
        entry: its | {"score_in_context": scores.get(entry.candidate.key, lowest)} for entry, its in features.items()
    }


def _may_speak(features: Features, weights: Weights) -> bool:
    """Most prompts are far from an offer whatever the agent said, and are spared the second search."""
    hoped = (
        fitted_chance(entry, its | {"score_in_context": its["score_in_context"] + _CONTEXT_MAY_ADD}, weights)
        for entry, its in features.items()
    )
    return chance_of_any(hoped) >= Bars.of("prompt", weights.voices).offer


def fitted_chance(entry: Entry, features: dict[str, float], weights: Weights) -> float:
    table = weights.prompt if "cosine_over_background" in features else weights.prompt_by_words
    in_ticket = weights.preferences["callers_ticket"] * entry.candidate.is_in_callers_ticket
    dismissed = weights.sharpness * entry.candidate.signals.get("feedback", 0)
    return probability(weighted_sum(features, table) + in_ticket + dismissed)


def plain_answers(found: Found, entries: Sequence[Entry], weights: Weights) -> dict[Entry, float]:
    """With the confidence that a deliberate recall would have.

    The fitted chance knows work on documents. A direct question, or a short note saved on the very thing, is surer.
    """
    judged, thresholds = _judged(entries), weights.thresholds
    if found.heard.merely_assents or not judged:
        return {}
    answers = assess(entries, weights).answers
    is_rare = sum(entry.candidate.has_every_word for entry in judged) <= _MOST_HOLDING_EVERY_WORD
    plain = {}
    for entry in judged:
        candidate, confidence = entry.candidate, probability(answers[entry.memory.id])
        is_short = entry.memory.size <= _ABOUT_ONE_THING and not entry.memory.is_imported
        stands_alone = not candidate.matches.subquery.points_back
        is_sure = confidence >= thresholds["plain_answer"] and (
            is_short or (found.heard.is_a_question and stands_alone)
        )
        is_named = candidate.has_every_word and is_rare and stands_alone and (is_short or found.heard.is_a_question)
        is_cited = is_short and bool(candidate.identifiers & candidate.matches.subquery.tickets)
        if is_sure or ((is_named or is_cited) and confidence >= thresholds["weak_below"]):
            plain[entry] = confidence
        elif is_named and found.heard.is_a_question and len(candidate.matches.subquery.concepts) > 1:
            plain[entry] = thresholds["every_word"]  # though another note is closer in meaning
    return plain


def chances_of(found: Found, entries: Sequence[Entry], weights: Weights) -> dict[Entry, float]:
    """`entries` are the shortlist of `found.at_home`."""
    if found.at_home.listed is not None:
        return dict.fromkeys(_judged(entries), weights.thresholds["exact_match"])
    plain = plain_answers(found, entries, weights)
    features = features_of(found, entries, weights)
    if _may_speak(features, weights):
        features = in_context(features, found, weights)
    return {entry: max(fitted_chance(entry, its, weights), plain.get(entry, 0)) for entry, its in features.items()}


def answer_elsewhere(entries: Sequence[Entry], weights: Weights) -> dict[Entry, float]:
    """The best of all projects' `entries`, if it is another project's and plainly the answer."""
    best = next(iter(_judged(entries)), None)
    if not best or best.candidate.is_at_home or best.candidate.matches.subquery.points_back:
        return {}
    confidence = probability(assess(entries, weights).answers[best.memory.id])
    return {best: confidence} if confidence >= weights.thresholds["plain_answer_elsewhere"] else {}


def plain_lesson(entries: Sequence[Entry], weights: Weights) -> dict[Entry, float]:
    """The best of the commits' `entries`, if it is plainly the answer."""
    best = next(iter(_judged(entries)), None)
    confidence = probability(assess(entries, weights).answers[best.memory.id]) if best else 0
    return {best: confidence} if best and confidence >= weights.thresholds["plain_answer"] else {}
