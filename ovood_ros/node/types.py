"""rclpy's message classes by name, as `ovood_ros.wire` asks for them, and their check at start."""

import importlib
import re
from pathlib import Path
from typing import Any

from ovood_ros.errors import OvoodError

FIELDS = {
    "builtin_interfaces/msg/Time": "sec nanosec",
    "diagnostic_msgs/msg/DiagnosticArray": "header status",
    "diagnostic_msgs/msg/DiagnosticStatus": "level name message hardware_id values",
    "diagnostic_msgs/msg/KeyValue": "key value",
    "geometry_msgs/msg/Point": "x y z",
    "geometry_msgs/msg/Pose": "position orientation",
    "geometry_msgs/msg/PoseWithCovariance": "pose covariance",
    "geometry_msgs/msg/Quaternion": "x y z w",
    "geometry_msgs/msg/Vector3": "x y z",
    "nav_msgs/msg/Odometry": "header child_frame_id pose twist",
    "sensor_msgs/msg/CameraInfo": "width height distortion_model d k r p binning_x binning_y roi",
    "sensor_msgs/msg/CompressedImage": "header format data",
    "sensor_msgs/msg/Image": "header height width encoding is_bigendian step data",
    "sensor_msgs/msg/PointCloud2": (
        "header height width fields is_bigendian point_step row_step data is_dense"
    ),
    "sensor_msgs/msg/PointField": "name offset datatype count",
    "std_msgs/msg/ColorRGBA": "r g b a",
    "std_msgs/msg/Header": "stamp frame_id",
    "std_srvs/srv/Trigger": "success message",
    "tf2_msgs/msg/TFMessage": "transforms",
    "vision_msgs/msg/Point2D": "x y",
    "vision_msgs/msg/Pose2D": "position theta",
    "vision_msgs/msg/BoundingBox2D": "center size_x size_y",
    "vision_msgs/msg/Detection2D": "header results bbox id",
    "vision_msgs/msg/Detection2DArray": "header detections",
    "vision_msgs/msg/BoundingBox3D": "center size",
    "vision_msgs/msg/Detection3D": "header results bbox id",
    "vision_msgs/msg/Detection3DArray": "header detections",
    "vision_msgs/msg/ObjectHypothesis": "class_id score",
    "vision_msgs/msg/ObjectHypothesisWithPose": "hypothesis pose",
    "visualization_msgs/msg/Marker": "header ns id type action pose scale color lifetime text",
    "visualization_msgs/msg/MarkerArray": "markers",
}
"""The fields of other packages' messages and service replies that the node reads or fills."""
_REMEDIES = {
    "vision_msgs": "install vision_msgs 4 or newer, remove any older copy from the workspace",
    "ovood_ros": "source the workspace",
}
_FIELD_LINE = re.compile(r"^[ \t]*[\w/][^\s#]*[ \t]+([a-z]\w*)", re.MULTILINE)
"""A field of a `.msg` file. The names of constants are in capitals."""


class _Types(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        module, _, kind = name.replace("/", ".").rpartition(".")
        return self.setdefault(name, getattr(importlib.import_module(module), kind))


ROS_TYPES = _Types()


def is_installed(name: str) -> bool:
    """For the types that only some cameras publish, whose packages are optional."""
    try:
        return ROS_TYPES[name] is not None
    except (ImportError, AttributeError):
        return False


def own_fields() -> dict[str, str]:
    """The fields of this package's messages by their sources, which an old build may not match."""
    package = Path(__file__).resolve().parents[1]
    folder = package / "interfaces" if (package / "interfaces").is_dir() else package.parent / "msg"
    return {
        f"ovood_ros/msg/{path.stem}": " ".join(_FIELD_LINE.findall(path.read_text("utf-8")))
        for path in sorted(folder.glob("*.msg"))
    }


def _defect(name: str, fields: str) -> str:
    """What is wrong with the installed type; empty if nothing is."""
    try:
        kind = ROS_TYPES[name].Response if "/srv/" in name else ROS_TYPES[name]
        missing = [key for key in fields.split() if key not in kind.get_fields_and_field_types()]
        if missing:
            return f"has no field '{missing[0]}'"
        type(kind).__import_type_support__()
    except AttributeError:
        return "does not exist"
    except Exception as error:  # rosidl's UnsupportedTypeSupport is no ImportError.
        return f"cannot be loaded ({' '.join(str(error).split())})"
    return ""


def check_types() -> None:
    """Refuses message packages that do not fit. rclpy would drop an unknown field in silence."""
    for name, fields in (FIELDS | own_fields()).items():
        if defect := _defect(name, fields):
            package = name.partition("/")[0]
            remedy = _REMEDIES.get(package, f"install the ROS distro's own {package}")
            raise OvoodError(f"{name} {defect}; {remedy}, and build ovood_ros again")
