"""Ground truth in a bag: `ovood_ros/msg/GroundTruth`, written and read back."""

from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bag_tools.bags.reader import Bag
from bag_tools.bags.types import message
from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.truth import Mask, Truth
from ovood_ros.errors import FrameError, InputError
from ovood_ros.wire.messages import stamp_ns

TYPE = "ovood_ros/msg/GroundTruth"
VERSION = 1


def truth_message(dataset: Dataset, sample: Sample, header: Any) -> Any:
    truth = sample.truth() or Truth.of([])
    mask = cv2.imencode(".png", truth.load_mask())[1] if truth.load_mask else np.zeros(0, np.uint8)
    return message(
        TYPE,
        header=header,
        version=VERSION,
        dataset=dataset.name,
        image_id=sample.id,
        subset=sample.subset,
        labelled=sample.labelled,
        width=truth.size_wh[0],
        height=truth.size_wh[1],
        boxes_xyxy=truth.boxes_xyxy.ravel(),
        areas=truth.areas,
        classes=list(truth.classes),
        kinds=truth.kinds,
        crowd=truth.crowd,
        has_road=truth.has_road,
        mask_png=mask.ravel(),
    )


def read_bag(path: Path) -> Dataset:
    bag = Bag(path)
    topics = [name for name, topic in bag.topics.items() if topic.msgtype == TYPE]
    try:
        messages = [entry.decode() for entry in bag.messages(topics)]
    except FrameError as error:
        raise InputError(f"the ground truth in {path} cannot be read: {error}") from None
    if not messages:
        raise InputError(
            f"{path} holds no ground truth; name its labels with --truth, or make a bag "
            "with `ovood convert`"
        )
    if (version := max(entry.version for entry in messages)) > VERSION:
        raise InputError(
            f"{path} has ground truth of version {version}; this ovood reads {VERSION}"
        )
    samples = (
        Sample(
            entry.image_id,
            path / entry.image_id,
            entry.subset,
            path if entry.labelled else None,
            partial(_truth, entry),
            stamp_ns=stamp_ns(entry.header),
        )
        for entry in messages
    )
    return Dataset(messages[0].dataset, path, list(samples), "; ".join(bag.damage))


def _truth(entry: Any, path: Path) -> Truth:
    def load_mask() -> Mask:
        mask = cv2.imdecode(entry.mask_png, cv2.IMREAD_UNCHANGED)
        if mask is None:
            raise InputError(f"the mask of {entry.image_id} in {path} cannot be read")
        return np.asarray(mask, np.uint16)

    fields = {
        name: getattr(entry, name) for name in ("areas", "classes", "kinds", "crowd", "has_road")
    }
    masked = load_mask if len(entry.mask_png) else None
    return Truth.of(entry.boxes_xyxy, (entry.width, entry.height), load_mask=masked, **fields)
