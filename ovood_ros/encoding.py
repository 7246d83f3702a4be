"""The pipeline's first stage: aims the zoom, and runs the image encoder on every view."""

from collections.abc import Sequence
from typing import Any

from ovood_ros.config.schema import ViewsConfig
from ovood_ros.detectors.protocol import Detector
from ovood_ros.frames import Frame
from ovood_ros.road.estimate import far_end
from ovood_ros.road.finder import RoadFinder
from ovood_ros.stages import supplied_road
from ovood_ros.stream import Stream
from ovood_ros.views import FrameFeatures, plan_views, whole_view


def encode_frames(
    detector: Detector,
    roads: RoadFinder,
    pairs: Sequence[tuple[Stream, Frame]],
    config: ViewsConfig,
) -> list[FrameFeatures]:
    """The zoom goes to the far end of the supplied road, or else of the last frame's road.

    Where there is neither, the whole view is encoded first, to find the road in it. Otherwise all
    views of all frames go through the encoder in one call.
    """
    far = [_known_far_end(*pair) if config.zoom else None for pair in pairs]
    unaimed = [
        i
        for i, (stream, _) in enumerate(pairs)
        if config.zoom and far[i] is None and roads.can_preview(stream.camera.road)
    ]
    encoded: list[list[Any]] = [[] for _ in pairs]
    if unaimed:
        views = [whole_view(pairs[i][1].rgb, config.side_px) for i in unaimed]
        for i, whole in zip(unaimed, detector.encode_views(views), strict=True):
            encoded[i], far[i] = [whole], roads.preview(whole, pairs[i][0].camera.road)

    plans = [plan_views(frame.rgb, config, xy) for (_, frame), xy in zip(pairs, far, strict=True)]
    missing = [(i, p.view) for i, plan in enumerate(plans) for p in plan[len(encoded[i]) :]]
    if missing:
        outputs = detector.encode_views([view for _, view in missing])
        for (i, _), features in zip(missing, outputs, strict=True):
            encoded[i].append(features)
    return [FrameFeatures(plan, own) for plan, own in zip(plans, encoded, strict=True)]


def _known_far_end(stream: Stream, frame: Frame) -> tuple[float, float] | None:
    road = supplied_road(stream, frame)
    return far_end(road.probability) if road else stream.state.far_road_xy
