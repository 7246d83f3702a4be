"""The stages of `Pipeline` that run on the host. Each takes one frame and its camera's stream."""

from dataclasses import dataclass, replace
from functools import partial

from ovood_ros.config import Config
from ovood_ros.detections import Fate, Findings, Objects
from ovood_ros.frames import Fault, Frame, Notice, Road, Segmentation
from ovood_ros.geometry.ground import with_positions
from ovood_ros.geometry.masks import mean_inside, resized_like
from ovood_ros.health import find_faults
from ovood_ros.health.picture import featureless
from ovood_ros.postprocess.filters import filter_findings, rule_out
from ovood_ros.prompts.parsing import Prompt
from ovood_ros.road.finder import FrameRoad
from ovood_ros.segmenter.segmenter import Segmenter
from ovood_ros.stream import Stream
from ovood_ros.views import FAR_ROAD_XY

RESTART_S = 0.5
"""A stamp that goes back by more than this starts a new sequence; by less, it is only odd."""


@dataclass(frozen=True)
class Health:
    faults: tuple[Fault, ...]
    notices: tuple[Notice, ...]
    elapsed_s: float | None
    """Since the camera's last frame; None where the stamps do not tell."""
    hidden_part: str = ""


def check_health(stream: Stream, frame: Frame, config: Config) -> Health:
    """Checks the stamp and the picture."""
    notices, elapsed_s = tuple(frame.problems), None
    if stream.still:
        stream.reset()
    elif stream.state.stamp_ns is not None:
        step_s = (frame.stamp_ns - stream.state.stamp_ns) / 1e9
        if step_s > 0:
            elapsed_s = step_s
        else:
            notices = (*notices, Notice.ODD_STAMP)
        if step_s < -RESTART_S:
            stream.reset()
    stream.state.stamp_ns = frame.stamp_ns
    faults: tuple[Fault, ...] = ()
    if config.health.enabled:
        faults = find_faults(frame.rgb, elapsed_s, stream.state.freeze, stream.masks.ignored)
    return Health(faults, notices, elapsed_s)


def supplied_road(stream: Stream, frame: Frame) -> Road | None:
    """The road that the user gives: with the frame, or else in the config."""
    config = stream.camera.road
    if config.source == "none":
        return None
    usable = frame.road and frame.road.probability.mean() >= config.min_area
    return frame.road if usable else stream.masks.road


def settle_road(stream: Stream, found: FrameRoad, health: Health) -> tuple[Road | None, Health]:
    """Aims the next frame's zoom at the road's far end. A missing road is a fault."""
    road, far_xy = found.on_host()
    if not stream.still:
        stream.state.far_road_xy = far_xy or stream.state.far_road_xy or FAR_ROAD_XY
    if road and _is_ignored(road, stream):
        road = None
    if road is None and stream.camera.road.source != "none":
        faults, notices = (*health.faults, Fault.NO_ROAD), (*health.notices, Notice.ROAD_LOST)
        health = replace(health, faults=faults, notices=notices)
    return road, health


def _is_ignored(road: Road, stream: Stream) -> bool:
    """Whether the `ignore` polygons leave none of the road, so that nothing could be reported."""
    if (ignored := stream.masks.ignored) is None:
        return False
    return not (resized_like(ignored, road.probability)[road.probability > 0.5] < 0.5).any()


def check_visibility(
    stream: Stream,
    maps: Segmentation,
    road: Road | None,
    segmenter: Segmenter,
    health: Health,
    config: Config,
) -> Health:
    """A road that is partly hidden is a fault. A camera that has no road has nothing to hide."""
    if not config.health.enabled or stream.camera.road.source == "none":
        return health
    part = segmenter.hidden_part(maps, road, stream.masks.ignored, stream.camera.road.min_area)
    faults = (*health.faults, Fault.OBSCURED) if part else health.faults
    return replace(health, faults=faults, hidden_part=part)


def filter_objects(
    stream: Stream,
    frame: Frame,
    findings: Findings,
    road: Road | None,
    health: Health,
    config: Config,
) -> Objects:
    """Lowers the scores of the candidates that are no hazard, and records why."""
    objects = filter_findings(findings, road, frame.size_wh, config, stream.camera)
    # Detectors answer with a box even when the picture shows nothing at all.
    if Fault.BLACK in health.faults or Fault.BLANK in health.faults:
        objects = rule_out(objects, partial(featureless, frame.rgb), Fate.BACKGROUND)
    if (ignored := stream.masks.ignored) is not None:
        limit = stream.camera.ignore_share
        objects = rule_out(
            objects, lambda boxes: mean_inside(ignored, boxes, frame.size_wh) > limit, Fate.IGNORED
        )
    return objects


def track(
    stream: Stream,
    frame: Frame,
    objects: Objects,
    health: Health,
    prompts: frozenset[Prompt],
    config: Config,
) -> Objects:
    """Gives ids to confirmed tracks, and keeps their weak boxes published."""
    if stream.still or not config.tracking.enabled:
        return objects
    tracks, width_px = stream.state.tracks, frame.size_wh[0]
    return tracks.update(objects, prompts, config.threshold, width_px, health.elapsed_s)


def locate(stream: Stream, frame: Frame, objects: Objects) -> Objects:
    """Places the published boxes on the ground, if the calibration and the mount are known."""
    calibration, mount = frame.calibration, stream.camera.mount
    if not (calibration and mount.height_m):
        return objects
    return Objects(*(with_positions(own, calibration, mount, frame.size_wh) for own in objects))
