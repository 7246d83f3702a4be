"""A dataset as a bag. Images keep their files' own bytes."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from bag_tools.bags.types import header, message
from bag_tools.bags.writer import BagWriter
from bag_tools.datasets.camera import camera_info, camera_pose
from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.message import truth_message
from bag_tools.sources.labelled import require_images
from bag_tools.sources.source import FRAME_ID, still_stamp_ns
from ovood_ros.errors import FrameError

IMAGE_TOPIC = "/camera/image/compressed"
SIGNATURES = {b"\xff\xd8": "jpeg", b"\x89PNG": "png", b"RIFF": "webp"}


def convert(
    dataset: Dataset,
    out: Path,
    version: Literal[8, 9] = 8,
    track: Callable[[list[Sample]], Iterable[Sample]] = iter,
) -> None:
    """Labels whose image is missing are written without one."""
    require_images(dataset)
    with BagWriter(out, version) as writer:
        for index, sample in enumerate(track(dataset.samples)):
            stamp_ns = still_stamp_ns(index)
            for topic, entry in _messages(dataset, sample, header(stamp_ns, FRAME_ID)).items():
                if entry is not None:
                    writer.write(topic, stamp_ns, entry)


def _image_bytes(sample: Sample) -> bytes | None:
    """A frame of a recording becomes a PNG, so that the bag holds the same pixels."""
    if sample.read_rgb is None:
        return sample.image.read_bytes() if sample.has_image else None
    with suppress(FrameError):
        return cv2.imencode(".png", sample.read_rgb()[..., ::-1])[1].tobytes()
    return None


def _messages(dataset: Dataset, sample: Sample, head: Any) -> dict[str, Any]:
    """The image comes last, so that a reader has the rest when it arrives."""
    messages = {"/ground_truth": truth_message(dataset, sample, head)}
    if (data := _image_bytes(sample)) is not None:
        with suppress(FrameError):
            messages["/camera/camera_info"] = camera_info(sample, head)
        messages["/tf"] = camera_pose(sample, head)
        formats = (name for start, name in SIGNATURES.items() if data.startswith(start))
        messages[IMAGE_TOPIC] = message(
            "sensor_msgs/msg/CompressedImage",
            header=head,
            format=next(formats, sample.image.suffix[1:].lower()),
            data=np.frombuffer(data, np.uint8),
        )
    return messages
