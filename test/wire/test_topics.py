import pytest

from ovood_ros.wire.topics import TRANSPORTS, base_topic, info_topics


@pytest.mark.parametrize("suffix", [*TRANSPORTS, "compressedDepth"])
def test_the_camera_info_is_beside_the_base_topic(suffix):
    assert base_topic(f"/cam/left/{suffix}") == "/cam/left"
    assert info_topics(f"/cam/left/{suffix}") == ["/cam/camera_info", "/cam/left/camera_info"]


def test_an_unknown_suffix_is_tried_as_a_name_first():
    assert info_topics("/cam/image_raw/own") == ["/cam/image_raw/camera_info", "/cam/camera_info"]
    assert info_topics("/stereo/left/image") == ["/stereo/left/camera_info"]
    assert info_topics("image") == ["camera_info"]
