"""Hazards and road users as boxes in RViz."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Vector3
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ovood_ros.detections import shown_name
from ovood_ros.drawing import HAZARD, ROAD_USER
from ovood_ros.frames import Result
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.ground import extents_m

TEXT_HEIGHT_M = 0.4


def marker_array(
    header: Any,
    result: Result,
    calibration: Calibration | None,
    size_wh: tuple[int, int],
    lifetime_s: float,
) -> Any:
    """Each array deletes the one before it, and expires if no other follows."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    lifetime = Duration(seconds=lifetime_s).to_msg()
    groups = ("hazards", result.hazards, HAZARD), ("road_users", result.road_users, ROAD_USER)
    for name, found, rgb in groups:
        found = found[np.isfinite(found.positions_m[:, 2])]
        red, green, blue = (channel / 255 for channel in rgb)
        colour = ColorRGBA(r=red, g=green, b=blue, a=0.8)
        for row, (width, height) in enumerate(extents_m(found, calibration, size_wh).tolist()):
            x, y, z = found.positions_m[row].tolist()
            shared = {"header": header, "id": row, "color": colour, "lifetime": lifetime}
            # In an optical frame y points down. Nothing shows an object's depth: take its width.
            box = Marker(
                ns=name,
                type=Marker.CUBE,
                pose=Pose(position=Point(x=x, y=y - height / 2, z=z + width / 2)),
                scale=Vector3(x=width, y=height, z=width),
                **shared,
            )
            label = Marker(
                ns=f"{name}/labels",
                type=Marker.TEXT_VIEW_FACING,
                pose=Pose(position=Point(x=x, y=y - height - TEXT_HEIGHT_M, z=z)),
                scale=Vector3(z=TEXT_HEIGHT_M),
                text=f"{shown_name(found.labels[row], found.names[row])} {found.scores[row]:.2f}",
                **shared,
            )
            markers += [box, label]
    return MarkerArray(markers=markers)
