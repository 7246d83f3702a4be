import queue
import threading

import pytest
from node.rig import Rig, boxes, camera_info, compressed
from recordings import crate_x, drive, ffmpeg_packet, packets

from ovood_ros.errors import FrameError
from ovood_ros.node.video_input import MAX_BACKLOG, VideoInput


def shown(stream, codec, lost=(), last=29):
    """The header and the frame of each picture up to the last; None for a reported lack of one."""
    pictures, seen = queue.SimpleQueue(), []
    video = VideoInput(lambda picture, _: pictures.put(picture))
    for index, data in stream:
        if index in lost:
            video.note_loss()
        else:
            video.put(ffmpeg_packet(data, index, codec), index, 0.0)
    while not seen or seen[-1][0] != last:
        picture = pictures.get(timeout=60)
        try:
            seen.append((picture.header, crate_x(picture.decode())))
        except FrameError:
            seen.append((picture.header, None))
    video.close()
    return seen


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_each_picture_has_its_own_header_also_with_b_frames(codec):
    assert shown(packets(drive(30), codec, 2), codec, last=25) == [(i, i) for i in range(26)]


@pytest.mark.parametrize("codec", ["libx264", "libx265", "libsvtav1", "libvpx-vp9"])
def test_after_a_loss_there_is_no_picture_until_a_key_frame_and_that_is_reported(codec):
    seen = shown(packets(drive(30), codec), codec, lost=[12])
    assert [frame for _, frame in seen if frame is not None] == [*range(12), *range(20, 30)]
    assert (19, None) in seen


def test_a_decoder_that_falls_behind_drops_messages_and_holds_no_more_than_its_backlog():
    go_on, headers = threading.Event(), queue.SimpleQueue()
    video = VideoInput(lambda picture, _: (go_on.wait(), headers.put(picture.header)))
    stream = packets(drive(MAX_BACKLOG + 11))
    for index, data in stream[:-1]:
        video.put(ffmpeg_packet(data, index, "h264"), index, 0.0)
    go_on.set()
    assert [headers.get(timeout=60) for _ in range(MAX_BACKLOG)] == list(range(MAX_BACKLOG))
    video.put(ffmpeg_packet(stream[-1][1], 0, "h264"), "key frame", 0.0)
    assert headers.get(timeout=60) == "key frame"
    video.close()


@pytest.fixture
def camera_node(ros):
    with Rig({"image": "/cam/image_raw", "mount.height_m": 1.5}) as rig:
        yield rig


@pytest.mark.ros
def test_the_node_finds_a_video_topic_by_its_base_name_and_decodes_every_message(camera_node):
    rig = camera_node
    rig.deliver("/cam/camera_info", camera_info())
    hazards = rig.listen("ovood/hazards")
    for codec, form in (("libx264", "h264"), ("libx265", "h265")):
        for _, data in packets(drive(8), codec):
            message = compressed(data)
            message.format = form
            rig.deliver("/cam/image_raw/h264", message)
        rig.until(lambda last=message: rig.reply("ovood/hazards", last))
        assert boxes(hazards[-1])[0] == pytest.approx([54, 100, 94, 140], abs=5)
        assert hazards[-1].detections[0].results[0].pose.pose.position.z == pytest.approx(9, abs=1)
