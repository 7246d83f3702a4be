"""The geometry of small SVG charts. The template draws it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

WIDTH, HEIGHT = 420, 260


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]
    """The first and the last tick are the ends of the axis."""
    log: bool = False
    spell: Callable[[float], str] = "{:g}".format

    def share(self, values: ArrayLike) -> Any:
        ends = np.array([self.ticks[0], self.ticks[-1]], float)
        inside = np.clip(values, *ends)
        (low, high), inside = (np.log(ends), np.log(inside)) if self.log else (ends, inside)
        return (inside - low) / (high - low)

    def marks(self, length: float) -> list[tuple[float, str]]:
        return [(round(length * float(self.share(t)), 1), self.spell(t)) for t in self.ticks]


def unit_axis(title: str) -> Axis:
    return Axis(title, [0, 0.25, 0.5, 0.75, 1])


def ticks_up_to(high: float) -> list[float]:
    """At most seven round numbers from 0 to at least `high`."""
    high = high or 1
    power = 10 ** math.floor(math.log10(high / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if 6 * power * factor >= high)
    return [round(step * index, 9) for index in range(math.ceil(high / step) + 1)]


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]]
    """The x and y values of each line, by its name in the legend."""
    dots: Mapping[str, tuple[float, float]] | None = None
    filled: bool = False
    width: int = WIDTH
    height: int = HEIGHT

    def points(self, xs: ArrayLike, ys: ArrayLike) -> list[tuple[float, float]]:
        """Converts values to the plot's pixels, and drops a point that repeats the one before."""
        shares = np.column_stack([self.x.share(xs), self.y.share(ys)])
        pixels = (np.abs([0, 1] - shares) * (self.width, self.height) * 2).round() / 2
        moved = np.diff(pixels, axis=0, prepend=-1).any(axis=1)
        return [(x, y) for x, y in pixels[moved].tolist()]


def steps(edges: ArrayLike, heights: ArrayLike) -> tuple[ArrayLike, ArrayLike]:
    """The outline of bars that touch."""
    return np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0]
