"""The tf and odometry of a small vehicle, and what its camera sees."""

import numpy as np
from fakes import scene
from recordings import START_NS, raw, time_ns
from scipy.spatial.transform import Rotation

from bag_tools.bags.types import header, message

OPTICAL = (-0.5, 0.5, -0.5, 0.5)
LEVEL = (0.0, 0.0, 0.0, 1.0)
CAMERA_XYZ = (2.0, 0.0, 1.5)
FOCAL_PX = 300.0
SPEED_MPS = 5.0
CRATE_M = 20.0
"""From the vehicle's origin at the start. It is 1 m wide and high."""


def at(time_s):
    return START_NS + round(time_s * 1e9)


def turned(yaw=0.0, pitch=0.0, roll=0.0):
    return tuple(Rotation.from_euler("ZYX", [yaw, pitch, roll]).as_quat())


def _filled(kind, values):
    return message(f"geometry_msgs/msg/{kind}", **dict(zip("xyzw", map(float, values))))  # noqa: B905


def link(parent, child, xyz=(0, 0, 0), quaternion=LEVEL, time_s=0.0):
    made = message(
        "geometry_msgs/msg/TransformStamped",
        header=header(at(time_s), parent),
        child_frame_id=child,
    )
    made.transform.translation = _filled("Vector3", xyz)
    made.transform.rotation = _filled("Quaternion", quaternion)
    return made


def tf(*links):
    return message("tf2_msgs/msg/TFMessage", transforms=list(links))


def odometry(time_s, linear=(0, 0, 0), yaw_rate=0, xyz=(0, 0, 0), quaternion=LEVEL, child=None):
    made = message("nav_msgs/msg/Odometry", header=header(at(time_s), "odom"))
    made.child_frame_id = "base_link" if child is None else child
    made.pose.pose.position = _filled("Point", xyz)
    made.pose.pose.orientation = _filled("Quaternion", quaternion)
    made.twist.twist.linear = _filled("Vector3", linear)
    made.twist.twist.angular.z = float(yaw_rate)
    return made


def camera_info():
    k = np.array([FOCAL_PX, 0, 159.5, 0, FOCAL_PX, 89.5, 0, 0, 1])
    return message("sensor_msgs/msg/CameraInfo", width=320, height=180, k=k)


def crate_m(index):
    return CRATE_M - SPEED_MPS * index / 10


def picture(index, camera_y_m=0.0):
    scale = FOCAL_PX / (crate_m(index) - CAMERA_XYZ[0])
    box = np.array([160, 90, 160, 90]) + scale * np.array(
        [camera_y_m - 0.5, 0.5, camera_y_m + 0.5, 1.5]
    )
    return scene((box.round().astype(int), 0.95))


def approach(count, space="", camera="front", camera_y_m=0.0):
    """Bag entries of a drive up to the crate, with odometry at 50 Hz."""
    xyz = np.add(CAMERA_XYZ, (0, camera_y_m, 0))
    entries = [
        (f"{space}/tf_static", at(0), tf(link("base_link", f"{camera}_link", xyz))),
        (f"{space}/tf_static", at(0), tf(link(f"{camera}_link", camera, quaternion=OPTICAL))),
        (f"{space}/{camera}/camera_info", at(0), camera_info()),
    ]
    for time_s in np.arange(-5, 5 * count) / 50 + 0.005:
        place = (SPEED_MPS * time_s, 0, 0)
        entries += [
            (f"{space}/tf", at(time_s), tf(link("odom", "base_link", place, time_s=time_s))),
            (f"{space}/odom", at(time_s), odometry(time_s, (SPEED_MPS, 0, 0), xyz=place)),
        ]
    for index in range(count):
        image = raw(picture(index, camera_y_m), index)
        image.header.frame_id = camera
        entries.append((f"{space}/{camera}/image", time_ns(index) + 3 * 10**7, image))
    return sorted(entries, key=lambda entry: entry[1])
