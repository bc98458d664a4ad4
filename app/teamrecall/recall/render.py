"""The hits as compact Markdown for a prompt, within a budget of characters."""

from collections.abc import Sequence
from typing import NamedTuple

from teamrecall.language.markdown.parser import fenced
from teamrecall.recall.passages import Point, in_reading_order
from teamrecall_shared.text import truncate

_WORTH_CUTTING = 60  # characters; with less room than this a sentence is left out


class Digest(NamedTuple):
    title: str
    facts: str  # the id and the age
    warnings: list[str]
    points: list[Point]  # the most needed first


def dated(point: Point) -> str:
    return f"[{point.day}] {point.text}" if point.day else point.text


def _bullet(point: Point) -> str:
    if not point.is_code:
        return "- " + dated(point).replace("\n", "\n  ")
    return (f"- [{point.day}]\n" if point.day else "") + fenced(point.text)


def _cut_point(point: Point, most: int) -> Point:
    """Ends before an inline command rather than inside it."""
    text = truncate(point.text, most)
    return point._replace(text=text.rpartition("`")[0] + "…" if text.count("`") % 2 else text)


def render(digests: Sequence[Digest], notes: Sequence[str], recall_id: str, budget: int) -> str:
    """Gives up, in this order: lesser points, the ends of titles, the notes, the last hits. Code is never cut."""
    if not digests:
        return ""
    ending = [*notes, f"recall_id: {recall_id}"]
    shown: list[list[Point]] = [[] for _ in digests]

    def compose(title_length: int) -> str:
        lines = []
        for number, (digest, points) in enumerate(zip(digests, shown, strict=False), 1):
            lines.append(f"{number}. {truncate(digest.title, title_length)} ({digest.facts})")
            lines += [f"> {warning}" for warning in digest.warnings]
            lines += map(_bullet, in_reading_order(points))
        return "\n".join(lines + ending)

    title_length = 100 if len(compose(100)) <= budget * 0.7 else 30
    while len(compose(title_length)) > budget and len(shown) + len(ending) > 2:
        ending.pop(0) if len(ending) > 1 else shown.pop()
    room = budget - len(compose(title_length))
    wanted = [
        (rank > 0, number, point) for number in range(len(shown)) for rank, point in enumerate(digests[number].points)
    ]
    for is_lesser, number, point in sorted(wanted, key=lambda want: want[:2]):
        over = len(_bullet(point)) + 1 - room
        if over > 0 and not is_lesser and not point.is_code and len(point.text) - over >= _WORTH_CUTTING:
            point = _cut_point(point, len(point.text) - over)
        if len(_bullet(point)) < room:
            shown[number].append(point)
            room -= len(_bullet(point)) + 1
    return truncate(compose(title_length), budget)
