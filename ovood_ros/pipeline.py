"""Frame in, Result out. The node, the offline tool and Python programs all call this."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ovood_ros.boxes import nms
from ovood_ros.config import Config, load_config
from ovood_ros.config.keys import changed, to_flat
from ovood_ros.config.schema import LIVE_KEYS
from ovood_ros.detections import Detections, Fate, Pixels
from ovood_ros.detectors import load_detector
from ovood_ros.detectors.protocol import Detector, Proposals
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Fault, Frame, Notice, Result, Road
from ovood_ros.prompts.ensemble import best_prompt, weighted_mean
from ovood_ros.prompts.parsing import parse_prompts
from ovood_ros.road.filter import filter_by_road
from ovood_ros.road.sources import prompted_road
from ovood_ros.runtime.check import probe_picture, start_checked
from ovood_ros.runtime.device import choose_runtime
from ovood_ros.stopwatch import Stopwatch
from ovood_ros.stream import Stream
from ovood_ros.views import PlacedView, plan_views

MAX_CANDIDATES = 100
USUAL_SIZE_WH = (1920, 1080)
MODEL_KEYS = ("detector.", "device", "precision", "fast", "views.")
"""Configs that agree on these can share a detector and its features."""

Pair = tuple[Stream, Frame]


@dataclass(frozen=True)
class Sight:
    """A frame as the detector has encoded it, whatever the prompts."""

    views: Sequence[PlacedView]
    features: Sequence[Any]


class Pipeline:
    """Holds the model and the prompts. It serves one thread at a time."""

    def __init__(self, config: Config | str = "default", detector: Detector | None = None) -> None:
        """`config` may name a preset. `detector` takes the place of the one that it names."""
        config = load_config(config) if isinstance(config, str) else config
        runtime = choose_runtime(config.device, config.precision, config.fast)
        self.detector = detector or load_detector(config.detector)
        views = [placed.view for placed in plan_views(probe_picture(USUAL_SIZE_WH), config.views)]
        texts = [prompt.value for prompt in parse_prompts(config.prompts) if prompt.kind == "text"]
        self.fallback = start_checked(self.detector, runtime, views, min(texts, default="box"))
        """Why the plain path runs although a fast one was asked for; else empty."""
        self._configure(config)

    def __call__(self, rgb: Pixels) -> Result:
        """The result for one still image: uint8 RGB, (height, width, 3)."""
        return self.process([(self.stream(still=True), Frame(rgb))])[0]

    def stream(self, camera: str = "", still: bool = False) -> Stream:
        return Stream(self.config, camera, still)

    def process(self, pairs: Sequence[Pair], sights: Sequence[Sight] | None = None) -> list[Result]:
        """One frame each from several streams, as a batch. `sights` spares encoding them again."""
        watch = Stopwatch()
        sights = self.look(pairs) if sights is None else sights
        watch.lap("encode")
        results = [
            self._interpret(stream, frame, sight, watch)
            for (stream, frame), sight in zip(pairs, sights, strict=True)
        ]
        return [replace(result, timings_ms=watch.timings_ms()) for result in results]

    def look(self, pairs: Sequence[Pair]) -> list[Sight]:
        plans = [plan_views(frame.rgb, self.config.views) for _, frame in pairs]
        features = iter(self.detector.encode_views([p.view for plan in plans for p in plan]))
        return [Sight(plan, [next(features) for _ in plan]) for plan in plans]

    def _interpret(self, stream: Stream, frame: Frame, sight: Sight, watch: Stopwatch) -> Result:
        config = self.config
        faults, notices = stream.inspect(frame)
        watch.lap("health")
        proposals = self.detector.detect(sight.features, self._encoded)
        watch.lap("detect")
        if not all(
            np.isfinite(p.scores).all() & np.isfinite(p.boxes_xyxy).all() for p in proposals
        ):
            return Result(faults=(*faults, Fault.NON_FINITE), notices=notices)
        found = Detections.concatenate(
            [self._combine(v.in_source(p)) for v, p in zip(sight.views, proposals, strict=True)]
        )
        found = found[found.scores > 0]
        found = found[nms(found.boxes_xyxy, found.scores, config.nms_iou)]
        found = found.marked(found.scores < config.threshold, Fate.BELOW_THRESHOLD)
        if not config.rank_below_threshold:
            found = found.with_fate(Fate.PUBLISHED)
        watch.lap("ensemble")
        road = self._road(stream, sight)
        if road is None and stream.camera.road.source != "none":
            notices += (Notice.ROAD_LOST,)
        found = filter_by_road(found, road, frame.size_wh, stream.camera.road, config.threshold)
        found = found.best_first()[:MAX_CANDIDATES]
        watch.lap("road")
        found, road_users = stream.follow(frame, found, Detections.empty(), config.threshold)
        watch.lap("track")
        return Result(found, road_users, road, faults, notices)

    def _combine(self, proposals: Proposals) -> Detections:
        labels = [prompt.label for prompt in self._prompts]
        weights = np.array([prompt.weight for prompt in self._prompts], np.float32)
        if self.config.combine == "mean":
            return weighted_mean(proposals, labels, weights, self.config.nms_iou)
        return best_prompt(proposals, labels, weights)

    def _road(self, stream: Stream, sight: Sight) -> Road | None:
        settings = stream.camera.road
        if settings.source == "prompt":
            prompt = self._road_prompts[settings.prompt]
            return prompted_road(self.detector.detect(sight.features[:1], prompt)[0])
        return stream.given_road

    def _configure(self, config: Config) -> None:
        prompts = parse_prompts(config.prompts)
        encode = self.detector.encode_prompts
        encoded = encode([prompt.value for prompt in prompts], config.combine == "joint")
        roads = [camera.road for camera in (config, *config.camera.values())]
        self._road_prompts = {r.prompt: encode([r.prompt]) for r in roads if r.source == "prompt"}
        self.config, self._prompts, self._encoded = config, prompts, encoded

    def update(self, values: Mapping[str, Any]) -> None:
        """Change prompts or threshold between frames. After a ConfigError nothing has changed."""
        if fixed := sorted(values.keys() - set(LIVE_KEYS)):
            raise ConfigError(f"{fixed[0]} cannot change; only {' and '.join(LIVE_KEYS)} can")
        self._configure(changed(self.config, values))

    def variant(self, config: Config) -> Pipeline:
        """A pipeline with other prompts or filters that shares this detector and its sights."""
        own, other = to_flat(self.config), to_flat(config)
        if differing := [k for k in own if k.startswith(MODEL_KEYS) and own[k] != other[k]]:
            raise ConfigError(f"{differing[0]} differs, so the features cannot be shared")
        pipeline = copy.copy(self)
        pipeline._configure(config)
        return pipeline

    def warm_up(self, size_wh: tuple[int, int] = USUAL_SIZE_WH, cameras: int = 1) -> None:
        """Run once what frames of this size will need, so that the first real one is not slow."""
        frame = Frame(probe_picture(size_wh))
        for count in range(1, cameras + 1):
            pairs = [(self.stream(), frame) for _ in range(count)]
            for _ in range(2):
                self.process(pairs)

    @property
    def seen_frames(self) -> dict[str, list[str]]:
        return {}

    @property
    def facts(self) -> dict[str, Any]:
        """What a run records beside its config, to be repeatable."""
        runtime = self.detector.runtime
        return {
            "weights_revision": self.detector.revision,
            "device": str(runtime.device),
            "precision": runtime.precision,
            "fast": runtime.fast,
            "fallback": self.fallback,
        }
