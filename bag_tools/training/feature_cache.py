"""Runs the frozen detector once over all training views, and keeps their features."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import cv2
import numpy as np

from bag_tools.datasets import Truth
from bag_tools.fingerprint import fingerprint
from bag_tools.training.augmentation import Scene, varied, window
from bag_tools.training.examples import Example
from bag_tools.training.sprites import cut_out
from ovood_ros.detections import Floats
from ovood_ros.detectors.protocol import EmbeddingDetector, Patches
from ovood_ros.errors import FrameError, InputError
from ovood_ros.frames import Frame, View
from ovood_ros.geometry.boxes import iou
from ovood_ros.geometry.polygons import fill_polygons
from ovood_ros.heads.road import ROAD_CELLS
from ovood_ros.pipeline import Pipeline
from ovood_ros.road.estimate import far_end
from ovood_ros.views import FAR_ROAD_XY, whole_view, zoom_view

MIN_CUT_OUT_PX = 24
MAX_CUT_OUTS = 100
"""The most cut-out objects that are kept for each fold of each input."""

Progress = Callable[[Sequence[Any], str], Iterable[Any]]
"""Shows the progress through some items, under a title."""


@dataclass(frozen=True)
class ViewSample:
    """One view of one frame. Boxes are in shares of the view."""

    origin: str
    fold: int
    real: bool
    """The view is not augmented."""
    patches: Patches
    hazards_xyxy: Floats
    unsure_xyxy: Floats
    road: Floats | None
    """The share of road in each cell of the road map."""


@dataclass(frozen=True)
class FeatureCache:
    samples: list[ViewSample]
    fingerprints: list[str]


def frame_of(example: Example) -> Frame:
    try:
        return Frame(example.rgb())
    except FrameError as error:
        raise InputError(f"{example.origin}, {example.name}: {error}") from None


def _scene(example: Example, truth: Truth, guide: Pipeline | None, guess_road: bool) -> Scene:
    """Builds a frame's scene. The pipeline `guide` fills in what the labels leave open."""
    frame, road = frame_of(example), truth.road
    hazards = truth.hazards_xyxy.astype(np.float32)
    unsure = truth.boxes_xyxy[truth.crowd].astype(np.float32)
    if example.road_polygon is not None:
        road = fill_polygons([example.road_polygon], frame.size_wh) > 0
        if (objects := truth.objects) is not None:
            road &= ~objects
    if guide and (guess_road or example.false_alarms_xyxy is not None):
        result = guide(frame.rgb)
        if guess_road and result.road:
            road = cv2.resize(result.road.probability, frame.size_wh) > 0.5
        if example.false_alarms_xyxy is not None:
            found = result.hazards.boxes_xyxy
            unsure = found[~(iou(found, example.false_alarms_xyxy) > 0.3).any(axis=1)]
    return Scene(frame.rgb, hazards, road, unsure)


def _cut_outs(example: Example, truth: Truth) -> list[Floats]:
    if (objects := truth.objects) is None or not len(boxes := truth.hazards_xyxy):
        return []
    whole = (boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:] < truth.size_wh).all(axis=1)
    large = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= MIN_CUT_OUT_PX
    rgb = frame_of(example).rgb
    return [cut_out(rgb, objects, box) for box in boxes[whole & large]]


def _samples(
    detector: EmbeddingDetector, example: Example, scenes: Sequence[Scene], real: int
) -> list[ViewSample]:
    views = [View.whole(scene.rgb, (scene.rgb.shape[1], scene.rgb.shape[0])) for scene in scenes]
    samples = []
    for row, (scene, patches) in enumerate(zip(scenes, detector.encode_views(views), strict=True)):
        size = np.array(scene.rgb.shape[1::-1] * 2, np.float32)
        cells = tuple(ROAD_CELLS * side for side in patches.grid_hw[::-1])
        road: Any = scene.road
        if road is not None:
            road = cv2.resize(road.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
        # In half precision and on the host, a thousand views take 0.8 GB.
        small = {
            name: getattr(patches, name).cpu().clone()
            for name in ("boxes_xyxy", "logit_shift", "logit_scale")
        } | {name: getattr(patches, name).half().cpu() for name in ("embeddings", "hidden")}
        hazards, unsure = scene.hazards_xyxy / size, scene.unsure_xyxy / size
        kept = replace(patches, **small)
        samples.append(
            ViewSample(example.origin, example.fold, row < real, kept, hazards, unsure, road)
        )
    return samples


def gather(
    pipeline: Pipeline,
    guide: Pipeline | None,
    examples: Sequence[Example],
    variations: int,
    progress: Progress,
) -> FeatureCache:
    """Encodes each frame's whole and zoomed view, and `variations` augmented views in all."""
    detector, views = cast(EmbeddingDetector, pipeline.detector), pipeline.config.views
    side_px = views.side_px or detector.max_side_px
    # An object is pasted only within its own fold, so that a left-out fold stays unseen.
    cut_outs: dict[tuple[str, int], list[Floats]] = defaultdict(list)
    has_road = False
    for example in progress(examples, "reading labels"):
        truth = example.truth()
        has_road |= truth.has_road or example.road_polygon is not None
        if len(own := cut_outs[example.origin, example.fold]) < MAX_CUT_OUTS:
            own += _cut_outs(example, truth)
    if not (has_road or guide):
        raise InputError("no frame has a road label; give some polygons with --roads")

    samples, fingerprints = [], []
    for row, example in enumerate(progress(examples, "encoding")):
        scene = _scene(example, example.truth(), guide, guess_road=not has_road)
        fingerprints.append(fingerprint(scene.rgb))
        far_xy = None if scene.road is None else far_end(scene.road.astype(np.float32))
        plain = [whole_view(scene.rgb, side_px)]
        plain.append(
            zoom_view(
                scene.rgb,
                far_xy or FAR_ROAD_XY,
                views.zoom_shares[0],
                views.zoom_size_wh,
                views.zoom_above_road,
            )
        )
        sizes = [cast(tuple[int, int], view.size_wh) for view in plain]
        scenes = [window(scene, v.region_xyxy, s) for v, s in zip(plain, sizes, strict=True)]
        pool = cut_outs[example.origin, example.fold]
        for number, seed in enumerate(range(row, variations, len(examples))):
            near = (number + row) % 2 == 1
            scenes.append(varied(scene, sizes[near], near, pool, np.random.default_rng(seed)))
        for start in range(0, len(scenes), 4):
            samples += _samples(detector, example, scenes[start : start + 4], len(plain) - start)
    return FeatureCache(samples, fingerprints)
