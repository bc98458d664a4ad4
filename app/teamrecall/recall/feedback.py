"""What `irrelevant` does to later recalls."""

from collections.abc import Iterable

from teamrecall.language.scripts import fold
from teamrecall.memory.caller import Caller
from teamrecall.metrics.flags import Dismissal
from teamrecall.metrics.recording import topic_digests
from teamrecall.recall.weights import Table

_LIKE_QUERIES = 0.6  # Dice's coefficient of their terms


def penalties(dismissals: Iterable[Dismissal], query: str, caller: Caller, preferences: Table) -> dict[str, float]:
    """By memory id. Each person counts once, and only their own word counts much, so nobody can bury a note."""
    people: dict[str, set[str]] = {}
    asked = None
    for dismissal in dismissals:
        asked = asked or set(topic_digests(query))
        if 2 * len(asked & dismissal.topic) >= _LIKE_QUERIES * (len(asked) + len(dismissal.topic)) > 0:
            people.setdefault(dismissal.memory_id, set()).add(dismissal.caller)
    own = fold(caller.name or "")
    return {
        memory_id: preferences["feedback_own"]
        if own in names
        else max(len(names) * preferences["feedback_other"], preferences["feedback_floor"])
        for memory_id, names in people.items()
    }
