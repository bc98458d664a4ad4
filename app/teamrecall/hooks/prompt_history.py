"""What a repository's history adds to a prompt: the notes that commits on such a subject cited."""

import statistics
from collections.abc import Sequence

from teamrecall.hooks.prompt_features import need_of
from teamrecall.hooks.prompt_search import Found
from teamrecall.index.engine.search import CANDIDATES
from teamrecall.index.view import View
from teamrecall.recall.freshness import current
from teamrecall.recall.link_features import Judged, judged_by_prompt
from teamrecall.recall.links import Links
from teamrecall.recall.pipeline import Pipeline
from teamrecall.recall.score import rank
from teamrecall.recall.weights import Weights

_JUDGED = 20  # of the notes that the search found
_LEADS = 20


def judged_by_history(found: Found, pipeline: Pipeline, view: View, links: Links) -> list[Judged]:
    if not (links and found.at_home.matches) or found.at_home.listed is not None or found.heard.merely_assents:
        return []
    weights, now = pipeline.weights, pipeline.clock.now()
    candidates = rank(found.at_home.matches, found.at_home.boosts, weights, CANDIDATES)
    usual = statistics.median(candidate.score for candidate in candidates)
    leads = {candidate.key: max(0, candidate.score - usual) for candidate in candidates[:_JUDGED]}
    memories = view.with_keys(leads)
    live = {memory.id for memory in current(view, list(memories.values()), now) if not memory.lineage.status}
    alike = [(memory, leads[key]) for key, memory in memories.items() if memory.id in live]
    return judged_by_prompt(view, links, found.heard.subject, alike, need_of(found, weights), now)


def with_history(
    by_text: dict[str, float], by_history: dict[str, float], judged: Sequence[Judged], found: Found, weights: Weights
) -> list[str]:
    """The ids to offer, the likeliest first. `by_text` holds the chances of those to offer without history.

    The files that the agent will open tell more of a note that history knows, so a long shot waits for them.
    """
    bars = weights.history_voices
    waiting = {each.memory.id for each in judged if each.is_known_to_history and not found.heard.is_a_question}
    chances = {name: max(by_history.get(name, 0), by_text.get(name, 0)) for name in [*by_text, *by_history]}
    kept = [name for name in by_text if name not in waiting or chances[name] >= bars["prompt_kept"]]
    added = [name for name, chance in by_history.items() if chance >= bars["prompt_added"]]
    return sorted({*kept, *added}, key=lambda name: (-chances[name], name))


def leads_among(by_history: dict[str, float]) -> dict[str, float]:
    likeliest = sorted(by_history, key=lambda name: -by_history[name])[:_LEADS]
    return {name: round(by_history[name], 4) for name in likeliest}
