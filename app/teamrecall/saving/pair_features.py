"""The features of a new text and a neighbour. `scripts/benchmark fit-pairs` fits their weights."""

import statistics
from collections.abc import Sequence

from teamrecall.language.disagreement import differences, names_swapped, speaks_of_change
from teamrecall.language.scripts import is_japanese
from teamrecall.saving.neighbours import Neighbour, Probe

_LONGEST_LEAD = 0.15
_UNRELATED = 0.6  # a cosine, for where there are few others


def statements_of(neighbour: Neighbour) -> list[str]:
    return [said for passage in neighbour.passages for said in passage.statements]


def related_features(probe: Probe, neighbour: Neighbour, rivals: Sequence[Neighbour]) -> dict[str, float]:
    """For whether the text may replace or repeat it."""
    ours = is_japanese(probe.passages[0].text)
    theirs = is_japanese(" ".join([neighbour.metadata.title, *(each.text for each in neighbour.passages[:1])]))
    others = [rival for rival in rivals if rival is not neighbour]
    features = {
        "bias": 1.0,
        "cosine": neighbour.by_text.cosine,
        "shared_words": neighbour.by_text.shared_words,
        # One agent's notes on one project are all somewhat alike.
        "cosine_of_others": statistics.fmean([_UNRELATED, *(other.by_text.cosine for other in others)]),
        "both_japanese": ours and theirs,
        "other_language": ours != theirs,
        "speaks_of_change": any(map(speaks_of_change, probe.sentences)),
    }
    if probe.questions:
        features |= {
            "question_cosine": neighbour.by_question.cosine,
            "question_words": neighbour.by_question.shared_words,
            "question_lead": _lead(neighbour.by_question.closeness, [other.by_question.closeness for other in others]),
        }
    return features


def _lead(own: float, others: Sequence[float]) -> float:
    """Over the second best of the others, since two memories may well be on one matter."""
    if len(others) < 2:
        return _LONGEST_LEAD / 3
    return min(max(own - sorted(others)[-2], -_LONGEST_LEAD), _LONGEST_LEAD)


def append_features(probe: Probe, neighbour: Neighbour) -> dict[str, float]:
    """For whether the text continues it, and is not a look-alike about another subject."""
    theirs = statements_of(neighbour)
    is_swapped = names_swapped(probe.sentences, theirs)
    changed = {each.ours for each in differences(probe.sentences, theirs)}
    return {
        "bias": 1.0,
        "cosine": neighbour.overall,
        "names_swapped": is_swapped,
        "words_around_swapped_names": is_swapped * neighbour.by_text.shared_words,
        "changes_a_statement": bool(changed) and 2 * len(changed) >= len(probe.sentences),
    }
