"""The three voices: quote a note, offer it in a line, or keep silent. A moment gives each note's chance of helping."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from teamrecall.recall.weights import Table

MOST_QUOTED, MOST_OFFERED = 2, 4
_CLOSE_BEHIND = 0.7  # of a quoted note's chance; which of two such notes helps is a toss-up, so both are quoted


class Bars(NamedTuple):
    """One moment's row of the table `voices`. Each is a chance of helping."""

    quote: float  # of a note that is quoted
    offer: float  # of any note in an offer, taken together
    line: float  # of each note in it

    @classmethod
    def of(cls, moment: str, voices: Table) -> "Bars":
        return cls(*(voices[f"{moment}_{bar}"] for bar in cls._fields))


class Prospect(NamedTuple):
    id: str
    chance: float
    is_told: bool = False  # the passage that would be quoted was quoted already
    is_named: bool = False  # the agent has heard of the note, so offering it would add nothing
    may_be_quoted: bool = True


class Voices(NamedTuple):
    """Ids, the likeliest first. Silence is when both are empty."""

    quoted: list[str]
    offered: list[str]


def chance_of_any(chances: Iterable[float]) -> float:
    return 1 - math.prod(1 - chance for chance in chances)


def choose_voices(prospects: Sequence[Prospect], bars: Bars) -> Voices:
    untold = sorted((each for each in prospects if not each.is_told), key=lambda each: -each.chance)
    quotable = [each for each in untold if each.may_be_quoted][:MOST_QUOTED]
    best = quotable[0].chance if quotable else 0
    quoted = [each for each in quotable if best >= bars.quote and each.chance >= _CLOSE_BEHIND * best]
    offered = [each for each in untold if each.chance >= bars.line and not each.is_named and each not in quoted]
    offered = offered[:MOST_OFFERED]
    if chance_of_any(each.chance for each in offered) < bars.offer:
        offered = []
    return Voices([each.id for each in quoted], [each.id for each in offered])
