"""A dataset as a bag. Images keep their files' own bytes."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bag_tools.bags.types import header, message
from bag_tools.bags.writer import BagWriter
from bag_tools.datasets.camera import camera_info, camera_pose
from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.message import truth_message
from bag_tools.sources.source import FRAME_ID, still_stamp_ns
from ovood_ros.errors import FrameError, InputError

IMAGE_TOPIC = "/camera/image/compressed"
SIGNATURES = {b"\xff\xd8": "jpeg", b"\x89PNG": "png", b"RIFF": "webp"}


def convert(
    dataset: Dataset,
    out: Path,
    version: Literal[8, 9] = 8,
    track: Callable[[list[Sample]], Iterable[Sample]] = iter,
) -> None:
    """Labels whose image is missing are written without one."""
    if not any(sample.image.is_file() for sample in dataset.samples):
        raise InputError(
            f"{dataset.root} has labels, but no image; the first is {dataset.samples[0].image}"
        )
    with BagWriter(out, version) as writer:
        for index, sample in enumerate(track(dataset.samples)):
            stamp_ns = still_stamp_ns(index)
            for topic, entry in _messages(dataset, sample, header(stamp_ns, FRAME_ID)).items():
                if entry is not None:
                    writer.write(topic, stamp_ns, entry)


def _messages(dataset: Dataset, sample: Sample, head: Any) -> dict[str, Any]:
    """The image comes last, so that a reader has the rest when it arrives."""
    messages = {"/ground_truth": truth_message(dataset, sample, head)}
    if sample.image.is_file():
        with suppress(FrameError):
            messages["/camera/camera_info"] = camera_info(sample, head)
        messages["/tf"] = camera_pose(sample, head)
        data = sample.image.read_bytes()
        formats = (name for start, name in SIGNATURES.items() if data.startswith(start))
        messages[IMAGE_TOPIC] = message(
            "sensor_msgs/msg/CompressedImage",
            header=head,
            format=next(formats, sample.image.suffix[1:].lower()),
            data=np.frombuffer(data, np.uint8),
        )
    return messages
