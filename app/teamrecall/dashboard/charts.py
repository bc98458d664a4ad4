"""The geometry of the weekly charts, which the templates draw as SVG."""

import math
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

LEFT, RIGHT, TOP, BOTTOM = 44, 470, 12, 170


class Dot(NamedTuple):
    x: float
    y: float
    label: str


class Line(NamedTuple):
    name: str
    path: str
    dots: list[Dot]


class Chart(NamedTuple):
    lines: list[Line]
    levels: list[tuple[float, str]]
    weeks: list[tuple[float, str]]


def _round_up(value: float) -> int:
    """To a number whose quarters are round."""
    step = 10 ** max(0, math.floor(math.log10(max(value / 4, 1))))
    return int(4 * next(step * times for times in (1, 2, 3, 5, 10) if 4 * step * times >= value))


def chart(mondays: Sequence[date], series: dict[str, Sequence[float | None]], *, percent: bool = False) -> Chart:
    """A week without data is a break in its line, not a zero."""
    top = 1 if percent else _round_up(max((value or 0 for values in series.values() for value in values), default=0))
    xs = [round(LEFT + (RIGHT - LEFT) * (number + 0.5) / len(mondays), 1) for number in range(len(mondays))]

    def height(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / top, 1)

    def label(value: float) -> str:
        return f"{value:.0%}" if percent else f"{value / 1000:.3g}k" if value >= 10_000 else f"{value:,.0f}"

    lines = []
    for name, values in series.items():
        path, dots = "", []
        for number, value in enumerate(values):
            if value is not None:
                path += f"{'L' if number and values[number - 1] is not None else 'M'}{xs[number]} {height(value)}"
                dots.append(Dot(xs[number], height(value), f"{mondays[number]}: {label(value)}"))
        lines.append(Line(name, path, dots))
    every = math.ceil(len(mondays) / 7) or 1
    weeks = [(x, f"{monday.month}/{monday.day}") for x, monday in zip(xs, mondays, strict=True)][::-every]
    return Chart(lines, [(height(top * quarter / 4), label(top * quarter / 4)) for quarter in range(5)], weeks)
