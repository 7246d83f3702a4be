"""Gives each labelled frame the record that answers it."""

import re
from pathlib import Path

from bag_tools.bags.reader import is_bag
from bag_tools.datasets import Dataset, Sample, open_dataset
from bag_tools.datasets.message import read_bag
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.frame import Judged, judge
from bag_tools.scoring.protocol import Protocol
from ovood_ros.errors import InputError


def open_truth(path: Path) -> Dataset:
    """A converted bag, a dataset or a COCO file."""
    dataset = read_bag(path) if is_bag(path) else open_dataset(path)
    if not any(sample.labelled for sample in dataset.samples):
        raise InputError(f"none of the {len(dataset.samples)} frames of {path} is labelled")
    return dataset


class Pairing:
    """Takes records one by one, and keeps only what scoring needs of them."""

    def __init__(self, dataset: Dataset, protocol: Protocol) -> None:
        self.dataset, self.protocol = dataset, protocol
        self._by_name = {sample.id: sample for sample in dataset.samples}
        self._by_stamp = {s.stamp_ns: s for s in dataset.samples if s.stamp_ns is not None}
        self._by_number = {s.coco_id: s for s in dataset.samples if isinstance(s.coco_id, int)}
        self._judged: dict[str, Judged] = {}
        self.unlabelled = 0
        """Records that no label belongs to."""
        self._example: object = None

    def add(self, record: FrameRecord) -> None:
        sample = self._by_name.get(record.name) if record.name else self._in_sequence(record)
        if sample is None or (truth := sample.truth()) is None:
            self.unlabelled += 1
            self._example = record.image_id if self._example is None else self._example
        elif (earlier := self._judged.get(sample.id)) and earlier.record:
            raise InputError(
                f"two frames answer to the labels of '{sample.id}': frame {earlier.record.index} "
                f"of {earlier.record.source} and frame {record.index} of {record.source}"
            )
        else:
            self._judged[sample.id] = judge(sample, truth, record, self.protocol)

    def _in_sequence(self, record: FrameRecord) -> Sample | None:
        """A frame of a video or a camera has no name, only a stamp and an index."""
        if self._by_stamp:
            return self._by_stamp.get(record.stamp_ns)
        sample = self._by_number.get(record.index)
        number = re.search(r"\d+$", sample.id) if sample else None
        if sample and number and int(number[0]) != record.index:
            raise InputError(
                f"{self.dataset.root} gives '{sample.id}' the id {record.index}, so its frame is "
                "unclear; for a recording, an image's id must be the frame's index, from 0"
            )
        return sample

    def frames(self) -> list[Judged]:
        """Every labelled frame, in the dataset's order; one without a record is absent."""
        labelled = [sample for sample in self.dataset.samples if sample.labelled]
        if not self._judged:
            raise InputError(
                f"no frame matches the truth in {self.dataset.root}, which has frames such as "
                f"'{labelled[0].id}'; the detections have "
                + ("none" if self._example is None else f"such as '{self._example}'")
            )
        for sample in labelled:
            if sample.id not in self._judged and (truth := sample.truth()):
                self._judged[sample.id] = judge(sample, truth, None, self.protocol)
        return [self._judged[sample.id] for sample in labelled]
