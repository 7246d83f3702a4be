"""What the prompt that a fit starts from makes of a frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from bag_tools.datasets import Truth
from bag_tools.fingerprint import fingerprint
from bag_tools.training.examples import Example, thinned
from bag_tools.training.feature_cache import Progress, frame_of
from bag_tools.training.segmenter.backgrounds import ROAD_SIZE_WH, Background
from bag_tools.training.tuning.obstacles import with_obstacles
from ovood_ros.detections import Detections, Floats
from ovood_ros.errors import InputError, ModelError
from ovood_ros.frames import FAILURES, Result
from ovood_ros.geometry.polygons import fill_polygons
from ovood_ros.pipeline import Pipeline
from ovood_ros.scorers.rescoring import describe
from ovood_ros.segmenter.segmenter import road_for
from ovood_ros.views import FrameFeatures

OBSTACLES_PER_FRAME = 10
LIKELY_HAZARD = 0.7
"""A box with this share of the threshold may be a real hazard, so nothing is pasted on it."""
MIN_ROAD_SHARE = 0.02
_GROUND_AHEAD = np.array([[0.3, 0.55], [0.7, 0.55], [1, 1], [0, 1]])
"""Where obstacles are pasted if the camera has no road."""


@dataclass(frozen=True)
class Observation:
    example: Example
    truth: Truth
    size_wh: tuple[int, int]
    candidates: Detections
    descriptors: Floats
    """One for each candidate."""
    background: Background
    after: Detections | None = None
    """The candidates of the fitted prompt, in the check."""


def observe(example: Example, start: Pipeline, fitted: Pipeline | None = None) -> Observation:
    frame = frame_of(example)
    [features] = start.encode([(start.stream(still=True), frame)])

    def result_of(pipeline: Pipeline) -> Result:
        [result] = pipeline.process([(pipeline.stream(still=True), frame)], [features])
        if not FAILURES.isdisjoint(result.faults):
            raise ModelError(f"the model gives no answer for {example.origin}, {example.name}")
        return result

    result, truth = result_of(start), example.truth()
    found = result.ranked
    likely = found.boxes_xyxy[found.scores >= LIKELY_HAZARD * start.config.threshold]
    taken = np.concatenate([likely, truth.boxes_xyxy, result.road_users.boxes_xyxy])
    background = Background(
        example.origin,
        example.name,
        example.fold,
        fingerprint(frame.rgb),
        example.rgb,
        _road(features, result, start),
        unsure_xyxy=taken[:0],
        users_xyxy=taken,
    )
    descriptors = describe(features, found.boxes_xyxy)
    after = result_of(fitted).ranked if fitted else None
    return Observation(example, truth, frame.size_wh, found, descriptors, background, after)


def _road(features: FrameFeatures, result: Result, pipeline: Pipeline) -> Floats:
    road: Any = result.road.probability if result.road else np.zeros((1, 1), np.float32)
    if features.segmentation:
        road = road_for(features.segmentation, result.road)
    if pipeline.config.road.source == "none" and not _shows_road(road):
        road = fill_polygons([_GROUND_AHEAD], ROAD_SIZE_WH)
    return np.asarray(cv2.resize(road.astype(np.float32), ROAD_SIZE_WH).clip(0, 1))


def _shows_road(road: Floats) -> bool:
    return bool((road > 0.65).mean() >= MIN_ROAD_SHARE)


def pasted(
    frames: Sequence[Observation], count: int, random: Generator, progress: Progress, title: str
) -> Iterator[Example]:
    """`count` of the frames with obstacles on them. If there are fewer, they serve again."""
    if not (usable := [frame for frame in frames if _shows_road(frame.background.road)]):
        raise InputError(
            "the frames show no road to paste obstacles on; give it with road.polygon, "
            "or set road.source=none"
        )
    usable = thinned(usable, count)
    for number in progress(range(count), title):
        frame = usable[number % len(usable)]
        rgb, boxes = with_obstacles(frame.background, OBSTACLES_PER_FRAME, random)
        yield replace(frame.example, rgb=rgb.copy, truth=partial(Truth.of, boxes))
