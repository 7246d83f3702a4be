import av
import numpy as np
import pytest
from recordings import compressed, crate_x, drive, packets, time_ns, write_rosbag2, write_video

from bag_tools.bags.types import header, message
from bag_tools.sources import bag_camera, decoded, find_sources
from ovood_ros.errors import FrameError, InputError


def ffmpeg_packet(data, index, form):
    kind, pixels = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", np.frombuffer(data, np.uint8)
    return message(kind, header=header(time_ns(index), "front"), encoding=form, data=pixels)


def foxglove(data, index, form):
    kind, stamp = "foxglove_msgs/msg/CompressedVideo", header(time_ns(index), "").stamp
    return message(kind, timestamp=stamp, format=form, data=np.frombuffer(data, np.uint8))


def video_bag(path, stream, wrap=compressed, form="h264"):
    entries = [("/v", time_ns(n), wrap(data, i, form)) for n, (i, data) in enumerate(stream)]
    return find_sources([write_rosbag2(path / "bag", entries)])[0]


def shown(source, indices=None):
    """Which frame of the drive each picture is; None for a lost one."""
    pictures = decoded(source.frames(indices))
    return [None if isinstance(rgb, FrameError) else crate_x(rgb) for _, rgb in pictures]


@pytest.mark.parametrize(
    ("wrap", "form", "codec", "b_frames"),
    [
        (compressed, "h264", "libx264", 0),
        (compressed, "H265", "libx265", 0),
        (ffmpeg_packet, "libx264", "libx264", 2),
        (ffmpeg_packet, "hevc;nv12;bgr8;bgr8", "libx265", 2),
        (foxglove, "h264", "libx264", 0),
    ],
)
def test_a_video_topic_gives_each_picture_its_stamp(wrap, form, codec, b_frames, tmp_path):
    source = video_bag(tmp_path, packets(drive(25), codec, b_frames), wrap, form)
    assert shown(source) == list(range(25))
    assert [shot.stamp_ns for shot in source.frames()] == [time_ns(i) for i in range(25)]
    assert shown(source, [13, 24]) == [13, 24]


def test_a_video_topic_is_entered_at_the_last_key_frame(tmp_path, monkeypatch):
    source = video_bag(tmp_path, packets(drive(40)))
    fed, decode = [], bag_camera.decode_packets
    spy = lambda codec, shots: decode(codec, (fed.append(s.index) or s for s in shots))  # noqa: E731
    monkeypatch.setattr(bag_camera, "decode_packets", spy)
    assert shown(source, [33]) == [33]
    assert fed[0] == 30


@pytest.mark.parametrize("b_frames", [0, 2])
def test_frames_before_the_first_key_frame_are_lost_and_the_rest_in_place(b_frames, tmp_path):
    source = video_bag(tmp_path, packets(drive(25), b_frames=b_frames)[6:])
    assert shown(source) == [None] * 4 + list(range(10, 25))


@pytest.mark.parametrize("b_frames", [0, 2])
def test_a_broken_packet_does_not_shift_later_frames(b_frames, tmp_path):
    stream = packets(drive(30), b_frames=b_frames)
    stream[5] = stream[5][0], b"broken"
    frames = shown(video_bag(tmp_path, stream))
    assert None in frames[:12]
    assert frames[12:] == list(range(12, 30))


@pytest.mark.parametrize("name", ["a.mp4", "a b:c.MKV", "a.avi", "a.ts", "a.h264"])
def test_any_frames_of_a_video_can_be_read(name, tmp_path):
    (source,) = find_sources([write_video(tmp_path / name, drive(75))])
    assert np.diff(source.times_ns) == pytest.approx(1e8)
    assert shown(source) == list(range(75))
    assert shown(source, [2, 64, 74]) == [2, 64, 74]


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_truncated_video_yields_its_frames_and_says_so(name, options, tmp_path):
    path = write_video(tmp_path / name, drive(40), b_frames=0, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (source,) = find_sources([path])
    assert shown(source)[:15] == list(range(15))
    assert "cut short" in source.damage[0]


def test_a_video_from_a_phone_is_turned_upright(tmp_path):
    (rgb,) = drive(1)
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10)
        stream.width, stream.height = 180, 320
        stream.set_display_rotation(-90)
        turned = av.VideoFrame.from_ndarray(np.rot90(rgb).copy(), format="rgb24")
        container.mux(stream.encode(turned) + stream.encode(None))
    assert shown(find_sources([tmp_path / "a.mp4"])[0]) == [0]


def test_a_playlist_under_a_videos_name_opens_no_other_file(tmp_path):
    write_video(tmp_path / "private.mp4", drive(2))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(InputError, match=r"cannot read .*a\.mp4 as a video"):
        find_sources([tmp_path / "a.mp4"])
