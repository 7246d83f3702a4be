import numpy as np
import pytest
from fakes import blob_config, scene
from node.rig import header

from ovood_ros.frames import Frame, Result
from ovood_ros.geometry.camera import Calibration
from ovood_ros.node.session import Session
from ovood_ros.node.types import ROS_TYPES

pytestmark = pytest.mark.ros


@pytest.mark.parametrize(
    ("topic", "made"),
    [
        (None, []),
        ("hazard_points", ["marking_points"]),
        ("clearing_points", ["clearing_points"]),
        ("markers", ["marker_array"]),
        ("debug_image", ["annotate_result"]),
        ("anomaly_map", ["probability_image"]),
    ],
)
def test_only_what_somebody_subscribes_to_is_made(ros, monkeypatch, topic, made):
    from ovood_ros.node import outputs
    from ovood_ros.node.camera import Camera

    calls, config = [], blob_config({"mount.height_m": 1.5})
    for name in "annotate_result", "marker_array", "probability_image":
        monkeypatch.setattr(outputs, name, lambda *_, name=name, **__: calls.append(name))
    for name in "marking_points", "clearing_points":
        points = lambda _, name=name: calls.append(name) or outputs.NO_POINTS  # noqa: E731
        monkeypatch.setattr(outputs.Surroundings, name, points)
    with Session() as session:
        node = session.node
        under_test = outputs.Outputs(
            node, Camera(node, config, "", None, lambda: None), config.node
        )
        if topic:
            node.create_subscription(ROS_TYPES[outputs.TOPICS[topic][0]], f"~/{topic}", print, 1)
        frame = Frame(scene(), calibration=Calibration((320, 180), (1, 1), (0, 0)))
        under_test.show(header(), frame, Result(anomaly_map=np.zeros((9, 16))))
        under_test.close()
    assert calls == made
