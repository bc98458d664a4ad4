"""Cuts a memory down to its own sentences that answer the query."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from teamrecall.index.chunks import Chunk
from teamrecall.language.disagreement import differences
from teamrecall.language.glossary import Concept
from teamrecall.language.sentences import sentences
from teamrecall.language.terms import terms

_SHORT_CODE = 240


class Point(NamedTuple):
    text: str
    is_code: bool
    section: int
    day: date | None
    heading: str
    order: tuple[int, int]  # the passage, and the piece within it
    worth: float


@lru_cache(16_384)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _found_in(held: frozenset[str], concepts: Sequence[Concept]) -> list[Concept]:
    return [concept for concept in concepts if concept.term in held or any(map(held.issuperset, concept.synonyms))]


def weigh(passages: Sequence[Chunk], concepts: Sequence[Concept], idfs: dict[str, float]) -> list[Point]:
    """Every sentence and code block of the passages, the one with the most of the query's rare words first."""
    points: dict[str, Point] = {}
    for number, passage in enumerate(passages):
        present = _found_in(frozenset(passage.terms.split()), concepts)
        quotable = [each.block for each in passage.blocks if each.block.kind not in ("heading", "diagram")]
        texts = [
            (block, text) for block in quotable for text in (sentences(block.text) if block.is_prose else [block.text])
        ]
        for position, (block, text) in enumerate(texts):
            heading = block.headings[-1] if block.headings else ""
            worth = sum(idfs[concept.term] for concept in present and _found_in(_terms(text), present))
            is_code = block.kind == "code"
            # Long code holds many words by its size alone, and a question is seldom the answer.
            worth *= 0.5 if (is_code and len(text) > _SHORT_CODE) or text.endswith(("?", "？")) else 1
            worth *= 0.8 if number else 1
            point = Point(text, is_code, passage.section, passage.day, heading, (number, position), worth)
            if text not in points or point.section > points[text].section:
                points[text] = point
    return sorted(points.values(), key=lambda point: (-point.worth, point.order))


def choose(points: list[Point], count: int, later: list[Point]) -> list[Point]:
    """The most needed first: what a later section says on the matter, then the best sentences.

    `later` holds the points of the memory's last sections.
    """
    if not points:
        return []
    best = points[0]
    by_order = {point.order: point for point in points}
    chosen = [point for point in points[:count] if point.worth >= 0.3 * best.worth]
    for point in list(chosen):
        following = by_order.get((point.order[0], point.order[1] + 1))
        # "Run this:" is no use without the command, nor a subject without the sentence that goes on about it.
        is_its_command = following and following.is_code and (count > 1 or len(following.text) <= _SHORT_CODE)
        if following and following not in chosen and ((point is best and is_its_command) or len(chosen) < count):
            chosen.append(following)
    update = _update(best, chosen, later)
    return [update, *(point for point in chosen if point.text != update.text)] if update else chosen


def _update(best: Point, chosen: list[Point], later: list[Point]) -> Point | None:
    later = sorted((point for point in later if point.section > best.section), key=lambda point: -point.section)
    said = [point.text for point in chosen if point.section <= best.section]
    for point in later:
        if point.worth >= 0.5 * best.worth > 0 or differences(said, [point.text]):
            return point
    # "Moved to Thursday" shares no word with what it corrects, so a short history always shows its end.
    return later[0] if later and later[0].section - best.section <= 2 else None


def in_reading_order(points: Sequence[Point]) -> list[Point]:
    """Later sections first, and within a section the best passage first."""
    return sorted(points, key=lambda point: (-point.section, point.order))
