"""Small generated recordings of every kind, and the `ovood` command on the blob detector."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np
from fakes import BlobDetector, scene
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from bag_tools.bags.types import header, message, typestore
from ovood_ros.wire.messages import image_message

START_NS = 1_700_000_000 * 10**9
STEP_NS = 10**8
TF = "tf2_msgs/msg/TFMessage"
BLOBS = ["--preset", "stock"]
for _setting in ("device=cpu", "prompts=red", "combine=max", "threshold=0.3", "tracking.enabled=1"):
    BLOBS += ["--set", _setting]


def load_blobs(config):
    return BlobDetector()


def drive(count, visible=None, size_wh=(320, 180)):
    """A red crate that drifts right, two pixels a frame, in the frames `visible`."""
    for index in range(count):
        x = 40 + 2 * (index % 100)
        crates = [((x, 100, x + 40, 140), 0.9)] if visible is None or index in visible else []
        yield scene(*crates, size_wh=size_wh, seed=index)


def time_ns(index):
    return START_NS + index * STEP_NS


def raw(rgb, index):
    return image_message(typestore().types, header(time_ns(index), "front"), rgb)


def compressed(data, index, form="png"):
    return message(
        "sensor_msgs/msg/CompressedImage",
        header=header(time_ns(index), "front"),
        format=form,
        data=np.frombuffer(data, np.uint8),
    )


def ffmpeg_packet(data, index, form):
    kind, pixels = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", np.frombuffer(data, np.uint8)
    return message(kind, header=header(time_ns(index), "front"), encoding=form, data=pixels)


def png(rgb):
    return cv2.imencode(".png", rgb[..., ::-1])[1].tobytes()


def camera(frames, topic="/cam/image", first=0):
    return [(topic, time_ns(i), raw(rgb, i)) for i, rgb in enumerate(frames, first)]


def write_rosbag2(path, entries, storage="MCAP", compression="NONE"):
    """With the library's own writer. `entries` are (topic, time, message)."""
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time, entry in entries:
            kind = entry.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=typestore())
            writer.write(connections[topic], time, typestore().serialize_cdr(entry, kind))
    return path


def write_ros1(path, entries, compression=None):
    store, writer, connections = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path), {}
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with writer:
        for topic, time, entry in entries:
            kind = entry.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = typestore().cdr_to_ros1(typestore().serialize_cdr(entry, kind), kind)
            writer.write(connections[topic], time, data)
    return path


def write_images(folder, frames, names=None):
    folder.mkdir(parents=True, exist_ok=True)
    for index, rgb in enumerate(frames):
        (folder / (names[index] if names else f"{index}.png")).write_bytes(png(rgb))
    return folder


def _options(codec, b_frames):
    params = f"keyint=10:min-keyint=10:scenecut=0:bframes={b_frames}:repeat-headers=1"
    if codec == "libsvtav1":
        return {"preset": "11", "g": "10", "svtav1-params": "pred-struct=1:lp=1"}
    if not codec.startswith("libx26"):
        return {"g": "10", "b": "2M", "threads": "1"}
    if codec == "libx265":
        return {"preset": "ultrafast", "x265-params": f"{params}:log-level=none:pools=1"}
    return {"preset": "ultrafast", "x264-params": f"{params}:threads=1"}


def write_video(path, frames, b_frames=2, options=None):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", 10, options=_options("libx264", b_frames))
        stream.codec_context.width, stream.codec_context.height = 320, 180
        for rgb in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux(stream.encode(None))
    return path


def packets(frames, codec="libx264", b_frames=0):
    """(frame's index, bytes), in the order of decoding."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = 320, 180, "yuv420p"
    if codec == "mjpeg":
        encoder.pix_fmt = "yuvj420p"
    encoder.time_base, encoder.options = Fraction(1, 10), _options(codec, b_frames)
    found = []
    for index, rgb in enumerate(frames):
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        frame.pts = index
        found += encoder.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in found + encoder.encode(None)]


def crate_x(rgb):
    """Which frame of a drive this is, read from its pixels."""
    row = rgb[120].astype(int)
    return round((np.flatnonzero(row[:, 0] - row[:, 1] > 110)[0] - 40) / 2)


def outcome(run):
    """All of a run folder that does not depend on the clock."""
    lines = [json.loads(line) for line in (run / "frames.jsonl").read_text().splitlines()]
    files = {n: (run / n).read_bytes() for n in ("detections.json", "events.csv", "summary.json")}
    return {
        "frames": [line | {"timings_ms": list(line["timings_ms"])} for line in lines],
        "hazards": (run / "hazards/hazards.mcap").read_bytes(),
        "names": sorted(path.name for path in run.iterdir()),
        **files,
    }
