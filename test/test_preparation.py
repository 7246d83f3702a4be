from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from fakes import blob_config, blob_pipeline, scene
from recordings import load_blobs, raw, time_ns, write_rosbag2
from vehicles import link, tf

from bag_tools.bags.types import header, message
from bag_tools.runs.making import make_run
from bag_tools.runs.plan import Plan
from bag_tools.sources import Selection, find_sources
from ovood_ros.frames import Notice
from ovood_ros.geometry.vehicle import Mount
from ovood_ros.preparation import SideInputs, prepare_frame
from ovood_ros.wire.depth import BitDepth
from ovood_ros.wire.vehicle import Channel, VehicleReader

SETTINGS = {
    "image": "/cam/image",
    "mount.height_m": 1.5,
    "road.source": "mask",
    "road.mask_topic": "/road",
}
RGB = scene(((40, 100, 80, 140), 0.9))
ROAD = np.pad(np.full((90, 320), 255, np.uint8), ((90, 0), (0, 0)))
NOW = 20
"""The frame's time, in tenths of a second as are all times here. A mask lasts for ten."""


def info(model="plumb_bob", focal=300.0):
    k, d = np.array([focal, 0, 160, 0, focal, 90, 0, 0, 1]), np.array([0.01, 0, 0, 0, 0])
    fields = {"width": 320, "height": 180, "k": k, "d": d, "distortion_model": model}
    return message("sensor_msgs/msg/CameraInfo", header=header(0, ""), **fields)


def mask(stamp=NOW, pixels=ROAD, **fields):
    made = raw(pixels, stamp)
    for name, value in fields.items():
        setattr(made, name, value)
    return made


def prepared(camera_info, road_mask, mask_arrival=NOW, settings=SETTINGS):
    inputs = SideInputs("/cam/image", camera_info, road_mask, (NOW - mask_arrival) / 10)
    return prepare_frame(RGB, time_ns(NOW), inputs, blob_config(settings).of_camera(""), 1.0)


CASES = {
    "all is well": ((info(), mask(), NOW), None, ""),
    "a mask at its time limit": ((info(), mask(NOW - 10), NOW - 10), None, ""),
    "a mask without a stamp": ((info(), mask(header=header(0, "")), NOW), None, ""),
    "no CameraInfo": ((None, mask(), NOW), Notice.NO_CALIBRATION, "no calibrated"),
    "uncalibrated": ((info(focal=0.0), mask(), NOW), Notice.NO_CALIBRATION, "no calibrated"),
    "unsupported lens": ((info("omni"), mask(), NOW), Notice.NO_CALIBRATION, "'omni'"),
    "no mask yet": ((info(), None, NOW), Notice.NO_MASK, "no mask on /road"),
    "stale by stamp": ((info(), mask(NOW - 15), NOW), Notice.NO_MASK, "stale by 1.5 s"),
    "stamped ahead": ((info(), mask(NOW + 15), NOW), Notice.NO_MASK, "stale by 1.5 s"),
    "stale by arrival": ((info(), mask(), NOW - 15), Notice.NO_MASK, "stale by 1.5 s"),
    "an empty mask": ((info(), mask(pixels=0 * ROAD), NOW), Notice.NO_MASK, "under 2%"),
    "a broken mask": ((info(), mask(encoding="what"), NOW), Notice.NO_MASK, "bad mask"),
}
each_case = pytest.mark.parametrize(("inputs", "notice", "cause"), CASES.values(), ids=CASES)


@each_case
def test_an_unusable_input_is_left_out_with_its_cause_and_the_other_is_kept(inputs, notice, cause):
    frame = prepared(*inputs)
    assert list(frame.problems) == ([notice] if notice else [])
    assert cause in frame.problems.get(notice, "")
    assert (frame.calibration is None) == (notice == Notice.NO_CALIBRATION)
    assert (frame.road is None) == (notice == Notice.NO_MASK)


def test_inputs_that_the_config_does_not_ask_for_are_not_read():
    frame = prepared(info("omni"), mask(), settings={})
    assert (frame.calibration, frame.road, frame.problems) == (None, None, {})


def in_the_node(messages):
    """The node's own `Camera` gets the messages at their times, with no transport in between."""
    from ovood_ros.node import camera

    callbacks = {}

    def subscribe(node, topic, types, callback, *_, **__):
        callbacks[topic] = callback
        return SimpleNamespace(topic=topic)

    node, clock, pipeline = mock.Mock(), mock.Mock(), blob_pipeline(SETTINGS)
    node.get_clock().now().nanoseconds = time_ns(NOW)
    with mock.patch.multiple(camera, Subscriber=subscribe, time=clock):
        vehicle = VehicleReader(pipeline.config.vehicle)
        own = camera.Camera(node, pipeline.config, "", vehicle, lambda: None)
        for topic, at_ns, content in messages:
            clock.monotonic.return_value = (at_ns - time_ns(0)) / 1e9
            callbacks[topic](content)
    return pipeline.process([(pipeline.stream(), own.prepare(own.take(), BitDepth()))])[0]


def offline(messages, folder):
    config, bag = blob_config(SETTINGS), write_rosbag2(folder / "bag", messages)
    plan = Plan(config, find_sources([bag], Selection(("/cam/image",)), config), Selection())
    with mock.patch("ovood_ros.pipeline.load_detector", load_blobs):
        [record] = make_run(plan, Path(folder, "run")).records()
    return record.result


@each_case
def test_the_node_and_the_offline_tool_give_the_same_result(inputs, notice, cause, ros, tmp_path):
    camera_info, road_mask, mask_arrival = inputs
    messages = [
        ("/cam/camera_info", time_ns(0), camera_info),
        ("/road", time_ns(mask_arrival), road_mask),
        ("/cam/image", time_ns(NOW), raw(RGB, NOW)),
    ]
    messages = [entry for entry in messages if entry[2]]
    # A bag needs some mask. This one comes too late for the frame.
    stored = offline([*messages, ("/road", time_ns(NOW + 1), mask())], tmp_path)
    live = in_the_node(messages)
    assert (stored.faults, stored.notices) == (live.faults, live.notices)
    assert live.notices[:1] == ((notice,) if notice else ())
    assert stored.hazards.scores.tolist() == live.hazards.scores.tolist() != []
    np.testing.assert_array_equal(stored.hazards.positions_m, live.hazards.positions_m)
    assert np.isnan(live.hazards.positions_m).all() == (notice == Notice.NO_CALIBRATION)


def test_a_mount_from_the_config_is_in_the_vehicles_frame_and_needs_no_transform():
    config = blob_config({"mount.height_m": 1.5, "vehicle.frame_height_m": 0.4})
    reader = VehicleReader(config.vehicle)
    reader.add(Channel.STATIC, tf(link("base_link", "lidar")))
    inputs = SideInputs("", info(), vehicle=reader.state("camera", 0))
    frame = prepare_frame(RGB, 0, inputs, config, 1.0)
    assert (frame.mount, frame.problems) == (Mount(1.5, road_z_m=-0.4, frame_id="base_link"), {})
