"""One scene through every transport and encoding gives the same boxes and positions."""

import base64
import gzip
import io
import json
import struct

import numpy as np
import pytest
import zstandard
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2
from mcap.writer import Writer
from PIL import Image
from recordings import (
    camera,
    compressed,
    drive,
    ffmpeg_packet,
    packets,
    png,
    raw,
    time_ns,
    write_rosbag2,
)

from bag_tools.bags.types import header, message
from bag_tools.sources import Selection, find_sources

K = [300, 0, 159.5, 0, 300, 89.5, 0, 0, 1.0]
FRAMES = list(drive(4))
LENS = {"width": 320, "height": 180, "distortion_model": "plumb_bob", "K": K}


def assert_the_scene(ovood, tmp_path, recording, *words):
    printed = ovood("detect", recording, "--out", "run", "--set", "mount.height_m=1.5", *words)
    lines = (tmp_path / "run/frames.jsonl").read_text().splitlines()
    assert len(lines) == 4 and "warning" not in printed
    for index, frame in enumerate(map(json.loads, lines)):
        found, x = frame["candidates"], 40 + 2 * index
        assert frame["stamp_ns"] == time_ns(index)
        assert found["boxes_xyxy"][0] == pytest.approx([x, 100, x + 40, 140], abs=5)
        assert found["positions_m"][0][2] == pytest.approx(9, abs=0.8)


def zstd(pack):
    head = struct.pack("<IIBII", 180, 320, 0, 960, 4) + b"rgb8"
    return [compressed(head + pack(rgb.tobytes()), i, "zstd") for i, rgb in enumerate(FRAMES)]


def saved(rgb, form):
    Image.fromarray(rgb).save(file := io.BytesIO(), form, quality=95)
    return file.getvalue()


def pictures(form):
    return [compressed(saved(rgb, form), i, form) for i, rgb in enumerate(FRAMES)]


def video(codec, wrap=ffmpeg_packet):
    return [wrap(data, i, codec) for i, data in packets(FRAMES, codec)]


TRANSPORTS = {
    "raw": ("", lambda: [raw(rgb, i) for i, rgb in enumerate(FRAMES)]),
    "jpeg": ("/compressed", lambda: pictures("jpeg")),
    "avif": ("/avif", lambda: pictures("avif")),
    "zstd": ("/zstd", lambda: zstd(zstandard.compress)),
    "zstd as gzip": ("/zstd", lambda: zstd(gzip.compress)),
    "h264": ("/ffmpeg", lambda: video("libx264")),
    "h265": ("/h265", lambda: video("libx265", compressed)),
    "av1": ("/ffmpeg", lambda: video("libsvtav1")),
    "unknown suffix": ("/nvenc", lambda: video("libx264", compressed)),
}


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_transport_gives_the_scene_and_finds_its_camera_info(transport, ovood, tmp_path):
    suffix, make = TRANSPORTS[transport]
    lens = {"header": header(time_ns(0), ""), "width": 320, "height": 180, "k": np.array(K)}
    entries = [("/cam/camera_info", time_ns(0), message("sensor_msgs/msg/CameraInfo", **lens))]
    entries += [(f"/cam/image_raw{suffix}", time_ns(i), m) for i, m in enumerate(make())]
    base = [] if transport == "unknown suffix" else ["--topic", "/cam/image_raw"]
    assert_the_scene(ovood, tmp_path, write_rosbag2(tmp_path / "bag", entries), *base)


def foxglove_entries(kind):
    """(topic, type, index, fields)"""
    if kind == "CompressedVideo":
        images = [{"data": data, "format": "h264"} for _, data in packets(FRAMES)]
    elif kind == "CompressedImage":
        images = [{"data": png(rgb), "format": "png"} for rgb in FRAMES]
    else:
        layout = {"width": 320, "height": 180, "encoding": "rgb8", "step": 960}
        images = [{"data": rgb.tobytes(), **layout} for rgb in FRAMES]
    return [
        ("/lens", "CameraCalibration", 0, LENS),
        *(("/front", kind, *e) for e in enumerate(images)),
    ]


