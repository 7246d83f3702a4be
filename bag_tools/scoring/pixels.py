"""Scores anomaly maps against masks: pixel AP, FPR95 and the component metrics.

The components are cut at the threshold with the best pixel F1, which is known only after the last
frame. So the frames are read twice, and none is kept in memory.
"""

from __future__ import annotations

import math
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bag_tools.datasets.truth import FIRST_OBJECT, OTHER, VOID, Kind, Truth
from bag_tools.runs.maps import CERTAIN, Levels, to_levels
from bag_tools.scoring.components import (
    ANOMALY_TRACK,
    OBSTACLE_TRACK,
    ComponentTotals,
    Track,
    score_components,
)
from bag_tools.scoring.protocol import DEFAULT, Protocol
from bag_tools.scoring.ranking import ratio
from ovood_ros.errors import InputError

PixelFigures = dict[str, float | None]
"""A figure is None where there is nothing to measure it on."""

NORMAL, ANOMALOUS, IGNORED = range(3)
NO_MAP = np.zeros((1, 1), np.uint16)
"""A frame without a map is scored as one in which nothing was found."""


class LabelledMap(NamedTuple):
    levels: Levels
    """It spans the frame, at any resolution."""
    labels: NDArray[np.uint8]
    """(height, width) of `NORMAL`, `ANOMALOUS` and `IGNORED`."""
    groups: Sequence[str] = ("",)
    """The sets of frames that this one counts in."""

    def resized(self) -> Levels:
        return np.asarray(cv2.resize(self.levels, self.labels.shape[::-1]), np.uint16)


class PixelAccumulator:
    """Takes maps with their truths one by one, and gives the figures that `ovood eval` would.

    `dataset` is a `Dataset.name`, which sets the smallest components that count. The frames wait
    in a temporary file.
    """

    def __init__(self, dataset: str = "", protocol: Protocol = DEFAULT) -> None:
        self._track, self._protocol, self._frames = track_of(dataset), protocol, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, anomaly_map: ArrayLike | None, truth: Truth) -> None:
        """`anomaly_map` holds probabilities over the whole frame, at any resolution."""
        levels = NO_MAP if anomaly_map is None else to_levels(anomaly_map)
        if levels.ndim != 2 or not levels.size:
            raise InputError(f"an anomaly map must be (rows, columns), not {levels.shape}")
        for picture in (levels, pixel_labels(truth, self._protocol)):
            np.save(self._file, cv2.imencode(".png", picture)[1])
        self._frames += 1

    def figures(self) -> PixelFigures:
        """The figures of all frames so far. More frames may be added afterwards."""
        if not self._frames:
            raise InputError("there is nothing to score: no map was added")
        return pixel_figures(self._stored, self._track)[""]

    def _stored(self) -> Iterator[LabelledMap]:
        self._file.seek(0)
        for _ in range(self._frames):
            levels, labels = (
                cv2.imdecode(np.load(self._file), cv2.IMREAD_UNCHANGED) for _ in range(2)
            )
            yield LabelledMap(np.asarray(levels, np.uint16), np.asarray(labels, np.uint8))


def track_of(dataset: str) -> Track:
    """The track under which the benchmark scores this dataset."""
    return ANOMALY_TRACK if "RoadAnomaly" in dataset or "Fishyscapes" in dataset else OBSTACLE_TRACK


def pixel_labels(truth: Truth, protocol: Protocol) -> NDArray[np.uint8]:
    """Hazards are anomalous. Void, and objects that the protocol ignores, count neither way."""
    if truth.load_mask is None:
        raise InputError("pixel measures need masks, and this truth has only boxes")
    applied = protocol.applied_to(truth)
    table = np.full(FIRST_OBJECT + len(applied.kinds), NORMAL, np.uint8)
    table[VOID], table[OTHER] = IGNORED, IGNORED if protocol.region == "road" else NORMAL
    hazards = np.flatnonzero(applied.kinds == Kind.HAZARD)
    table[FIRST_OBJECT + hazards] = np.where(applied.crowd[hazards], IGNORED, ANOMALOUS)
    return table[truth.load_mask()]


def pixel_figures(
    frames: Callable[[], Iterable[LabelledMap]], track: Track
) -> dict[str, PixelFigures]:
    """The figures of each group, each at its own threshold. `frames` is called twice."""
    counts = defaultdict[str, NDArray[np.int64]](lambda: np.zeros((2, CERTAIN + 1), np.int64))
    for frame in frames():
        levels = frame.resized()
        for label in (NORMAL, ANOMALOUS):
            own = np.bincount(levels[frame.labels == label], minlength=CERTAIN + 1)
            for group in frame.groups:
                counts[group][label] += own
    curves = {group: _curve(own) for group, own in counts.items()}
    totals = {group: ComponentTotals() for group in curves}
    for frame in frames():
        levels, masks = frame.resized(), (frame.labels == ANOMALOUS, frame.labels == IGNORED)
        for group in frame.groups:
            if (level := curves[group].best_level) is not None:
                totals[group].add(*score_components(levels >= level, *masks, track))
    return {group: _figures(curves[group], totals[group]) for group in curves}


class _Curve(NamedTuple):
    average_precision: float = math.nan
    fpr95: float = math.nan
    best_level: int | None = None
    """Pixels from this level up give the best pixel F1."""


def _curve(counts: NDArray[np.int64]) -> _Curve:
    """`counts` is (2, levels): how many normal and anomalous pixels have each level."""
    if not counts[ANOMALOUS].any():
        return _Curve()
    levels = np.flatnonzero(counts[ANOMALOUS])[::-1]
    false, true = counts[:, ::-1].cumsum(axis=1)[:, CERTAIN - levels]
    recall, precision = true / true[-1], true / (true + false)
    return _Curve(
        float(np.diff(recall, prepend=0) @ precision),
        ratio(false[np.searchsorted(recall, 0.95)], counts[NORMAL].sum()),
        int(levels[np.argmax(true / (true + false + true[-1]))]),
    )


def _figures(curve: _Curve, totals: ComponentTotals) -> PixelFigures:
    figures = {
        "pixel_AP": curve.average_precision,
        "FPR95": curve.fpr95,
        **totals.figures(),
        "pixel_threshold": math.nan if curve.best_level is None else curve.best_level / CERTAIN,
    }
    return {key: None if math.isnan(value) else value for key, value in figures.items()}
