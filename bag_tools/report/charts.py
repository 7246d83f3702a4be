"""The geometry of small charts, in percent of the plot. The template draws it at any width."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

LABEL_ROOM = (18, 10)
"""The width and the height of a dot's label on a phone."""


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]
    """The first and the last tick are the ends of the axis."""
    log: bool = False
    spell: Callable[[float], str] = "{:g}".format

    def percent(self, values: ArrayLike) -> Any:
        ends = np.array([self.ticks[0], self.ticks[-1]], float)
        inside = np.clip(values, *ends)
        (low, high), inside = (np.log(ends), np.log(inside)) if self.log else (ends, inside)
        return np.round(100 * (inside - low) / (high - low), 1)

    def marks(self) -> list[tuple[float, str]]:
        return [(float(self.percent(tick)), self.spell(tick)) for tick in self.ticks]


def unit_axis(title: str) -> Axis:
    return Axis(title, [0, 0.25, 0.5, 0.75, 1])


def ticks_up_to(high: float) -> list[float]:
    """At most six round numbers from 0 to at least `high`."""
    high = high or 1
    power = 10 ** math.floor(math.log10(high / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if 5 * power * factor >= high)
    return [round(step * index, 9) for index in range(math.ceil(high / step) + 1)]


class Dot(NamedTuple):
    x: float
    y: float
    label: str
    own: bool = False
    """It stands for the run itself."""


class Link(NamedTuple):
    """A mark above the plot that leads to an event."""

    x: float
    key: str
    title: str


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]]
    """The x and y values of each line, by its name in the legend."""
    explanation: str = ""
    filled: bool = False
    flat: bool = False
    dots: Sequence[Dot] = ()
    links: Sequence[Link] = ()
    threshold: float | None = None
    """A level to mark on the y axis."""

    def points(self, xs: ArrayLike, ys: ArrayLike) -> list[tuple[float, float]]:
        """From the top left. A point that repeats the one before is dropped."""
        places = np.column_stack([self.x.percent(xs), (100 - self.y.percent(ys)).round(1)])
        moved = np.diff(places, axis=0, prepend=-1).any(axis=1)
        return [(x, y) for x, y in places[moved].tolist()]

    def placed_dots(self) -> list[Dot]:
        """In percent. A dot loses its label if that would cover an earlier one."""
        placed: list[Dot] = []
        for dot in self.dots:
            x, y = self.x.percent(dot.x), self.y.percent(dot.y)
            gaps = [(abs(x - other.x), abs(y - other.y)) for other in placed if other.label]
            crowded = any(np.less(gap, LABEL_ROOM).all() for gap in gaps)
            placed.append(Dot(x, y, "" if crowded else dot.label, dot.own))
        return placed


def steps(edges: ArrayLike, heights: ArrayLike) -> tuple[ArrayLike, ArrayLike]:
    """The outline of bars that touch."""
    return np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0]
