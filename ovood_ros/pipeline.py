"""Frame in, Result out. The node, the offline tool and Python programs all call this.

    on the device, as a batch:   encode - health - segment - road - detect
    on the host, frame by frame: visibility - fuse - filter - pose - track - locate - Result

`Pipeline.process` is the first line and `Pipeline._finish` the second, with one call for each
stage. See docs/architecture.md.
"""

from __future__ import annotations

import copy
import gc
import importlib.util
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ovood_ros import stages
from ovood_ros.config import Config, load_config
from ovood_ros.config.keys import changed, to_flat
from ovood_ros.config.schema import LIVE_KEYS
from ovood_ros.detections import Findings, Pixels
from ovood_ros.detectors import load_detector
from ovood_ros.detectors.check import probe_picture
from ovood_ros.detectors.protocol import Detector
from ovood_ros.encoding import encode_frames
from ovood_ros.errors import ConfigError, ModelError
from ovood_ros.frames import Fault, Frame, Result, Road, Segmentation
from ovood_ros.geometry.masks import mean_inside
from ovood_ros.models import Models
from ovood_ros.prompts.parsing import parse_prompts
from ovood_ros.road.finder import FrameRoad, RoadFinder
from ovood_ros.runtime.collector import keep_freed_memory, uncollected
from ovood_ros.scorers.calibrated import CalibratedScorer
from ovood_ros.scorers.listing import prompts_in_force
from ovood_ros.scorers.protocol import Learned, Scorer
from ovood_ros.scorers.raw import RawScorer
from ovood_ros.scorers.rescoring import rescore, rescored_prompts
from ovood_ros.stopwatch import Stopwatch
from ovood_ros.stream import Masks, Stream
from ovood_ros.views import USUAL_SIZE_WH, FrameFeatures

MODEL_KEYS = ("bundle", "detector.", "device", "precision", "fast", "views.", "segmenter.")
"""Configs that agree on these can share the models and their features."""

Pair = tuple[Stream, Frame]


