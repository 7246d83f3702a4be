import cv2
import numpy as np
import pytest
from fakes import scene
from node.rig import ERROR, boxes, compressed, header, image

from ovood_ros.node.types import ROS_TYPES
from ovood_ros.wire.images import encode_jpeg
from ovood_ros.wire.messages import make

pytestmark = pytest.mark.ros

BOX = (120, 96, 160, 128)
DETECTION_2D_ARRAY = "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"


def test_hazards_carry_the_header_the_box_and_the_prompt(rig):
    message = image(scene((BOX, 0.8)))
    status, hazards = rig.send(message)
    assert status.header == hazards.header == hazards.detections[0].header == message.header
    assert boxes(hazards) == [list(BOX)]
    first, second = hazards.detections[0].results
    assert (first.hypothesis.class_id, second.hypothesis.class_id) == ("hazard", "red")
    assert first.hypothesis.score == pytest.approx(0.8, abs=0.01)
    assert np.isnan(first.pose.pose.position.z)
    assert "total" in status.stages and not status.candidates.labels


def test_hazards_are_reliable_and_of_the_upstream_type(rig):
    rig.listen("ovood/hazards")
    (publisher,) = rig.node.get_publishers_info_by_topic("ovood/hazards")
    assert publisher.qos_profile.reliability.name == "RELIABLE"
    assert str(publisher.topic_type_hash) == DETECTION_2D_ARRAY


def test_a_clear_road_gives_empty_messages(rig):
    road_users, message = rig.listen("ovood/road_users"), image(scene(seed=1))
    status, hazards = rig.send(message)
    rig.until(lambda: rig.reply("ovood/road_users", message))
    assert status.trusted and hazards.detections == road_users[-1].detections == []


def test_the_subscription_follows_the_publishers_reliability(rig):
    statuses = rig.listen("ovood/frame_status")
    for seed, reliable in enumerate([True, False, True]):
        rig.unplug()
        statuses.clear()
        rig.publish("image", image(scene(seed=seed)), reliable)

        def matched(wanted="RELIABLE" if reliable else "BEST_EFFORT"):
            found = rig.node.get_subscriptions_info_by_topic("image")
            return [s.qos_profile.reliability.name for s in found] == [wanted]

        rig.until(matched)
        message = image(scene(seed=seed + 5))
        rig.until(lambda m=message: rig.publish("image", m) or rig.reply("ovood/frame_status", m))


@pytest.mark.parametrize("topic", ["image", "image/compressed"])
def test_a_compressed_topic_needs_no_flag(rig, topic):
    _, hazards = rig.send(compressed(encode_jpeg(scene((BOX, 0.9)), 98)), topic)
    np.testing.assert_allclose(boxes(hazards), [BOX], atol=3)


def test_with_no_frames_it_names_its_topic_and_those_that_exist(rig):
    other = rig.node.create_publisher(ROS_TYPES["sensor_msgs/msg/Image"], "cam/image_raw", 1)
    report = rig.diagnosis("camera", "cam/image_raw", ERROR)
    rig.node.destroy_publisher(other)
    waits, exist = report.message.split("; ")[:2]
    assert waits.endswith(f"waiting on {rig.namespace}/image")
    assert exist == f"image topics: {rig.namespace}/cam/image_raw"
    assert "camera: no frames" in rig.log()


def _raw(encoding, rows, size_wh=(320, 180), padding=0):
    rows = np.pad(rows.view(np.uint8).reshape(len(rows), -1), [(0, 0), (0, padding)], "edge")
    fields = {"width": size_wh[0], "height": size_wh[1], "step": rows.shape[1], "is_bigendian": 0}
    return make(
        ROS_TYPES,
        "sensor_msgs/Image",
        header=header(),
        encoding=encoding,
        data=rows.ravel(),
        **fields,
    )


def _encoded(rgb):
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    chroma = planes[180:].reshape(2, -1).T
    bayer = rgb[..., 1].copy()
    bayer[::2, ::2], bayer[1::2, 1::2] = rgb[::2, ::2, 0], rgb[1::2, 1::2, 2]
    return {
        "bgr8": cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR),
        "rgba8": cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA),
        "yuv422_yuy2": cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUY2),
        "yuv422": cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_UYVY),
        "nv12": np.vstack([planes[:180], chroma.reshape(90, 320)]),
        "nv21": np.vstack([planes[:180], chroma[:, ::-1].reshape(90, 320)]),
        "bayer_rggb8": bayer,
    }


@pytest.mark.parametrize("padding", [0, 64])
def test_every_colour_encoding_gives_the_box_of_the_rgb_picture(rig, padding):
    rgb = cv2.GaussianBlur(scene(seed=2), (0, 0), 1.5)  # Sharp grey edges turn coloured in Bayer.
    rgb[BOX[1] : BOX[3], BOX[0] : BOX[2]] = (230, 0, 0)
    for encoding, rows in _encoded(rgb).items():
        _, hazards = rig.send(_raw(encoding, rows, padding=padding))
        np.testing.assert_allclose(boxes(hazards), [BOX], atol=2, err_msg=encoding)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_mono16_is_seen_whatever_bits_it_uses(rig, bits):
    status, _ = rig.send(_raw("mono16", scene(seed=bits)[..., 0].astype(np.uint16) << (bits - 8)))
    assert status.faults == []


def test_an_unknown_encoding_is_named(rig):
    status, hazards = rig.send(_raw("xyz12", scene()))
    assert hazards is None and status.faults == ["undecodable"] and "xyz12" in status.error


def test_the_resolution_may_change_mid_stream(rig):
    for size_wh in (320, 180), (1920, 1080), (200, 400):
        _, hazards = rig.send(image(scene((BOX, 0.8), size_wh=size_wh)))
        assert boxes(hazards) == [list(BOX)]
