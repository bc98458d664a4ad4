"""How many drafts get shared, and how often those are reused beside other memories."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection

from teamrecall.index.engine.catalog import Scope
from teamrecall.index.view import View
from teamrecall.memory.model import AUTOMATIC, SHARED_BY_HAND
from teamrecall.metrics.figures import Learning, Visible, rate
from teamrecall.state import drafts


def learning(
    connection: Connection,
    view: View,
    scope: Scope,
    visible: Visible,
    since: float,
    before: float,
    reused_keys: Callable[[], set[int]],
) -> Learning | None:
    """Everybody's drafts count, as bare numbers."""
    outcomes: Counter[str] = Counter()
    for project, outcome, count in drafts.counts(connection, since, before):
        outcomes[outcome] += count if outcome != "known" and visible(project, "") else 0
    scope = replace(scope, private=False)

    def among(keys: set[int]) -> int:
        return view.count(replace(scope, keys=tuple(keys))) if keys else 0

    learned = set(view.keys_labelled("learned", SHARED_BY_HAND, AUTOMATIC))
    if not (outcomes.total() or among(learned)):
        return None
    imported = set(view.keys_labelled("imported", "")) - learned
    reused = reused_keys()
    others = view.count(scope) - among(learned | imported)
    return Learning(
        shared=rate(outcomes["shared"], outcomes["shared"] + outcomes["discarded"] + outcomes["expired"]),
        automatic=outcomes["automatic"],
        waiting=outcomes["waiting"],
        reused={
            "learned": rate(among(learned & reused), among(learned)),
            "saved": rate(among(reused - learned - imported), others),
            "imported": rate(among(imported & reused), among(imported)),
        },
    )