def as_protobuf(kind, index, fields):
    """The schema and the message. The schema lists its import last, as some writers do."""
    field = descriptor_pb2.FieldDescriptorProto
    types = {bytes: field.TYPE_BYTES, str: field.TYPE_STRING, int: field.TYPE_FIXED32}
    files, fields = descriptor_pb2.FileDescriptorSet(), {"frame_id": "front", **fields}
    own = files.file.add(name="a.proto", package="foxglove", syntax="proto3")
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    own.dependency.append(files.file[1].name)
    described = own.message_type.add(name=kind)
    described.field.add(name="timestamp", number=1, type_name=".google.protobuf.Timestamp")
    for number, (name, value) in enumerate(fields.items(), 2):
        label = field.LABEL_REPEATED if isinstance(value, list) else field.LABEL_OPTIONAL
        kind_of = types.get(type(value), field.TYPE_DOUBLE)
        described.field.add(name=name, number=number, type=kind_of, label=label)
    pool = descriptor_pool.DescriptorPool()
    for file in files.file[::-1]:
        pool.Add(file)
    make = message_factory.GetMessageClass(pool.FindMessageTypeByName(f"foxglove.{kind}"))
    stamp = dict(zip(("seconds", "nanos"), divmod(time_ns(index), 10**9), strict=True))
    return files.SerializeToString(), make(timestamp=stamp, **fields).SerializeToString()


def as_json(_, index, fields):
    stamp = dict(zip(("sec", "nsec"), divmod(time_ns(index), 10**9), strict=True))
    tree = {"timestamp": stamp, "frame_id": "front", **fields}
    return b"{}", json.dumps(tree, default=lambda data: base64.b64encode(data).decode()).encode()


def write_foxglove(path, entries, encoding):
    with path.open("wb") as file:
        writer, channels = Writer(file), {}
        writer.start()
        for topic, kind, index, fields in entries:
            schema, data = (as_protobuf if encoding == "protobuf" else as_json)(kind, index, fields)
            if topic not in channels:
                number = writer.register_schema(f"foxglove.{kind}", encoding, schema)
                channels[topic] = writer.register_channel(topic, encoding, number)
            writer.add_message(channels[topic], time_ns(index), data, time_ns(index))
        writer.finish()
    return path


def as_ros(kind, index, fields):
    arrays = {bytes: lambda data: np.frombuffer(data, np.uint8), list: np.array}
    fields = {key.lower(): arrays.get(type(v), lambda same: same)(v) for key, v in fields.items()}
    stamp = header(time_ns(index), "").stamp
    return message(f"foxglove_msgs/msg/{kind}", timestamp=stamp, frame_id="front", **fields)


@pytest.mark.parametrize("encoding", ["cdr", "protobuf", "json"])
@pytest.mark.parametrize("kind", ["CompressedImage", "RawImage", "CompressedVideo"])
def test_foxgloves_forms_give_the_scene_and_clips_of_it(kind, encoding, ovood, tmp_path):
    entries = foxglove_entries(kind)
    if encoding == "cdr":
        entries = [(topic, time_ns(i), as_ros(own, i, fields)) for topic, own, i, fields in entries]
        path = write_rosbag2(tmp_path / "bag", entries)
    else:
        path = write_foxglove(tmp_path / "a.mcap", entries, encoding)
    assert_the_scene(ovood, tmp_path, path, "--clips")
    (clip,) = find_sources([tmp_path / "run/clips"])
    assert [shot.decode().shape for shot in clip.frames()] == [(180, 320, 3)] * 4


def test_an_encoding_that_cannot_be_read_is_named(ovood, tmp_path):
    write_foxglove(tmp_path / "a.mcap", foxglove_entries("RawImage"), "flatbuffer")
    assert "foxglove.RawImage as flatbuffer" in ovood("detect", "a.mcap", "--out", "run", code=2)


def test_one_camera_under_several_transports_is_read_once_and_says_which(tmp_path):
    entries = [
        (f"/cam/image/{suffix}", time_ns(i), image)
        for suffix in ("compressed", "compressedDepth")
        for i, image in enumerate(pictures("jpeg"))
    ]
    bag = write_rosbag2(tmp_path / "bag", entries + camera(FRAMES))
    (source,) = find_sources([bag])
    assert source.topic == "/cam/image" and "/cam/image/compressed" in source.damage[0]
    assert find_sources([bag], Selection(("/cam/image/compressed",)))[0].topic.endswith("ssed")