class Pipeline:
    """Holds the model and the prompts. It serves one thread at a time."""

    def __init__(self, config: Config | str = "default", detector: Detector | None = None) -> None:
        """`config` may name a preset. `detector` takes the place of the one that it names."""
        config = load_config(config) if isinstance(config, str) else config
        config.check_can_publish()
        self._masks = _masks(config)  # First, so that a bad mask file is refused at once.
        self.models = _load_models(config, detector)
        self.detector, self.segmenter = self.models.detector, self.models.segmenter
        self.fallback: str = self.models.facts["fallback"]
        """Why a slower device or path runs than was asked for; else empty."""
        self._configure(config)
        keep_freed_memory()

    def __call__(self, rgb: Pixels) -> Result:
        """The result for one still image: uint8 RGB, (height, width, 3)."""
        return self.process([(self.stream(still=True), Frame(rgb))])[0]

    def process(
        self, pairs: Sequence[Pair], features: Sequence[FrameFeatures] | None = None
    ) -> list[Result]:
        """One frame each from several streams, as a batch. `features` is what `encode` gave."""
        if not pairs:
            return []
        watch = Stopwatch()
        encoded, segmented = self._start(pairs, features)
        features = encoded()
        watch.lap("encode")
        # A GPU is still encoding at this point, so the checks cost no time there.
        healths = [stages.check_health(stream, frame, self.config) for stream, frame in pairs]
        watch.lap("health")
        features = _with_maps(features, segmented())
        watch.lap("segment")
        roads = self._roads(pairs, features)
        watch.lap("road")
        findings = self._scorer(features, roads, self.config.threshold)
        watch.lap("detect")
        results = [
            self._finish(*pair, own, health, road, found, watch)
            for pair, own, health, road, found in zip(
                pairs, features, healths, roads, findings, strict=True
            )
        ]
        return [replace(result, timings_ms=watch.timings_ms()) for result in results]

    def _finish(
        self,
        stream: Stream,
        frame: Frame,
        features: FrameFeatures,
        health: stages.Health,
        frame_road: FrameRoad,
        findings: Findings | None,
        watch: Stopwatch,
    ) -> Result:
        """The stages that run on the host, for one frame of the batch."""
        maps = features.segmentation if self.segmenter else None
        if findings is None or (maps and not maps.finite):
            return Result(faults=(*health.faults, Fault.NON_FINITE), notices=health.notices)
        road, health = stages.settle_road(stream, frame_road, health)
        watch.lap("road")
        if self.segmenter and maps:
            health = stages.check_visibility(
                stream, maps, road, self.segmenter, health, self.config
            )
        findings = rescore(findings, self._rescored, features, road, self.segmenter, self.config)
        if maps or self._rescored:
            watch.lap("fuse")
        objects = stages.filter_objects(stream, frame, findings, road, health, self.config)
        watch.lap("filter")
        anomaly_map = maps.probability if maps else None
        pose = stages.follow_camera(stream, frame, self.config)
        tracked = stages.track(
            stream, frame, objects, anomaly_map, pose, self._prompts, self.config
        )
        objects, in_metres = stages.locate(frame, tracked, pose, self.config)
        watch.lap("track")
        return Result(
            *objects,
            road=road,
            faults=health.faults,
            notices=health.notices,
            anomaly_map=anomaly_map,
            hidden_part=health.hidden_part,
            objects=in_metres,
            vehicle_frame=pose.ground.mount.frame_id if pose.ground else "",
        )

    def encode(self, pairs: Sequence[Pair]) -> list[FrameFeatures]:
        """What does not depend on the prompts: the detector's features and the segmenter's maps."""
        encoded, segmented = self._start(pairs, None)
        return _with_maps(encoded(), segmented())

    def score(self, pair: Pair, features: FrameFeatures) -> tuple[Findings | None, Road | None]:
        """The detector's objects before fusion and filters, and the road. Training reads these."""
        [road] = self._roads([pair], [features])
        return self._scorer([features], [road], self.config.threshold)[0], road.on_host()[0]

    def _start(
        self, pairs: Sequence[Pair], known: Sequence[FrameFeatures] | None
    ) -> tuple[Callable[[], Sequence[FrameFeatures]], Callable[[], Sequence[Segmentation]]]:
        """Starts both models on what is not `known`. The two functions wait for their outputs."""
        encode = partial(encode_frames, self.detector, self._find_roads, pairs, self.config.views)
        encoded = (lambda: known) if known else encode
        if not self.segmenter or (known and all(frame.segmentation for frame in known)):
            return encoded, lambda: []
        images = [frame.rgb for _, frame in pairs]
        roads = [stages.supplied_road(*pair) for pair in pairs]
        first, second = self.models.lanes
        second.wait()  # After an error in the detector, the segmenter may still be at work.
        return first.start(encoded), second.start(partial(self.segmenter.segment, images, roads))

    def _roads(self, pairs: Sequence[Pair], features: Sequence[FrameFeatures]) -> list[FrameRoad]:
        settings = [stream.camera.road for stream, _ in pairs]
        return self._find_roads(features, settings, [stages.supplied_road(*pair) for pair in pairs])

    def stream(self, camera: str = "", still: bool = False) -> Stream:
        return Stream.start(self.config, camera, self._masks[camera], still)

    def _configure(self, config: Config, learned: Sequence[Learned] = ()) -> None:
        """Encodes the prompts. Nothing is assigned before all of them have been accepted."""
        scorer: Scorer
        in_force = config
        if config.learned_feature:
            learned = learned or self.models.load_learned(config)
            in_force, learned = prompts_in_force(config, learned)
            scorer = CalibratedScorer(in_force, learned, self.models.heads(in_force, learned))
        else:
            scorer = RawScorer(self.detector, config)
        road_heads = self.models.road_heads(config, learned) if learned else None
        self._find_roads = RoadFinder(self.detector, config, road_heads)
        self._prompts = frozenset(parse_prompts(in_force.prompts))
        self._rescored = rescored_prompts(in_force, learned)
        self.config, self._scorer, self._learned = config, scorer, learned

    def update(self, values: Mapping[str, Any]) -> None:
        """Change prompts or threshold between frames. After a ConfigError nothing has changed."""
        if fixed := sorted(values.keys() - set(LIVE_KEYS)):
            raise ConfigError(f"{fixed[0]} cannot change; only {' and '.join(LIVE_KEYS)} can")
        config = changed(self.config, values)
        config.check_can_publish()
        if "prompts" in values:  # Even the same ones, as their files may have changed.
            self._configure(config)
        self.config = config

    def variant(self, config: Config, learned: Sequence[Learned] = ()) -> Pipeline:
        """A pipeline with other prompts or filters that shares this detector and its features.

        `learned` takes the place of the files that the config's learned prompts name.
        """
        own, other = to_flat(self.config), to_flat(config)
        if not config.segmenter.enabled:  # The variant simply does without it.
            own = {key: value for key, value in own.items() if not key.startswith("segmenter.")}
        if differing := [k for k in own if k.startswith(MODEL_KEYS) and own[k] != other[k]]:
            raise ConfigError(f"{differing[0]} differs, so the features cannot be shared")
        pipeline = copy.copy(self)
        pipeline.segmenter = self.segmenter if config.segmenter.enabled else None
        pipeline._masks = _masks(config)
        pipeline._configure(config, learned)
        return pipeline

    def warm_up(self, size_wh: tuple[int, int] = USUAL_SIZE_WH, cameras: int = 1) -> float:
        """Run once what frames of this size will need, so that the first real one is not slow.

        Returns the mean seconds that a batch took.
        """
        frame = Frame(probe_picture(size_wh))
        # The filters' loop is compiled here, since this picture may give them no road or box.
        mean_inside(np.zeros((1, 1)), np.zeros((0, 4)), size_wh)
        # Each number of cameras has its own graphs, and so has a stream's first frame.
        counts, frames = (
            (range(1, cameras + 1), 2) if self.models.captures_graphs else ([cameras], 1)
        )
        start_s = time.monotonic()
        for count in counts:
            pairs = [(self.stream(), frame) for _ in range(count)]
            for _ in range(frames):
                self.process(pairs)
        return (time.monotonic() - start_s) / (len(counts) * frames)

    @property
    def seen_frames(self) -> dict[str, list[str]]:
        """Fingerprints of the frames that the fitted models have used, by use."""
        uses = [item for prompt in self._learned for item in prompt.seen_frames.items()]
        uses += self.segmenter.weights.seen_frames.items() if self.segmenter else ()
        return {use: [m for own, marks in uses if own == use for m in marks] for use, _ in uses}

    @property
    def facts(self) -> dict[str, Any]:
        """What a run records beside its config, to be repeatable."""
        return self.models.facts


