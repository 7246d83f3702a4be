"""The pipeline's filter stage. Each step lowers scores and records the box's fate."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ovood_ros.config import Config
from ovood_ros.config.vehicle import CameraConfig
from ovood_ros.detections import Detections, Fate, Findings, Floats, Objects
from ovood_ros.frames import Road
from ovood_ros.geometry.nms import nms
from ovood_ros.postprocess.road_filter import filter_by_road, road_around
from ovood_ros.postprocess.road_users import lying_down

MAX_CANDIDATES = 100


def filter_findings(
    findings: Findings,
    road: Road | None,
    size_wh: tuple[int, int],
    config: Config,
    camera: CameraConfig,
) -> Objects:
    """Applies the threshold, background prompts, road users and the road, in that order."""
    threshold, found = config.threshold, findings.candidates
    found = found.marked(found.scores < threshold, Fate.BELOW_THRESHOLD)
    found = found.scaled(findings.background_factors, threshold, Fate.BACKGROUND)
    found = found.scaled(findings.road_user_factors, threshold, Fate.ROAD_USER)
    found = filter_by_road(found, road, size_wh, camera.road, threshold)
    if len(down := fallen(findings.road_users, road, size_wh, config, camera)):
        both = Detections.concatenate([down, found])
        found = both[nms(both.boxes_xyxy, both.scores, config.nms_iou)]
    if not config.rank_below_threshold:
        found = found[found.raw_scores >= threshold]
    return Objects(found.best_first(MAX_CANDIDATES), findings.road_users)


def fallen(
    users: Detections,
    road: Road | None,
    size_wh: tuple[int, int],
    config: Config,
    camera: CameraConfig,
) -> Detections:
    """The road users that lie in the lane, and so are hazards too."""
    down = lying_down(users, config.fallen)
    if len(down) and road is not None:
        around = road_around(road, down.boxes_xyxy, size_wh, camera.road)
        down = down[np.median(around, axis=0) >= config.fallen.min_road]
    return down[down.scores >= config.threshold] if len(down) else down


def rule_out(objects: Objects, test: Callable[[Floats], NDArray[np.bool_]], fate: Fate) -> Objects:
    """Where `test` holds for its box, a candidate gets a score of 0 and a road user is dropped."""
    candidates, users = objects
    rows = test(np.concatenate([candidates.boxes_xyxy, users.boxes_xyxy]))
    if not rows.any():
        return objects
    kept_candidates, kept_users = np.split(~rows, [len(candidates)])
    return Objects(candidates.scaled(kept_candidates, 0, fate).best_first(), users[kept_users])
