"""The frames that a fit learns from, each in one fold of the cross-validation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from bag_tools.datasets import Sample, Truth, open_dataset
from bag_tools.folds import FOLDS
from bag_tools.runs.folder import Run
from bag_tools.runs.verdicts import verdict_examples
from bag_tools.sources import Source, find_sources
from bag_tools.sources.finding import MANIFEST
from bag_tools.sources.labelled import check_labels, with_frames
from ovood_ros.config.loading import read_yaml
from ovood_ros.detections import Floats, Pixels
from ovood_ros.errors import InputError
from ovood_ros.geometry.polygons import parse_polygon

MAX_FRAMES = 200
"""Of each input. More are thinned out evenly, since all features are held in memory."""

T = TypeVar("T")


@dataclass(frozen=True)
class Example:
    origin: str
    """The name of its dataset, recording or run."""
    name: str
    place: str
    fold: int
    rgb: Callable[[], Pixels]
    truth: Callable[[], Truth]
    road_polygon: Floats | None = None
    false_alarms_xyxy: Floats | None = field(default=None)
    """Set for a frame of which only some boxes were judged."""


def thinned(items: Sequence[T], most: int = MAX_FRAMES) -> list[T]:
    rows = np.linspace(0, len(items) - 1, min(len(items), most)).round()
    return [items[int(row)] for row in rows]


def _folds(places: Sequence[str]) -> list[int]:
    """Whole places; where there is but one, runs of frames, since neighbours look alike."""
    names = list(dict.fromkeys(places))
    if len(names) > 1:
        return [names.index(place) % FOLDS for place in places]
    return [row * FOLDS // len(places) for row in range(len(places))]


def read_roads(path: Path | None) -> dict[str, Floats]:
    roads = {}
    for name, text in (read_yaml(path) if path else {}).items():
        try:
            roads[str(name)] = parse_polygon(str(text))
        except ValueError as error:
            raise InputError(f"{path}, {name}: {error}") from None
    return roads


def _truth_of(sample: Sample) -> Truth:
    return sample.truth() or Truth.of([])


def _of_dataset(path: Path, roads: Mapping[str, Floats]) -> list[Example]:
    dataset = with_frames(open_dataset(path))
    check_labels(dataset)
    samples = thinned([sample for sample in dataset.samples if sample.labelled])
    if not samples:
        raise InputError(f"{path} has no labelled frame")
    return [
        Example(dataset.name, s.id, s.subset, fold, s.rgb, partial(_truth_of, s), roads.get(s.id))
        for s, fold in zip(samples, _folds([sample.subset for sample in samples]), strict=True)
    ]


def _of_run(path: Path) -> list[Example]:
    judged = thinned(list(verdict_examples(Run(path))))
    if not judged:
        raise InputError(f"{path} has no verdicts; give some with 'ovood review'")
    return [
        Example(
            path.name,
            f"event {row + 1}",
            frame.source,
            fold,
            frame.rgb.copy,
            partial(Truth.of, frame.hazards_xyxy),
            false_alarms_xyxy=frame.false_alarms_xyxy,
        )
        for row, (frame, fold) in enumerate(
            zip(judged, _folds([frame.source for frame in judged]), strict=True)
        )
    ]


def is_run(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def labelled(path: Path, roads: Mapping[str, Floats]) -> list[Example]:
    """A dataset, or a run with verdicts."""
    return _of_run(path) if is_run(path) else _of_dataset(path, roads)


def _frame_of(source: Source, index: int) -> Pixels:
    return next(source.frames([index])).decode()


def hazard_free(path: Path, roads: Mapping[str, Floats]) -> list[Example]:
    """Any recording. Of a sequence, two frames a second at most."""
    frames = []
    for source in find_sources([path]):
        chosen = source.chosen
        if not source.still:
            halves = source.times_ns[chosen] // 500_000_000
            chosen = chosen[np.unique(halves, return_index=True)[1]]
        frames += [(source, int(index)) for index in chosen]
    frames = thinned(frames)
    examples = []
    for (source, index), fold in zip(frames, _folds([s.name for s, _ in frames]), strict=True):
        name = next(source.frames([index])).name if source.still else f"frame {index}"
        rgb, truth = partial(_frame_of, source, index), partial(Truth.of, [])
        examples.append(Example(path.name, name, source.name, fold, rgb, truth, roads.get(name)))
    return examples
