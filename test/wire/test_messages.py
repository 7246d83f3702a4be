from dataclasses import replace

import numpy as np
import pytest

from bag_tools.bags.types import typestore
from ovood_ros.detections import Detections, Fate
from ovood_ros.frames import Fault, Result
from ovood_ros.wire import messages
from ovood_ros.wire.status import result_of, status_message

FOUND = replace(
    Detections.of(
        [[10, 20, 50, 40], [0, 0, 5, 5]], [0.75, 0.1], ["crate", "boar"], ["cargo > box", ""]
    ),
    fates=np.array([Fate.PUBLISHED, Fate.OFF_ROAD], np.uint8),
    track_ids=np.array([7, -1]),
    positions_m=np.array([[1, 2, 30], [np.nan] * 3], np.float32),
    covariances_m2=np.array([np.diag([1, 2, 3]), np.full((3, 3), np.nan)], np.float32),
)
STORE = typestore()
HEADER = messages.make_header(STORE.types, 1_500_000_000, "optical")


def through_bytes(message):
    kind = message.__msgtype__
    return STORE.deserialize_cdr(STORE.serialize_cdr(message, kind), kind)


def test_only_published_boxes_become_hazards():
    (hazard,) = through_bytes(
        messages.hazards_message(STORE.types, HEADER, Result(FOUND))
    ).detections
    assert [r.hypothesis.class_id for r in hazard.results] == ["hazard", "crate", "cargo", "box"]
    assert (hazard.id, hazard.bbox.center.position.x, hazard.bbox.size_y) == ("7", 30, 20)
    pose = hazard.results[0].pose
    assert pose.pose.position.z == 30 and pose.covariance[[0, 7, 14]].tolist() == [1, 2, 3]
    assert messages.stamp_ns(hazard.header) == 1_500_000_000


@pytest.mark.parametrize("fill", [messages.hazards_message, messages.road_users_message])
def test_an_untrusted_frame_publishes_what_it_found_but_never_nothing(fill):
    assert fill(STORE.types, HEADER, Result()).detections == []
    assert fill(STORE.types, HEADER, Result(faults=(Fault.BLACK,))) is None
    assert fill(STORE.types, HEADER, Result(FOUND, FOUND, faults=(Fault.FROZEN,))).detections


def test_a_full_status_holds_the_whole_result():
    result = Result(FOUND, FOUND[:1], None, (Fault.SMEARED,), (), {"total": 2.5})
    rest = {"error": "", "latency_ms": 3.0, "processed": 1, "dropped": 0, "failed": 0}
    status = status_message(STORE.types, result, True, header=HEADER, **rest)
    assert repr(result_of(through_bytes(status))) == repr(result)


@pytest.mark.parametrize("full", [True, False])
def test_every_status_names_the_hidden_part_and_a_full_one_holds_the_map_and_the_masks(full):
    masks = [np.tri(2, 3, dtype=bool), None, np.eye(4, 1, dtype=bool)]
    found = Detections.of([(0, 0, 9, 9)] * 3, [0.5] * 3, ["a"] * 3, masks=masks)
    anomaly_map = np.linspace(0, 1, 6, dtype=np.float32).reshape(2, 3)
    result = Result(found, anomaly_map=anomaly_map, hidden_part="far left")
    rest = {"error": "", "latency_ms": 3.0, "processed": 1, "dropped": 0, "failed": 0}
    status = status_message(STORE.types, result, full, header=HEADER, **rest)
    expected = result if full else Result(hidden_part="far left")
    assert repr(result_of(through_bytes(status))) == repr(expected)


def test_the_message_names_each_fate_by_its_number():
    constants, _ = STORE.fielddefs["ovood_ros/msg/Candidates"]
    assert {name: value for name, _, value in constants} == {fate.name: fate for fate in Fate}


@pytest.mark.ros
def test_rclpy_and_rosbags_fill_the_same_message(require):
    try:
        from rclpy.serialization import serialize_message
    except ImportError:
        require("needs ROS")
    from ovood_ros.node.types import ROS_TYPES

    header = messages.make_header(ROS_TYPES, 1_500_000_000, "optical")
    for fill, content in [
        (messages.hazards_message, Result(FOUND)),
        (messages.cloud_message, np.arange(6.0).reshape(2, 3)),
        (messages.cloud_message, np.empty((0, 3))),
    ]:
        offline = fill(STORE.types, HEADER, content)
        live = serialize_message(fill(ROS_TYPES, header, content))
        assert repr(STORE.deserialize_cdr(live, offline.__msgtype__)) == repr(
            through_bytes(offline)
        )
