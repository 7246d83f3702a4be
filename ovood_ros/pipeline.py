"""Frame in, Result out. The node, the offline tool and Python programs all call this."""

from __future__ import annotations

import copy
import gc
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from ovood_ros.config import Config, load_config
from ovood_ros.config.keys import changed, to_flat
from ovood_ros.config.schema import LIVE_KEYS
from ovood_ros.detections import Fate, Pixels
from ovood_ros.detectors import load_detector
from ovood_ros.detectors.protocol import Detector, EmbeddingDetector
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Fault, Frame, Notice, Result, Road
from ovood_ros.prompts.calibrated import CalibratedScorer
from ovood_ros.prompts.exemplars import Album
from ovood_ros.prompts.learned import SHIPPED, LearnedPrompt, load_learned
from ovood_ros.prompts.naming import Namer
from ovood_ros.prompts.parsing import parse_prompts
from ovood_ros.prompts.raw import RawScorer
from ovood_ros.prompts.scorer import Findings, Scorer
from ovood_ros.road.estimate import estimated_road, far_end
from ovood_ros.road.filter import filter_by_road
from ovood_ros.road.sources import prompted_road
from ovood_ros.road_users import fallen, with_fallen
from ovood_ros.runtime.check import probe_picture, start_checked
from ovood_ros.runtime.collector import uncollected
from ovood_ros.runtime.device import choose_runtime
from ovood_ros.stopwatch import Stopwatch
from ovood_ros.stream import Masks, Stream
from ovood_ros.views import FAR_ROAD_XY, Sight, plan_views, whole_view

MAX_CANDIDATES = 100
USUAL_SIZE_WH = (1920, 1080)
MODEL_KEYS = ("detector.", "device", "precision", "fast", "views.")
"""Configs that agree on these can share a detector and its features."""

Pair = tuple[Stream, Frame]


def _masks(config: Config) -> dict[str, Masks]:
    return {name: Masks.of(config.of_camera(name)) for name in ("", *config.cameras)}


def _load(config: Config) -> Detector:
    """The model libraries make a million objects, which the collector would visit many times."""
    with uncollected():
        detector = load_detector(config.detector)
        gc.collect()  # Now, and not during a frame.
    return detector


