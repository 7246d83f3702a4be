"""The real frames that objects are pasted on, with what is known about each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bag_tools.files import atomic
from bag_tools.fingerprint import fingerprint
from bag_tools.folds import street_fold
from bag_tools.sources import Source, find_sources
from bag_tools.training.examples import Example
from ovood_ros.detections import Floats, Pixels
from ovood_ros.geometry.polygons import fill_polygons
from ovood_ros.pipeline import Pipeline

ROAD_SIZE_WH = (256, 144)
ROAD_WORKS = ("road works equipment", "cargo > container > barrel")
MIN_ROAD_WORKS_SCORE = 0.3
"""Unlabelled streets show some road works. What the detector names so counts neither way."""


@dataclass(frozen=True)
class Background:
    origin: str
    name: str
    fold: int
    fingerprint: str
    rgb: Callable[[], Pixels]
    road: Floats
    """The probability of road, over the whole frame."""
    unsure_xyxy: Floats
    """What counts neither as a hazard nor as a false alarm."""
    users_xyxy: Floats
    """Road users, which nothing is pasted over."""
    objects: Pixels | None = None
    """255 on the real hazards of a labelled frame."""


def _decode(source: Source, index: int) -> Pixels:
    return next(source.frames([index])).decode()


def _model_labels(rgb: Pixels, detector: Pipeline, cache: Path) -> dict[str, Any]:
    """The road, road works and road users as the detector sees them."""
    mark = fingerprint(rgb)
    if not (path := cache / f"{mark}.npz").exists():
        result = detector(rgb)
        found, road = (
            result.candidates,
            result.road.probability if result.road else np.zeros((1, 1)),
        )
        works = np.array([name.startswith(ROAD_WORKS) for name in found.names], bool)
        cache.mkdir(parents=True, exist_ok=True)
        with atomic(path) as scratch, scratch.open("wb") as file:
            np.savez(
                file,
                road=cv2.resize(road.astype(np.float32), ROAD_SIZE_WH),
                unsure_xyxy=found.boxes_xyxy[works & (found.raw_scores > MIN_ROAD_WORKS_SCORE)],
                users_xyxy=result.road_users.boxes_xyxy,
            )
    with np.load(path) as stored:
        return {"fingerprint": mark, **stored}


def streets(folder: Path, detector: Pipeline, cache: Path) -> list[Background]:
    """Unlabelled pictures of ordinary streets. Each subfolder is an origin of its own."""
    backgrounds = []
    for origin in sorted(path for path in folder.iterdir() if path.is_dir()) or [folder]:
        source = find_sources([origin])[0]
        for row, shot in enumerate(source.frames()):
            fold = street_fold(row, len(source.chosen))
            labels = _model_labels(shot.decode(), detector, cache)
            rgb = partial(_decode, source, shot.index)
            backgrounds.append(Background(origin.name, shot.name, fold, rgb=rgb, **labels))
    return backgrounds


def labelled_frames(
    examples: Sequence[Example], detector: Pipeline, cache: Path
) -> list[Background]:
    """Frames with masks of real hazards. Their road is the label, where there is one."""
    backgrounds = []
    for example in examples:
        rgb, truth = example.rgb(), example.truth()
        labels = _model_labels(rgb, detector, cache)
        labels["unsure_xyxy"] = np.zeros((0, 4), np.float32)
        if example.road_polygon is not None:
            labels["road"] = fill_polygons([example.road_polygon], ROAD_SIZE_WH)
        elif (road := truth.road) is not None:
            labels["road"] = cv2.resize(road.astype(np.float32), ROAD_SIZE_WH)
        objects = None if truth.objects is None else 255 * truth.objects.view(np.uint8)
        about = example.origin, example.name, example.fold
        backgrounds.append(Background(*about, rgb=rgb.copy, objects=objects, **labels))
    return backgrounds
