"""What files mean for a recall: their notes are preferred, or listed where the query asks only for their story."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from teamrecall.index.engine.catalog import Scope
from teamrecall.index.view import View
from teamrecall.language.paths import cited_paths, without_paths
from teamrecall.language.terms import terms
from teamrecall.recall.candidates import Boost
from teamrecall.recall.freshness import current
from teamrecall.recall.link_features import chance_by_files, judged_by_files
from teamrecall.recall.links import LinkStore
from teamrecall.recall.weights import Weights

_MOST_PROJECTS = 5  # whose links are read for a caller who names no project
_MOST_NAMESAKES = 3
_LOOKED_AT = 50
_ASKS_FOR_A_STORY = re.compile(r"(?i)\b(?:why|history|story|background|how come)\b|なぜ|なんで|どうして|経緯|理由|背景")
_ANY_STORY = frozenset(
    terms(
        """file files code module like way look looks written write made done come history story background reason
        behind explain tell know odd weird strange please
        ファイル コード こう このよう こんな 風 書く 実装 経緯 理由 背景 教える 知る なんで どうして 状態"""
    )
)


def linked_to(
    view: View, links: LinkStore, project: str | None, paths: Sequence[str], weights: Weights, now: datetime
) -> dict[str, float]:
    """The chances of the notes that history ties to these files, by id. Slight ones are left out."""
    projects = [project] if project else [name for name in links.files.projects() if view.caller.may_see(name, None)]
    chances: dict[str, float] = {}
    for its_links in (links.of(view, name) for name in projects[:_MOST_PROJECTS]):
        if near := list(filter(its_links.is_near, paths)):
            judged = judged_by_files(view, its_links, near, {}, now)
            chances |= {each.memory.id: chance_by_files(each, weights.history_paths, weights) for each in judged}
    return {memory_id: chance for memory_id, chance in chances.items() if chance >= weights.history_voices["file_line"]}


def path_boosts(view: View, paths: Sequence[str], linked: dict[str, float], weights: Weights) -> list[Boost]:
    """A note that names a file gets the whole preference, as does the likeliest by history; the others get half."""
    best = max(linked.values(), default=0)
    naming = view.about_paths(paths)
    likely = (*naming, *view.keys_of(memory_id for memory_id, chance in linked.items() if 2 * chance > best))
    half = weights.preferences["near_paths"] / 2
    return [Boost("near", half, Scope(keys=keys)) for keys in (likely, (*naming, *view.keys_of(linked))) if keys]


def files_asked_about(view: View, query: str, paths: Sequence[str], project: str | None) -> list[str]:
    """Empty unless the query asks for nothing but why they are as they are. A bare name may be of any folder."""
    if not _ASKS_FOR_A_STORY.search(query) or not _ANY_STORY.issuperset(terms(without_paths(query).replace("@", " "))):
        return []
    named = cited_paths(query.replace("@", " "))
    if not named or not project:
        return named or list(paths)
    known = [*paths, *(path for key in view.caller.aliases.keys("project", project) for path in view.cited_in(key))]
    return [*named, *[path for path in known if path.endswith(tuple(f"/{name}" for name in named))][:_MOST_NAMESAKES]]


def story_of(view: View, scope: Scope, paths: Sequence[str], linked: dict[str, float], now: datetime) -> list[str]:
    """Ids: what people wrote on the files, then the likeliest decision, their commits' lessons, and other decisions."""
    naming = current(view, view.page(replace(scope, keys=view.about_paths(paths)), _LOOKED_AT)[0], now)
    naming.sort(key=lambda memory: len(memory.ties.paths))
    saved = [memory.id for memory in naming if not memory.is_imported]
    lessons = [memory.id for memory in naming if memory.kind == "commit"]
    likeliest = sorted(linked, key=lambda memory_id: -linked[memory_id])
    return list(dict.fromkeys([*saved, *likeliest[:1], *lessons, *likeliest, *(memory.id for memory in naming)]))