class Pipeline:
    """Holds the model and the prompts. It serves one thread at a time."""

    def __init__(self, config: Config | str = "default", detector: Detector | None = None) -> None:
        """`config` may name a preset. `detector` takes the place of the one that it names."""
        config = load_config(config) if isinstance(config, str) else config
        config.check_can_publish()
        self._masks = _masks(config)  # First, so that a bad mask file is refused at once.
        runtime = choose_runtime(config.device, config.precision, config.fast, config.detector.name)
        self.detector = detector or _load(config)
        views = [placed.view for placed in plan_views(probe_picture(USUAL_SIZE_WH), config.views)]
        texts = [prompt.value for prompt in parse_prompts(config.prompts) if prompt.kind == "text"]
        self.fallback = start_checked(self.detector, runtime, views, min(texts, default="box"))
        """Why a slower device or path runs than was asked for; else empty."""
        self._namer: Namer | None = None
        self._album = Album(cast(EmbeddingDetector, self.detector))
        self._configure(config)

    def __call__(self, rgb: Pixels) -> Result:
        """The result for one still image: uint8 RGB, (height, width, 3)."""
        return self.process([(self.stream(still=True), Frame(rgb))])[0]

    def stream(self, camera: str = "", still: bool = False) -> Stream:
        return Stream(self.config, camera, still, self._masks[camera])

    def process(self, pairs: Sequence[Pair], sights: Sequence[Sight] | None = None) -> list[Result]:
        """One frame each from several streams, as a batch. `sights` spares encoding them again."""
        watch = Stopwatch()
        sights = self.look(pairs) if sights is None else sights
        watch.lap("encode")
        # A GPU is still at work, so this costs no time here.
        states = [stream.inspect(frame) for stream, frame in pairs]
        watch.lap("health")
        findings = self._scorer.find(sights, self.config.threshold)
        watch.lap("detect")
        results = [
            self._decide(*pair, sight, found, *state, watch)
            for pair, sight, found, state in zip(pairs, sights, findings, states, strict=True)
        ]
        return [replace(result, timings_ms=watch.timings_ms()) for result in results]

    def look(self, pairs: Sequence[Pair]) -> list[Sight]:
        """Zoom goes where the last frame's road ended; a first frame is seen whole to find out."""
        views, encode = self.config.views, self.detector.encode_views
        far = [stream.far_road_xy for stream, _ in pairs]
        whole: dict[int, Any] = {}
        if views.zoom and isinstance(self._scorer, CalibratedScorer) and None in far:
            new = [i for i, xy in enumerate(far) if xy is None]
            seen = encode([whole_view(pairs[i][1].rgb, views.side_px) for i in new])
            for i, patches, road in zip(new, seen, self._scorer.road_maps(seen), strict=True):
                whole[i], far[i] = patches, far_end(road)
        plans = [
            plan_views(frame.rgb, views, xy) for (_, frame), xy in zip(pairs, far, strict=True)
        ]
        wanted = [plan[i in whole :] for i, plan in enumerate(plans)]
        features = iter(encode([p.view for plan in wanted for p in plan]) if any(wanted) else ())
        return [
            Sight(plan, ([whole[i]] if i in whole else []) + [next(features) for _ in wanted[i]])
            for i, plan in enumerate(plans)
        ]

    def _decide(
        self,
        stream: Stream,
        frame: Frame,
        sight: Sight,
        seen: Findings | None,
        faults: tuple[Fault, ...],
        notices: tuple[Notice, ...],
        watch: Stopwatch,
    ) -> Result:
        config, threshold = self.config, self.config.threshold
        if seen is None:
            return Result(faults=(*faults, Fault.NON_FINITE), notices=notices)
        road = self._road(stream, sight, seen)
        if road is None and stream.camera.road.source != "none":
            faults, notices = (*faults, Fault.NO_ROAD), (*notices, Notice.ROAD_LOST)
        watch.lap("road")
        found = seen.candidates.marked(seen.candidates.scores < threshold, Fate.BELOW_THRESHOLD)
        found = found.scaled(seen.background, threshold, Fate.BACKGROUND)
        found = found.scaled(seen.unexplained, threshold, Fate.ROAD_USER)
        found = filter_by_road(found, road, frame.size_wh, stream.camera.road, threshold)
        down = fallen(seen.road_users, road, frame.size_wh)
        found = with_fallen(found, down, threshold, config.nms_iou)
        if not config.rank_below_threshold:
            found = found[found.raw_scores >= threshold]
        found = found.best_first(MAX_CANDIDATES)
        watch.lap("filter")
        stream.use_prompts(self._prompts)
        found, road_users = stream.follow(frame, found, seen.road_users, threshold)
        watch.lap("track")
        return Result(found, road_users, road, faults, notices)

    def _road(self, stream: Stream, sight: Sight, seen: Findings) -> Road | None:
        settings, road = stream.camera.road, stream.given_road
        if settings.source == "prompt":
            prompt = self._road_prompts[settings.prompt]
            road = prompted_road(self.detector.detect(sight.features[:1], prompt)[0])
        elif settings.source == "learned" and seen.road is not None:
            road = estimated_road(seen.road)
        guide = road.probability if seen.road is None and road else seen.road
        if guide is not None and self.config.views.zoom and not stream.still:
            stream.far_road_xy = far_end(guide) or stream.far_road_xy or FAR_ROAD_XY
        return road

    def _configure(self, config: Config, learned: Sequence[LearnedPrompt] = ()) -> None:
        scorer: Scorer
        namer = self._namer if self._namer and self._namer.tree == config.names else None
        if config.learned_feature:
            detector = cast(EmbeddingDetector, self.detector)
            names = [p.value for p in parse_prompts(config.prompts) if p.kind == "learned"]
            learned = learned or [load_learned(name, detector) for name in names or [SHIPPED]]
            if config.names != "none":
                namer = namer or Namer(detector, config.names)
            heads = [prompt.head for prompt in learned]
            scorer = CalibratedScorer(detector, config, heads, self._album, namer)
        else:
            scorer = RawScorer(self.detector, config)
        asked = {road.prompt for road in config.roads if road.source == "prompt"}
        self._road_prompts = {text: self.detector.encode_prompts([text]) for text in asked}
        self._prompts = frozenset(parse_prompts(config.prompts))
        self.config, self._scorer, self._learned, self._namer = config, scorer, learned, namer

    def update(self, values: Mapping[str, Any]) -> None:
        """Change prompts or threshold between frames. After a ConfigError nothing has changed."""
        if fixed := sorted(values.keys() - set(LIVE_KEYS)):
            raise ConfigError(f"{fixed[0]} cannot change; only {' and '.join(LIVE_KEYS)} can")
        config = changed(self.config, values)
        config.check_can_publish()
        if "prompts" in values:  # Even the same ones, as their files may have changed.
            self._configure(config)
        self.config = config

    def variant(self, config: Config, learned: Sequence[LearnedPrompt] = ()) -> Pipeline:
        """A pipeline with other prompts or filters that shares this detector and its sights.

        `learned` takes the place of the files that the config's learned prompts name.
        """
        own, other = to_flat(self.config), to_flat(config)
        if differing := [k for k in own if k.startswith(MODEL_KEYS) and own[k] != other[k]]:
            raise ConfigError(f"{differing[0]} differs, so the features cannot be shared")
        pipeline = copy.copy(self)
        pipeline._masks = _masks(config)
        pipeline._configure(config, learned)
        return pipeline

    def warm_up(self, size_wh: tuple[int, int] = USUAL_SIZE_WH, cameras: int = 1) -> float:
        """Run once what frames of this size will need, so that the first real one is not slow.

        Returns the mean seconds that a batch took.
        """
        frame = Frame(probe_picture(size_wh))
        # Each number of cameras has its own graphs, and so has a stream's first frame.
        counts, frames = (
            (range(1, cameras + 1), 2) if self.detector.runtime.graphs else ([cameras], 1)
        )
        start_s = time.monotonic()
        for count in counts:
            pairs = [(self.stream(), frame) for _ in range(count)]
            for _ in range(frames):
                self.process(pairs)
        return (time.monotonic() - start_s) / (len(counts) * frames)

    @property
    def seen_frames(self) -> dict[str, list[str]]:
        """Fingerprints of the frames that the learned prompts have used, by use."""
        uses = [item for prompt in self._learned for item in prompt.seen_frames.items()]
        return {use: [m for own, marks in uses if own == use for m in marks] for use, _ in uses}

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
