"""Hazards and road users as boxes in RViz, each with its distance."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.duration import Duration
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ovood_ros.detections import shown_name
from ovood_ros.drawing import HAZARD, ROAD_USER
from ovood_ros.node.surroundings import Surroundings
from ovood_ros.objects import VehicleObject
from ovood_ros.wire.scene import box_of

TEXT_HEIGHT_M = 0.4


def marker_array(header: Any, around: Surroundings | None, lifetime_s: float) -> Any:
    """Each array deletes the one before it, and expires if no other follows."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    shared = {"header": header, "lifetime": Duration(seconds=lifetime_s).to_msg()}
    for number, found in enumerate(around.obstacles if around else ()):
        assert around
        markers += _markers(found, around, id=number, **shared)
    return MarkerArray(markers=markers)


def _markers(found: VehicleObject, around: Surroundings, **shared: Any) -> list[Any]:
    name, rgb = ("road_users", ROAD_USER) if found.road_user else ("hazards", HAZARD)
    red, green, blue = (channel / 255 for channel in rgb)
    shared["color"] = ColorRGBA(r=red, g=green, b=blue, a=0.3 if found.unseen_s else 0.8)
    centre, (depth, width, height), yaw = box_of(found)
    points = np.array([centre, np.add(found.position_m, (0, 0, height + TEXT_HEIGHT_M))])
    middle, above = (Point(x=x, y=y, z=z) for x, y, z in around.in_image_frame(points).tolist())
    turn = Rotation.from_matrix(around.rotation) * Rotation.from_euler("z", yaw)
    x, y, z, w = turn.as_quat().tolist()
    box = Marker(
        ns=name,
        type=Marker.CUBE,
        pose=Pose(position=middle, orientation=Quaternion(x=x, y=y, z=z, w=w)),
        scale=Vector3(x=depth, y=width, z=height),
        **shared,
    )
    label = Marker(
        ns=f"{name}/labels",
        type=Marker.TEXT_VIEW_FACING,
        pose=Pose(position=above),
        scale=Vector3(z=TEXT_HEIGHT_M),
        text=_caption(found),
        **shared,
    )
    return [box, label]


def _caption(found: VehicleObject) -> str:
    text = f"{shown_name(found.label, found.name)} {found.confidence:.2f}\n{found.range_m:.1f} m"
    urgent = found.in_path and math.isfinite(found.time_to_contact_s)
    return f"{text}, {found.time_to_contact_s:.1f} s" if urgent else text
