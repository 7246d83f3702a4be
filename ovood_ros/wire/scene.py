"""Fills the messages of `~/objects`, `~/tracks` and `~/detected_objects`.

Each function gives None where nothing may be published.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ovood_ros.detections import Floats
from ovood_ros.objects import VehicleObject
from ovood_ros.scene import Scene, SceneObject
from ovood_ros.wire.messages import HAZARD, Types, hypotheses, make, make_header
from ovood_ros.wire.tracks import track_message

AUTOWARE = "autoware_perception_msgs"
MAX_DEPTH_M = 2.5
"""One camera cannot see how deep an object is. It is taken to be as deep as wide, up to this."""
_LABELS = {
    "car": 1,
    "van": 1,
    "truck": 2,
    "bus": 3,
    "trailer": 4,
    "motorcycle": 5,
    "bicycle": 6,
    "cyclist": 6,
    "person": 7,
    "pedestrian": 7,
}
"""Of Autoware's `ObjectClassification`. Hazards are `UNKNOWN`: many of its modules ignore the
newer labels `ANIMAL` and `HAZARD`."""
_UNKNOWN = _UNAVAILABLE = 0
_CYLINDER = 1
_UNMEASURED = np.diag([0, 0, 0.1**2, *[math.pi**2 / 3] * 3])
"""The road's height is assumed, and nothing tells the angles."""


def box_of(found: VehicleObject) -> tuple[tuple[float, ...], tuple[float, ...], float]:
    """The centre, size and yaw of a box behind its position that faces the vehicle."""
    (x, y, z), depth_m = found.position_m, min(found.width_m, MAX_DEPTH_M)
    yaw = math.atan2(y, x)
    centre = x + math.cos(yaw) * depth_m / 2, y + math.sin(yaw) * depth_m / 2
    return (*centre, z + found.height_m / 2), (depth_m, found.width_m, found.height_m), yaw


def objects_message(types: Types, scene: Scene) -> Any | None:
    if not scene.publishable:
        return None
    header = make_header(types, scene.stamp_ns, scene.frame_id)
    detections = [_detection(types, header, own) for own in scene.objects]
    return make(types, "vision_msgs/Detection3DArray", header=header, detections=detections)


def tracks_message(types: Types, scene: Scene) -> Any | None:
    if not scene.publishable:
        return None
    return make(
        types,
        "ovood_ros/TrackArray",
        header=make_header(types, scene.stamp_ns, scene.frame_id),
        tracks=[track_message(types, own.found, own.id, own.cameras) for own in scene.objects],
        complete=scene.complete,
    )


def autoware_message(types: Types, scene: Scene) -> Any | None:
    """Autoware takes no NaN. It gets what is located, and an empty list only for a clear road."""
    located = [own.found for own in scene.objects if own.found.located]
    if not (located or (scene.complete and scene.mounted and not scene.objects)):
        return None
    header = make_header(types, scene.stamp_ns, scene.frame_id)
    objects = [_detected_object(types, found) for found in located]
    return make(types, f"{AUTOWARE}/DetectedObjects", header=header, objects=objects)


SCENE_TOPICS: dict[str, tuple[str, Callable[[Types, Scene], Any]]] = {
    "objects": ("vision_msgs/msg/Detection3DArray", objects_message),
    "tracks": ("ovood_ros/msg/TrackArray", tracks_message),
    "detected_objects": (f"{AUTOWARE}/msg/DetectedObjects", autoware_message),
}
"""Each topic's type, and the function that fills it."""


def _detection(types: Types, header: Any, own: SceneObject) -> Any:
    found = own.found
    centre, size, yaw = box_of(found)
    foot = _uncertain_pose(types, found.position_m, found)
    first = [] if found.road_user else [HAZARD]
    box = {"center": _pose(types, centre, yaw if found.located else 0.0), "size": _xyz(types, size)}
    return make(
        types,
        "vision_msgs/Detection3D",
        header=header,
        results=hypotheses(types, [*first, found.label], found.name, found.confidence, foot),
        bbox=make(types, "vision_msgs/BoundingBox3D", **box),
        id=own.id,
    )


def _detected_object(types: Types, found: VehicleObject) -> Any:
    """A cylinder with no heading, so its twist is along the vehicle's axes."""
    centre, (_, width_m, height_m), _ = box_of(found)
    moving = math.isfinite(sum(found.velocity_mps) + sum(map(sum, found.velocity_covariance)))
    linear = _xyz(types, (*found.velocity_mps, 0) if moving else (0, 0, 0))
    twist = make(types, "geometry_msgs/Twist", linear=linear, angular=_xyz(types, (0, 0, 0)))
    spread = _covariance(found.velocity_covariance) if moving else np.zeros(36)
    kinematics = make(
        types,
        f"{AUTOWARE}/DetectedObjectKinematics",
        pose_with_covariance=_uncertain_pose(types, centre, found),
        has_position_covariance=True,
        orientation_availability=_UNAVAILABLE,
        twist_with_covariance=make(
            types, "geometry_msgs/TwistWithCovariance", twist=twist, covariance=spread
        ),
        has_twist=moving,
        has_twist_covariance=moving,
    )
    label = _LABELS.get(found.label.lower(), _UNKNOWN) if found.road_user else _UNKNOWN
    kind = make(types, f"{AUTOWARE}/ObjectClassification", label=label, probability=1.0)
    shape = make(
        types,
        f"{AUTOWARE}/Shape",
        type=_CYLINDER,
        footprint=make(types, "geometry_msgs/Polygon", points=[]),
        dimensions=_xyz(types, (width_m, width_m, height_m)),
    )
    return make(
        types,
        f"{AUTOWARE}/DetectedObject",
        existence_probability=float(found.confidence),
        classification=[kind],
        kinematics=kinematics,
        shape=shape,
    )


def _xyz(types: Types, values: tuple[float, ...], kind: str = "geometry_msgs/Vector3") -> Any:
    x, y, z = map(float, values)
    return make(types, kind, x=x, y=y, z=z)


def _pose(types: Types, position: tuple[float, ...], yaw: float = 0.0) -> Any:
    turn = {"x": 0.0, "y": 0.0, "z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
    return make(
        types,
        "geometry_msgs/Pose",
        position=_xyz(types, position, "geometry_msgs/Point"),
        orientation=make(types, "geometry_msgs/Quaternion", **turn),
    )


def _uncertain_pose(types: Types, position: tuple[float, ...], found: VehicleObject) -> Any:
    fields = {"pose": _pose(types, position), "covariance": _covariance(found.covariance_m2)}
    return make(types, "geometry_msgs/PoseWithCovariance", **fields)


def _covariance(of_xy: Any) -> Floats:
    covariance = _UNMEASURED.copy()
    covariance[:2, :2] = of_xy
    return covariance.ravel()
