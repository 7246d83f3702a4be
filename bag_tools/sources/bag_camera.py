"""One image topic of a bag, with the calibration and road masks recorded beside it."""

import bisect
import functools
import itertools
import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bag_tools.bags.foxglove import ENCODINGS, ros_type
from bag_tools.bags.reader import Bag, Index, Reader, decoders_of
from bag_tools.datasets.message import TYPE as TRUTH_TYPE
from bag_tools.sources.bag_vehicle import BagVehicle
from bag_tools.sources.clock import mended, recording_start
from bag_tools.sources.source import Integers, Shot, Shots, Source, broken
from bag_tools.sources.video_topic import MAX_REORDER, decode_packets, leading_pictures
from ovood_ros.config import Config
from ovood_ros.errors import FrameError, InputError
from ovood_ros.wire.depth import BitDepth
from ovood_ros.wire.images import decode_message
from ovood_ros.wire.messages import stamp_ns
from ovood_ros.wire.topics import base_topic, info_topics, transport_topics
from ovood_ros.wire.video import PACKET_TYPES, VideoDecoder, codec_of, is_header, starts_afresh

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", *PACKET_TYPES)
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
READABLE = ("cdr", "ros1", *ENCODINGS)
_RESTART_GAP = 300
_SAMPLE = 5
"""So many messages say what a topic holds, so that one odd message does not decide."""


def image_topics(bag: Bag) -> list[str]:
    return _topics_of(bag, IMAGE_TYPES)


def _topics_of(bag: Bag, types: tuple[str, ...]) -> list[str]:
    return sorted(name for name, t in bag.topics.items() if (ros_type(t) or t.msgtype) in types)


class BagCamera(Source):
    def __init__(self, bag: Bag, topic: str, config: Config | None = None) -> None:
        self.bag, self.topic = bag, topic
        try:
            decoders_of(bag.topics[topic])
        except InputError as error:
            raise InputError(f"{bag.path}: {error}") from None
        self.rows, strays = mended(bag.index([topic]))
        """The index of the topic's messages."""
        with bag.reader() as reader:
            sample = [_decode(reader, row) for row in self.rows[:_SAMPLE]]
        self._headers = len(list(itertools.takewhile(is_header, sample)))
        self._images = self.rows[self._headers :]
        self.start_ns = recording_start(bag, int(self.rows[0, 0])) if sample else bag.start_ns
        super().__init__(bag.path, bag.files, self._images[:, 0] - self.start_ns)
        # Ground truth marks a converted dataset, whose frames are stills, and gives their names.
        self._truths = bag.index(_topics_of(bag, (TRUTH_TYPE,)))
        self.still = len(self._truths) > 0
        self._vehicle = BagVehicle(bag, topic, config.vehicle, self.start_ns) if config else None
        config = config or Config.model_construct()
        self.camera = camera_of(topic, config)
        if config.cameras and not self.camera:
            names = ", ".join(config.cameras)
            raise InputError(f"none of the config's cameras ({names}) reads {topic}")
        settings = config.of_camera(self.camera)
        frame_id = next((message.header.frame_id for message in sample if message), "")
        self._infos = bag.index(_info_topic(bag, topic, settings.camera_info, frame_id))
        masks = settings.road.mask_topic if settings.road.source == "mask" else ""
        self._masks = bag.index(find_images(bag, masks))
        if masks and not len(self._masks):
            raise InputError(f"road.mask_topic: {bag.path} has no message on {masks}")
        self.damage = bag.damage + (self._vehicle.notes if self._vehicle else [])
        if strays:
            self.damage.append(
                f"{bag.path} has stray record times on {topic}, in {strays} of its frames; "
                "these are timed by their place in the file"
            )
        elif self.start_ns != bag.start_ns:
            self.damage.append(
                f"{bag.path} has messages {(self.start_ns - bag.start_ns) / 1e9:,.0f} s before "
                "the rest; times count from where the rest begins"
            )

    def names(self) -> list[str]:
        if not self.still:
            return super().names()
        with self.bag.reader() as reader:
            truths = (_newest(reader, self._truths, now_ns) for now_ns in self._images[:, 0])
            return [getattr(truth, "image_id", "") for truth in truths]

    def _read(self, indices: Integers) -> Shots:
        with self.bag.reader() as reader:
            last_ns = None
            for shot in self._pictures(reader, indices):
                now_ns = self.start_ns + shot.time_ns
                since = self._vehicle.between(reader, last_ns, now_ns) if self._vehicle else ()
                yield replace(shot, vehicle_messages=since) if since else shot
                last_ns = now_ns

    def _pictures(self, reader: Reader, indices: Integers) -> Shots:
        # The sample reaches back, so that it is as large at the recording's end.
        sample = (_decode(reader, row) for row in self._images[max(indices[0] - 2, 0) :])
        codecs = Counter(map(codec_of, itertools.islice(filter(None, sample), _SAMPLE)))
        if not (codec := max(codecs, key=codecs.__getitem__, default="")):
            yield from (self._shot(reader, index) for index in indices.tolist())
            return
        for stretch in np.split(indices, np.flatnonzero(np.diff(indices) > _RESTART_GAP) + 1):
            decoder = VideoDecoder(codec)
            for row in self.rows[: self._headers]:
                decoder.feed(_decode(reader, row), -1)
            packets = range(fresh_start(reader, self._images, stretch[0]), len(self._images))
            shots = decode_packets(decoder, (self._shot(reader, index) for index in packets))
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
        depth = BitDepth(self.bit_depth)
        return Shot(
            index,
            stamp_ns(message.header),
            time_ns,
            functools.partial(decode_message, message, depth),
            name,
            message.header.frame_id,
            message,
            camera_info=_newest(reader, self._infos, now_ns, 0 if self.still else math.inf),
            road_mask=_newest(reader, self._masks, now_ns),
            mask_age_s=_age_ns(self._masks, now_ns) / 1e9,
            depth=depth,
        )


