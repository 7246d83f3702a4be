from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from fakes import blob_config, scene
from node.rig import BLOB_NODE
from recordings import BLOBS, load_blobs, time_ns, write_rosbag2

from bag_tools.bags.types import header, message
from bag_tools.cli import main
from bag_tools.runs.folder import Run
from bag_tools.sources import find_sources
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Fault
from ovood_ros.wire.depth import BitDepth
from ovood_ros.wire.images import decode_message

GREY = scene()[..., 1].astype(np.uint16)
CAPPED = np.random.default_rng(0).normal(400, 90, GREY.shape).clip(0)


def mono16(values):
    data = np.ascontiguousarray(values, "<u2").reshape(-1).view(np.uint8)
    layout = {"width": 320, "height": 180, "step": 640, "is_bigendian": 0}
    return SimpleNamespace(encoding="mono16", data=data, **layout)


def decoded(frames, depth):
    return [decode_message(mono16(values), depth)[..., 1] for values in frames]


def test_saturated_pixels_and_a_row_of_sensor_data_do_not_darken_the_frame():
    values = GREY << 4
    values[0], values[90, 90] = 0xA5A5, 0xFFFF
    assert np.array_equal(decoded([values], None)[0][100:], GREY[100:])


def test_a_dark_frame_keeps_the_depth_of_those_before_it():
    assert np.array_equal(decoded([GREY << 4] * 3 + [GREY << 1], BitDepth())[-1], GREY >> 3)


@pytest.mark.parametrize(("before", "corrupt"), [(0, 1), (50, 4)])
def test_corrupt_frames_do_not_darken_those_after_them(before, corrupt):
    frames = [GREY << 4] * before + [GREY << 8] * corrupt + [GREY << 4]
    assert np.array_equal(decoded(frames, BitDepth())[-1], GREY)


def test_the_key_fixes_the_depth_of_files_too(tmp_path):
    cv2.imwrite(str(tmp_path / "dark.png"), GREY << 4)
    [source] = find_sources([tmp_path], config=blob_config({"bit_depth": 14}))
    assert np.array_equal(next(source.frames()).decode()[..., 1], GREY >> 2)
    with pytest.raises(ConfigError, match="bit_depth: must be from 8 to 16"):
        blob_config({"bit_depth": 4})


CAPPED_LATER = [CAPPED, GREY << 8, GREY[::-1] << 8, CAPPED]
FAULTS = [(Fault.NOISE,), (), (), (Fault.BLACK,)]


def entries(frames):
    for index, values in enumerate(frames):
        fields = {"header": header(time_ns(index), "front"), **vars(mono16(values))}
        yield "/cam", time_ns(index), message("sensor_msgs/msg/Image", **fields)


def test_a_capped_camera_is_a_fault_offline(tmp_path, monkeypatch):
    monkeypatch.setattr("ovood_ros.pipeline.load_detector", load_blobs)
    bag, out = write_rosbag2(tmp_path / "bag", entries(CAPPED_LATER)), tmp_path / "run"
    assert main(["detect", *BLOBS, bag, "--out", out]) == 0
    assert [record.result.faults for record in Run(out).records()] == FAULTS


@pytest.mark.ros
def test_a_capped_camera_is_the_same_fault_in_the_node(ros):
    from ovood_ros.node.replay import live_node

    with live_node(blob_config(), False, "", (320, 180), command=BLOB_NODE) as node:
        assert [node.process(image)[0].faults for *_, image in entries(CAPPED_LATER)] == FAULTS
