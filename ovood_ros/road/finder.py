"""The pipeline's road stage: one road for a frame, which the zoom, heads and filter all use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ovood_ros.config import Config
from ovood_ros.config.road import RoadConfig
from ovood_ros.detectors.protocol import Detector, Patches
from ovood_ros.frames import Road
from ovood_ros.heads.outputs import RoadMaps
from ovood_ros.road.estimate import estimated_road, far_end
from ovood_ros.road.sources import prompted_road
from ovood_ros.runtime.arrays import Array, expanded_like, on_host
from ovood_ros.views import FrameFeatures, PlacedView


class RoadHeads(Protocol):
    """The road head of each learned prompt. The first gives the frame's road."""

    def estimate(self, views: Sequence[Patches]) -> list[Array]:
        """(heads, rows * 4, columns * 4) for each view."""

    def shows_road(self, whole: Patches) -> Array:
        """(1,) whether there is a road in the view at all."""


@dataclass(frozen=True)
class FrameRoad:
    """One frame's road. The estimate stays on the device until `on_host` is called."""

    config: RoadConfig
    given: Road | None
    """From a polygon, a mask, the road prompt or the segmenter."""
    estimate: Array | None
    """Of the whole frame, if a learned prompt's file is in use."""
    maps: Sequence[RoadMaps]
    """For the heads: one for each view, with a channel for each learned prompt."""

    def on_host(self) -> tuple[Road | None, tuple[float, float] | None]:
        """The road for the filter, or None if there is none; and its far end, for the zoom."""
        if self.given or self.estimate is None:
            return self.given, far_end(self.given.probability) if self.given else None
        probability = on_host(self.estimate)
        learned = self.config.source == "learned"
        return estimated_road(probability, self.config) if learned else None, far_end(probability)


class RoadFinder:
    def __init__(self, detector: Detector, config: Config, heads: RoadHeads | None) -> None:
        """There are no `heads` where no learned prompt's file is in use."""
        self._detector, self._heads = detector, heads
        texts = {road.prompt for road in config.roads if road.source == "prompt"}
        self._prompts = {text: detector.encode_prompts([text]) for text in texts}
        self._judge = heads if config.health.enabled else None

    def __call__(
        self,
        features: Sequence[FrameFeatures],
        configs: Sequence[RoadConfig],
        supplied: Sequence[Road | None],
    ) -> list[FrameRoad]:
        """For each frame of a batch, with its camera's settings and the road that the user gave."""
        views = [view for frame in features for view in frame.features]
        estimates = iter(self._heads.estimate(views) if self._heads else ())
        roads = []
        for frame, config, given in zip(features, configs, supplied, strict=True):
            given = given or self._prompted(frame.features[0], config)
            if not given and config.source == "segmenter" and frame.segmentation:
                given = estimated_road(frame.segmentation.road, config)
            maps = [
                _maps(view, next(estimates), given, frame.size_wh)
                for view in (frame.views if self._heads else ())
            ]
            estimate = maps[0].surface[0] if maps else None
            if self._judge and estimate is not None and config.source == "learned" and not given:
                # The road head takes a grey wall for asphalt, so the view is judged as a whole too.
                estimate = estimate * self._judge.shows_road(frame.features[0])
            roads.append(FrameRoad(config, given, estimate, maps))
        return roads

    def can_preview(self, config: RoadConfig) -> bool:
        return bool(self._heads) or config.source == "prompt"

    def preview(self, whole: Any, config: RoadConfig) -> tuple[float, float] | None:
        """The road's far end from the features of the whole view, to place a first zoom."""
        if road := self._prompted(whole, config):
            return far_end(road.probability)
        return far_end(on_host(self._heads.estimate([whole])[0][0])) if self._heads else None

    def _prompted(self, whole: Any, config: RoadConfig) -> Road | None:
        if config.source != "prompt":
            return None
        [proposals] = self._detector.detect([whole], self._prompts[config.prompt])
        return prompted_road(proposals.boxes_xyxy[0], proposals.scores[0], config)


def _maps(
    view: PlacedView, estimate: Array, given: Road | None, size_wh: tuple[int, int]
) -> RoadMaps:
    if given is None:
        return RoadMaps(road=estimate, surface=estimate)
    rows, columns = estimate.shape[1:]
    road = view.resample(given.probability, size_wh, (columns, rows))
    return RoadMaps(road=expanded_like(road, estimate), surface=estimate)