def fresh_start(reader: Reader, rows: Index, row: int) -> int:
    """The last of a topic's rows from which this row's picture can be decoded."""
    for earlier in range(row, 0, -1):
        if (message := _decode(reader, rows[earlier])) is None or not starts_afresh(message):
            continue
        if not (codec := codec_of(message)):
            before = _decode(reader, rows[earlier - 1])
            if before is None or not codec_of(before):  # Else it is an odd message in a video.
                return earlier
        elif row - earlier >= MAX_REORDER or row - earlier >= leading_pictures(
            VideoDecoder(codec), (_decode(reader, later) for later in rows[earlier:])
        ):
            return earlier
    return 0


def find_topic(bag: Bag, name: str) -> list[str]:
    """The topic of this name, if there is one. ROS 1 bags and configs may omit the first slash."""
    return [topic for topic in bag.topics if name and topic.strip("/") == name.strip("/")]


def find_images(bag: Bag, name: str) -> list[str]:
    """The topic of this name or, if there is none, the first of its transports that there is."""
    names = transport_topics(name) if name else []
    return [topic for each in names for topic in find_topic(bag, each)][:1]


def _info_topic(bag: Bag, image_topic: str, configured: str, frame_id: str) -> list[str]:
    """By name, or else the one calibration of the images' own frame, as Foxglove pairs them."""
    if configured:
        return find_topic(bag, configured)
    infos = [t for t in _topics_of(bag, (INFO_TYPE,)) if bag.topics[t].encoding in READABLE]
    if named := [
        t for name in info_topics(image_topic) for t in find_topic(bag, name) if t in infos
    ]:
        return named[:1]
    if len({base_topic(topic) for topic in image_topics(bag)}) > len(infos):
        return []  # It may be the calibration of another stream of this camera, such as its depth.
    with bag.reader() as reader:
        firsts = {t: _decode(reader, row) for t in infos for row in bag.index([t])[:1]}
    own = [
        t for t, info in firsts.items() if info and frame_id and info.header.frame_id == frame_id
    ]
    return own if len(own) == 1 else []


def configured_topics(config: Config, camera: str = "") -> list[str]:
    """Those that a node with this config would take the camera's images from."""
    name = config.of_camera(camera).image.strip("/")
    name = f"{camera}/image" if camera and name == "image" else name
    return transport_topics(name)


def camera_of(topic: str, config: Config) -> str:
    """The name of the config's camera that reads this topic; empty if there is none."""
    readers = (c for c in config.cameras if topic.strip("/") in configured_topics(config, c))
    return next(readers, "")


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
