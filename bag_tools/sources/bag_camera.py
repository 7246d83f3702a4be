"""One image topic of a bag, with the calibration and road masks recorded beside it."""

import bisect
import functools
import math
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np

from bag_tools.bags.reader import Bag, Index, Reader
from bag_tools.datasets.message import TYPE as TRUTH_TYPE
from bag_tools.sources.source import Integers, Shot, Shots, Source, broken
from bag_tools.sources.video_topic import codec_of, decode_packets, starts_afresh
from ovood_ros.config import Config
from ovood_ros.errors import FrameError, InputError
from ovood_ros.wire.depth import BitDepth
from ovood_ros.wire.images import decode_message
from ovood_ros.wire.messages import stamp_ns
from ovood_ros.wire.topics import info_topic

IMAGE_TYPES = (
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/CompressedImage",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove_msgs/msg/CompressedVideo",
)
_RESTART_GAP = 300


def image_topics(bag: Bag) -> list[str]:
    return sorted(name for name, topic in bag.topics.items() if topic.msgtype in IMAGE_TYPES)


class BagCamera(Source):
    def __init__(self, bag: Bag, topic: str, config: Config | None = None) -> None:
        self.bag, self.topic, self.start_ns = bag, topic, bag.start_ns
        self._images = bag.index([topic])
        super().__init__(bag.path, bag.files, self._images[:, 0] - bag.start_ns)
        # Ground truth marks a converted dataset, whose frames are stills, and gives their names.
        self._truths = bag.index(n for n, t in bag.topics.items() if t.msgtype == TRUTH_TYPE)
        self.still = len(self._truths) > 0
        config = config or Config.model_construct()
        if config.cameras:
            self.camera = _camera_of(topic, config)
        settings = config.of_camera(self.camera)
        self._infos = bag.index(find_topic(bag, settings.camera_info or info_topic(topic)))
        masks = settings.road.mask_topic if settings.road.source == "mask" else ""
        self._masks = bag.index(find_topic(bag, masks))
        if masks and not len(self._masks):
            raise InputError(f"road.mask_topic: {bag.path} has no message on {masks}")
        self.damage = bag.damage

    def _read(self, indices: Integers) -> Shots:
        with self.bag.reader() as reader:
            sample = (_decode(reader, row) for row in self._images[indices[0] :])
            if not (codec := codec_of(next(filter(None, sample), None))):
                yield from (self._shot(reader, index) for index in indices.tolist())
                return
            for stretch in np.split(indices, np.flatnonzero(np.diff(indices) > _RESTART_GAP) + 1):
                packets = range(fresh_start(reader, self._images, stretch[0]), len(self._images))
                shots = decode_packets(codec, (self._shot(reader, index) for index in packets))
                for index in stretch.tolist():
                    yield next(shot for shot in shots if shot.index == index)

    def _shot(self, reader: Reader, index: int) -> Shot:
        time_ns = int(self.times_ns[index])
        now_ns = self.start_ns + time_ns
        name = getattr(_newest(reader, self._truths, now_ns), "image_id", "")
        try:
            message = reader.read(self._images[index]).decode()
        except FrameError as error:
            return Shot(index, now_ns, time_ns, broken(error), name)
        header = getattr(message, "header", None)
        header = header or SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id)
        depth = BitDepth(self.bit_depth)
        return Shot(
            index,
            stamp_ns(header),
            time_ns,
            functools.partial(decode_message, message, depth),
            name,
            header.frame_id,
            message,
            camera_info=_newest(reader, self._infos, now_ns, 0 if self.still else math.inf),
            road_mask=_newest(reader, self._masks, now_ns),
            mask_age_s=_age_ns(self._masks, now_ns) / 1e9,
            depth=depth,
        )


def fresh_start(reader: Reader, rows: Index, row: int) -> int:
    """The last of a topic's rows, up to this one, at which decoding can begin."""
    messages = ((earlier, _decode(reader, rows[earlier])) for earlier in range(row, 0, -1))
    return next((earlier for earlier, m in messages if m is not None and starts_afresh(m)), 0)


def find_topic(bag: Bag, name: str) -> list[str]:
    """The topic of this name, if there is one. ROS 1 bags and configs may omit the first slash."""
    return [topic for topic in bag.topics if name and topic.strip("/") == name.strip("/")]


def configured_topics(config: Config, camera: str = "") -> list[str]:
    """Those that a node with this config would take the camera's images from."""
    name = config.of_camera(camera).image.strip("/")
    name = f"{camera}/image" if camera and name == "image" else name
    return [name, f"{name}/compressed"]


def _camera_of(topic: str, config: Config) -> str:
    for camera in config.cameras:
        if topic.strip("/") in configured_topics(config, camera):
            return camera
    raise InputError(f"none of the config's cameras ({', '.join(config.cameras)}) reads {topic}")


def _decode(reader: Reader, row: Index) -> Any:
    with suppress(FrameError):
        return reader.read(row).decode()
    return None


def _age_ns(rows: Index, now_ns: int) -> int:
    """Of the newest message, or 0 if there is none yet."""
    count = bisect.bisect_right(rows[:, 0], now_ns)
    return now_ns - int(rows[count - 1, 0]) if count else 0


def _newest(reader: Reader, rows: Index, now_ns: int, max_age_ns: float = math.inf) -> Any:
    count = bisect.bisect_right(rows[:, 0], now_ns)
    if not count or now_ns - rows[count - 1, 0] > max_age_ns:
        return None
    return _decode(reader, rows[count - 1])
