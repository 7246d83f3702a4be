import av
import numpy as np
import pytest
from recordings import (
    compressed,
    crate_x,
    drive,
    ffmpeg_packet,
    packets,
    time_ns,
    write_rosbag2,
    write_video,
)

from bag_tools.bags.reader import Bag
from bag_tools.bags.types import header, message
from bag_tools.sources import bag_camera, decoded, find_sources
from ovood_ros.errors import FrameError, InputError
from ovood_ros.wire.video import starts_afresh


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
        (ffmpeg_packet, "libsvtav1", "libsvtav1", 0),
        (foxglove, "vp9", "libvpx-vp9", 0),
        (ffmpeg_packet, "libvpx", "libvpx", 0),
        (ffmpeg_packet, "mpeg4;yuv420p;bgr8;rgb8", "mpeg4", 0),
        (ffmpeg_packet, "mpeg2video", "mpeg2video", 0),
        (ffmpeg_packet, "mjpeg", "mjpeg", 0),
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
        stream.codec_context.width, stream.codec_context.height = 180, 320
        stream.set_display_rotation(-90)
        turned = av.VideoFrame.from_ndarray(np.rot90(rgb).copy(), format="rgb24")
        container.mux(stream.encode(turned) + stream.encode(None))
    assert shown(find_sources([tmp_path / "a.mp4"])[0]) == [0]


def test_a_playlist_under_a_videos_name_opens_no_other_file(tmp_path):
    write_video(tmp_path / "private.mp4", drive(2))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(InputError, match=r"cannot read .*a\.mp4 as a video"):
        find_sources([tmp_path / "a.mp4"])


def test_every_key_frame_of_an_open_gop_is_found_and_any_frame_can_be_entered(tmp_path):
    stream = packets(drive(100), "libx265", b_frames=2)
    keys = [i for i, data in stream if starts_afresh(ffmpeg_packet(data, i, "libx265"))]
    assert keys == list(range(0, 100, 10))
    source = video_bag(tmp_path, stream, ffmpeg_packet, "libx265")
    with source.bag.reader() as reader:
        assert 40 < bag_camera.fresh_start(reader, Bag(source.path).index(["/v"]), 55) <= 50
    assert [shown(source, [index]) for index in range(16, 32)] == [[i] for i in range(16, 32)]


@pytest.mark.parametrize("cut", [6, 16, 26])
def test_a_recording_that_begins_inside_an_open_gop_keeps_its_frames_in_place(cut, tmp_path):
    frames = shown(
        video_bag(tmp_path, packets(drive(50), "libx265", b_frames=3)[cut:], form="h265")
    )
    assert frames == [None] * 4 + list(range(cut + 4, 50))


@pytest.mark.parametrize("stray_index", [-17 * 10**9, 10**9])
def test_a_stray_stamp_stays_with_its_own_picture(stray_index, tmp_path):
    stream = [(stray_index if i == 5 else i, data) for i, data in packets(drive(25), b_frames=2)]
    stamps = [shot.stamp_ns for shot in video_bag(tmp_path, stream).frames()]
    assert stamps == [time_ns(stray_index if i == 5 else i) for i in range(25)]


def test_one_odd_message_does_not_decide_what_a_topic_holds(tmp_path):
    messages = [compressed(b"odd", 0, "")]
    messages += [compressed(data, i + 1, "h264") for i, data in packets(drive(8))]
    bag = write_rosbag2(tmp_path / "b", [("/v", time_ns(n), m) for n, m in enumerate(messages)])
    assert shown(find_sources([bag])[0]) == [None, *range(8)]


def test_an_unknown_codec_is_named(ovood, tmp_path):
    video_bag(tmp_path, [(0, b"data")], ffmpeg_packet, "prores_ks")
    error = ovood("detect", "bag", "--out", "run", code=2)
    assert "the video codec 'prores_ks' is not supported; use H.264" in error


def test_a_theora_topic_gives_its_pictures_and_no_frame_for_its_headers(tmp_path):
    """The file has four frames of the crate on a grey of 40, in the plugin's full range."""
    with av.open(__file__.replace("test_video.py", "crate.ogv")) as container:
        headers, data = container.streams.video[0].codec_context.extradata, []
        while headers:
            end = 2 + int.from_bytes(headers[:2], "big")
            data, headers = [*data, headers[2:end]], headers[end:]
        data += [bytes(packet) for packet in container.demux() if packet.size]

    def theora(data, index, _):
        fields = {"header": header(time_ns(index), ""), "data": np.frombuffer(data, np.uint8)}
        return message("theora_image_transport/msg/Packet", **fields)

    source = video_bag(tmp_path, list(enumerate(data)), theora)
    assert (shown(source), shown(source, [3])) == ([0, 1, 2, 3], [3])
    assert next(source.frames()).decode()[10, 10] == pytest.approx([40] * 3, abs=3)


def write_tracks(path, *tracks):
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("mpeg4", 10, options={"b": "2M"}) for _ in tracks]
        for stream in streams:
            stream.codec_context.width, stream.codec_context.height = 320, 180
        for stream, frames in zip(streams, tracks, strict=True):
            for rgb in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
            container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "a.mkv", "a.ts"])
def test_each_camera_of_a_dashcam_is_a_source_and_a_thumbnail_is_none(name, tmp_path):
    frames = list(drive(12))
    front, rear = find_sources([write_tracks(tmp_path / name, frames[:6], frames[6:], frames[:1])])
    assert [front.name, rear.name] == [f"{name}:track1", f"{name}:track2"]
    assert [shown(front), shown(rear)] == [list(range(6)), list(range(6, 12))]


def test_a_track_is_chosen_as_a_topic_is_and_its_clips_are_its_own(ovood, tmp_path):
    write_tracks(tmp_path / "a.mp4", drive(8, visible=()), drive(8))
    printed = ovood("detect", "a.mp4", "--topic", "track2", "--clips", "--out", "run")
    assert "8 frames of 1 source" in printed
    assert shown(find_sources([tmp_path / "run/clips/event_1"])[0]) == list(range(8))
    error = ovood("detect", "a.mp4", "--topic", "rear", "--out", "other", code=2)
    assert "a.mp4 has track1, track2" in error


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.mp4"])
def test_a_video_whose_tags_are_not_utf_8_is_read(name, tmp_path):
    with av.open(str(path := tmp_path / name), "w") as container:
        stream = container.add_stream("mpeg4", 10)
        container.metadata["title"] = stream.metadata["title"] = "Stra?e"
        stream.codec_context.width, stream.codec_context.height = 320, 180
        frame = av.VideoFrame.from_ndarray(next(drive(1)), format="rgb24")
        container.mux(stream.encode(frame) + stream.encode(None))
    assert b"Stra?e" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Stra?e", "Straße".encode("latin-1")))
    assert shown(find_sources([path])[0]) == [0]


def test_joined_transport_streams_whose_clock_starts_again_lose_no_frame(tmp_path):
    frames = list(drive(40))
    parts = [write_video(tmp_path / "part.ts", frames[n : n + 20]).read_bytes() for n in (0, 20)]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    (source,) = find_sources([tmp_path / "a.ts"])
    assert shown(source) == list(range(40)) and "clock" in source.damage[0]
    assert source.times_ns[-1] == pytest.approx(3.9e9)
