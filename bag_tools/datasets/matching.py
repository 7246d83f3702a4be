"""Finds the sample that labels a frame: by its name, its stamp, its index or its time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.names import CVAT_FRAME, ROBOFLOW, originals, plain
from ovood_ros.errors import InputError


class Matcher:
    def __init__(self, dataset: Dataset, sources: Sequence[str] = ()) -> None:
        """`sources` are the names of all recordings whose frames will be asked about."""
        self._dataset = dataset
        self._by_id = {sample.id: sample for sample in dataset.samples}
        self._by_stamp = {s.stamp_ns: s for s in dataset.samples if s.stamp_ns is not None}
        self._by_original: dict[str, list[Sample]] = defaultdict(list)
        for sample in dataset.samples:
            for name in originals(_stem(sample)):
                self._by_original[name].append(sample)
        self._videos = {sample.video for sample in dataset.samples if sample.labelled}
        self._any_is_named = any(map(self.video_named, sources))
        self._by_index: dict[str, dict[int, Sample]] = {}

    def named(self, name: str, source: str = "") -> Sample | None:
        """For a still. A labelling tool may have changed the name, or put it into a split."""
        if sample := self._by_id.get(name):
            return sample
        alike = self._by_original.get(plain(name), [])
        if len(alike) > 1:
            ending = f"/{source}/{name}"
            alike = [sample for sample in alike if ending.endswith(f"/{sample.id}")] or alike
        if len(alike) > 1:
            raise InputError(
                f"both '{alike[0].id}' and '{alike[1].id}' of {self._dataset.root} may be the "
                f"labels of '{name}'; run on the export's own images"
            )
        return alike[0] if alike else None

    def in_sequence(self, source: str, index: int, stamp_ns: int, time_ns: int) -> Sample | None:
        """For a frame of a video or a camera, which has no name."""
        if self._by_stamp:
            return self._by_stamp.get(stamp_ns)
        frames = self.frames_of(source)
        if not (rate_hz := next((sample.rate_hz for sample in frames.values()), 0)) or not index:
            return frames.get(index)
        # The labels count frames at a rate of their own, and go to the frame nearest in time.
        number = round(time_ns / 1e9 * rate_hz)
        near = abs(number / rate_hz - time_ns / 1e9) <= time_ns / 1e9 / index / 2 + 1e-6
        return frames.get(number) if near else None

    def video_named(self, source: str) -> str:
        """The video of the labels that has this recording's name; empty if there is none."""
        name = plain(PurePosixPath(source.partition(":/")[0]).stem)
        alike = [v for v in self._videos if v and name in originals(PurePosixPath(v).stem)]
        if len(alike) > 1:
            raise InputError(f"{self._dataset.root} labels {len(alike)} videos named as {source}")
        return alike[0] if alike else ""

    def frames_of(self, source: str) -> dict[int, Sample]:
        """The labelled frames of this recording, by the number that the labels give them."""
        if source not in self._by_index:
            video = self.video_named(source)
            if not video and len(self._videos) == 1 and not self._any_is_named:
                (video,) = self._videos
            own = [s for s in self._dataset.samples if s.labelled and s.video == video]
            self._by_index[source] = self._numbered(own)
        return self._by_index[source]

    def _numbered(self, samples: Sequence[Sample]) -> dict[int, Sample]:
        root, frames = self._dataset.root, dict[int, Sample]()
        ends = [re.search(r"\d{1,18}$", _stem(sample)) for sample in samples]
        from_zero = all(ends) and any(end and int(end[0]) == 0 for end in ends)
        for sample, end in zip(samples, ends, strict=True):
            if ROBOFLOW.fullmatch(_stem(sample)):
                raise InputError(
                    f"{root} is from Roboflow, which does not tell the frame of a video that an "
                    "image was; run on the export's own images"
                )
            if end and (from_zero or CVAT_FRAME.fullmatch(_stem(sample))):
                index = int(end[0])
            elif not isinstance(sample.coco_id, int):
                continue
            elif end and int(end[0]) != sample.coco_id:
                raise InputError(
                    f"{root} gives '{sample.id}' the id {sample.coco_id}, so its frame is unclear; "
                    "name each image by its frame's index from 0, as frame_000000"
                )
            else:
                index = sample.coco_id
            if (other := frames.setdefault(index, sample)) is not sample:
                raise InputError(
                    f"both '{other.id}' and '{sample.id}' of {root} label frame {index}; "
                    "export the labels of each video on their own"
                )
        return frames


def _stem(sample: Sample) -> str:
    return sample.id.rpartition("/")[2]
