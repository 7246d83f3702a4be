"""Gives each labelled frame the record that answers it."""

from collections.abc import Sequence
from pathlib import Path

from bag_tools.bags.reader import is_bag
from bag_tools.datasets import Dataset, open_dataset
from bag_tools.datasets.matching import Matcher
from bag_tools.datasets.message import read_bag
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.frame import Judged, judge
from bag_tools.scoring.protocol import Protocol
from bag_tools.sources.finding import is_video
from ovood_ros.errors import InputError


def open_truth(path: Path) -> Dataset:
    """A converted bag, a dataset, or the export of a labelling tool."""
    if is_video(path):
        raise InputError(f"{path} is a video, which holds no labels; name them with --truth")
    dataset = read_bag(path) if is_bag(path) else open_dataset(path)
    if not any(sample.labelled for sample in dataset.samples):
        why = f": {dataset.note}" if dataset.note else ""
        raise InputError(f"none of the {len(dataset.samples)} frames of {path} is labelled{why}")
    return dataset


class Pairing:
    """Takes records one by one, and keeps only what scoring needs of them."""

    def __init__(self, dataset: Dataset, protocol: Protocol, sources: Sequence[str] = ()) -> None:
        """`sources` are the names of the run's sources, for labels that name their video."""
        self.dataset, self.protocol = dataset, protocol
        self._matcher = Matcher(dataset, sources)
        self._size_wh = (0, 0)
        """Of the last frame that was decoded. It stands in for frames that failed or are absent."""
        self._judged: dict[str, Judged] = {}
        self.unlabelled = 0
        """Records that no label belongs to."""
        self._example: object = None

    def add(self, record: FrameRecord) -> Judged | None:
        """Returns the frame to score, if it has labels."""
        sample = (
            self._matcher.named(record.name, record.source)
            if record.name
            else self._matcher.in_sequence(
                record.source, record.index, record.stamp_ns, record.time_ns
            )
        )
        self._size_wh = record.size_wh if all(record.size_wh) else self._size_wh
        earlier = self._judged[sample.id].record if sample and sample.id in self._judged else None
        if sample and sample.rate_hz and earlier and earlier.source == record.source:
            sample = None  # Two frames are as near to the time of these labels.
        if sample is None or (truth := sample.truth()) is None:
            self.unlabelled += 1
            self._example = record.image_id if self._example is None else self._example
            return None
        if earlier:
            raise InputError(
                f"two frames answer to the labels of '{sample.id}': frame {earlier.index} "
                f"of {earlier.source} and frame {record.index} of {record.source}"
            )
        truth = truth.in_pixels(self._size_wh)
        if truth.in_shares and len(truth.boxes_xyxy) and len(record.result.candidates):
            raise InputError(
                f"{sample.labels} gives boxes as shares of an image whose size is unknown; "
                "put the images or the video into the folder of the labels"
            )
        self._judged[sample.id] = judge(sample, truth, record, self.protocol)
        return self._judged[sample.id]

    def frames(self) -> list[Judged]:
        """Every labelled frame, in the dataset's order; one without a record is absent."""
        labelled = [sample for sample in self.dataset.samples if sample.labelled]
        if not self._judged:
            raise InputError(
                f"no frame matches the truth in {self.dataset.root}, which has frames such as "
                f"'{labelled[0].id}'; the detections have "
                + ("none" if self._example is None else f"such as '{self._example}'")
            )
        # Labels at a rate of their own also fall between the frames of a video.
        videos = {judged.sample.video for judged in self._judged.values()}
        labelled = [
            s for s in labelled if s.id in self._judged or not (s.rate_hz and s.video in videos)
        ]
        for sample in labelled:
            if sample.id not in self._judged and (truth := sample.truth()):
                truth = truth.in_pixels(self._size_wh)
                self._judged[sample.id] = judge(sample, truth, None, self.protocol)
        return [self._judged[sample.id] for sample in labelled]