def _with_maps(
    features: Sequence[FrameFeatures], maps: Sequence[Segmentation]
) -> list[FrameFeatures]:
    if not maps:
        return list(features)
    return [replace(own, segmentation=found) for own, found in zip(features, maps, strict=True)]


def _masks(config: Config) -> dict[str, Masks]:
    return {name: Masks.of(config.of_camera(name)) for name in ("", *config.cameras)}


def _load_models(config: Config, detector: Detector | None) -> Models:
    """Each runtime is imported only if it is used, since an install may have just one."""
    if config.bundle:
        if detector:
            raise ConfigError("a bundle holds its own detector; unset bundle to use another")
        if not importlib.util.find_spec("onnxruntime"):
            raise ModelError("a bundle needs ONNX Runtime; run pip install onnxruntime")
        from ovood_ros.bundle.models import BundledModels

        return BundledModels(config)
    if not importlib.util.find_spec("torch"):
        raise ModelError("torch is not installed; set bundle to a folder from 'ovood bundle'")
    from ovood_ros.torch_models import TorchModels

    return TorchModels(config, lambda: detector or _load(config))


def _load(config: Config) -> Detector:
    """The model libraries make a million objects, which the collector would visit many times."""
    with uncollected():
        detector = load_detector(config.detector)
        gc.collect()  # Now, and not during a frame.
    return detector
