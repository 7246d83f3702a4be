"""Message packages that do not fit are refused at the start."""

import sys

import pytest
from fakes import scene
from node.rig import BLOB_NODE, Rig

from bag_tools.bags.types import typestore
from ovood_ros.detections import Detections
from ovood_ros.frames import Result
from ovood_ros.node import types
from ovood_ros.wire import messages

OLD_FIELDS = "{0}.get_fields_and_field_types = lambda: dict.fromkeys({1})"


def test_the_fields_of_the_packages_own_messages_are_those_of_their_definitions():
    own = types.own_fields()
    assert "ovood_ros/msg/FrameStatus" in own
    for name, fields in own.items():
        assert fields.split() == [key for key, _ in typestore().fielddefs[name][1]]


def test_every_field_that_the_node_fills_is_checked(monkeypatch):
    filled, make = set(), messages.make

    def recording(kinds, name, /, **fields):
        filled.update((name.replace("/", "/msg/"), key) for key in fields)
        return make(kinds, name, **fields)

    monkeypatch.setattr(messages, "make", recording)
    kinds, found = typestore().types, Detections.of([[0, 0, 9, 9]], [0.9], ["box"])
    stamp = messages.make_header(kinds, 0, "optical")
    messages.hazards_message(kinds, stamp, Result(found))
    messages.cloud_message(kinds, stamp, found.positions_m)
    messages.image_message(kinds, stamp, scene())
    assert ("vision_msgs/msg/Point2D", "x") in filled
    assert filled <= {(name, key) for name, keys in types.FIELDS.items() for key in keys.split()}


@pytest.mark.ros
@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            "import vision_msgs.msg as m; del m.Point2D, m.Pose2D",
            "vision_msgs/msg/Point2D does not exist; install vision_msgs 4 or newer",
        ),
        (
            "import vision_msgs.msg as m; "
            + OLD_FIELDS.format("m.ObjectHypothesis", ["id", "score"]),
            "vision_msgs/msg/ObjectHypothesis has no field 'class_id'; install vision_msgs 4",
        ),
        (
            "import ovood_ros.msg as m; " + OLD_FIELDS.format("m.FrameStatus", ["header"]),
            "FrameStatus has no field 'trusted'; source the workspace, and build ovood_ros again",
        ),
        (
            "sys.modules['visualization_msgs'] = None",
            "install the ROS distro's own visualization_msgs",
        ),
        (
            "sys.modules['vision_msgs.vision_msgs_s__rosidl_typesupport_c'] = None",
            "vision_msgs/msg/Point2D cannot be loaded",
        ),
    ],
)
def test_a_package_that_does_not_fit_ends_the_start_with_its_cause(ros, change, said):
    code = f"import runpy, sys; {change}; runpy.run_path({BLOB_NODE[1]!r}, run_name='__main__')"
    with Rig({}, command=(sys.executable, "-c", code)) as rig:
        assert rig.process.wait(120) == 2
        assert said in rig.log().splitlines()[-1] and "Traceback" not in rig.log()
