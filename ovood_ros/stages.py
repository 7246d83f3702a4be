"""The stages of `Pipeline` that run on the host. Each takes one frame and its camera's stream."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from ovood_ros.config import Config
from ovood_ros.detections import Fate, Findings, Floats, Objects
from ovood_ros.frames import Fault, Frame, Notice, Road, Segmentation
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.ground import Ground
from ovood_ros.geometry.masks import mean_inside, resized_like
from ovood_ros.health import find_faults
from ovood_ros.health.picture import featureless
from ovood_ros.objects import VehicleObject
from ovood_ros.postprocess.filters import filter_findings, rule_out
from ovood_ros.prompts.parsing import Prompt
from ovood_ros.road.finder import FrameRoad
from ovood_ros.segmenter.segmenter import Segmenter
from ovood_ros.stream import Stream
from ovood_ros.tracking import metres
from ovood_ros.tracking.camera_motion import Step, ground_at_rest
from ovood_ros.tracking.kalman import Estimates
from ovood_ros.tracking.sightings import Viewpoint
from ovood_ros.tracking.track import Track
from ovood_ros.tracking.untracked import single_frame_tracks
from ovood_ros.views import FAR_ROAD_XY

RESTART_S = 0.5
"""A stamp that goes back by more than this starts a new sequence; by less, it is only odd."""


@dataclass(frozen=True)
class Health:
    faults: tuple[Fault, ...]
    notices: tuple[Notice, ...]
    hidden_part: str = ""


class Pose(NamedTuple):
    ground: Ground | None
    """None without a mount or a calibration."""
    step: Step | None
    """None where nothing is tracked."""


class Tracked(NamedTuple):
    objects: Objects
    tracks: list[Track]
    estimates: Estimates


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
    return Health(faults, notices)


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


def follow_camera(stream: Stream, frame: Frame, config: Config) -> Pose:
    """The road's plane with the pitch of this moment, and the camera's motion."""
    if stream.still or not config.tracking.enabled:
        return Pose(ground_at_rest(frame, stream.camera.mount), None)
    _, far_road_y = stream.state.far_road_xy or FAR_ROAD_XY
    return Pose(*stream.state.motion.update(frame, stream.camera.mount, far_road_y))


def track(
    stream: Stream,
    frame: Frame,
    objects: Objects,
    anomaly_map: Floats | None,
    pose: Pose,
    prompts: frozenset[Prompt],
    config: Config,
) -> Tracked:
    """Gives ids to confirmed tracks, and keeps their weak boxes published."""
    lens = frame.calibration or Calibration.usual(frame.size_wh)
    view = Viewpoint(frame.size_wh, lens, pose.ground, stream.masks.ignored)
    if not pose.step:
        return Tracked(objects, *single_frame_tracks(objects, view))
    tracker = stream.state.tracker
    tracker.follow_settings(prompts, config.threshold)
    objects = tracker.update(objects, anomaly_map, view, pose.step)
    return Tracked(objects, tracker.tracks, tracker.reported(pose.step))


def locate(
    frame: Frame, tracked: Tracked, pose: Pose, config: Config
) -> tuple[Objects, tuple[VehicleObject, ...]]:
    """Places the published boxes on the ground, and describes the objects for a planner."""
    return metres.locate(*tracked, *pose, frame.odometry, config.vehicle)
