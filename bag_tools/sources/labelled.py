"""Holds labels against the frames of recordings, before any model is loaded."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bag_tools.bags.reader import is_bag
from bag_tools.datasets import Dataset, Sample, Truth
from bag_tools.datasets.files import entries
from bag_tools.datasets.matching import Matcher
from bag_tools.sources.finding import find_sources, is_video
from bag_tools.sources.source import Shots, Source
from bag_tools.sources.stills import Stills
from ovood_ros.detections import Pixels
from ovood_ros.errors import InputError

Places = dict[str, tuple[Source, int]]
"""For each sample's id, the source and the index of its frame."""
_MAX_SKIP = 50


def locate(dataset: Dataset, sources: Sequence[Source]) -> tuple[Places, list[str]]:
    """The frames that the labels belong to, and warnings. It raises InputError on a mismatch."""
    matcher, places = Matcher(dataset, [source.name for source in sources]), Places()
    by_stamp, warnings = any(sample.stamp_ns is not None for sample in dataset.samples), []
    for source in sources:
        found = []
        stamps_ns = (
            [shot.stamp_ns for shot in source.frames()] if by_stamp and not source.still else []
        )
        for index, name in enumerate(source.names()):
            stamp_ns, time_ns = stamps_ns[index] if stamps_ns else 0, int(source.times_ns[index])
            sample = (
                matcher.named(name, source.name)
                if name
                else matcher.in_sequence(source.name, index, stamp_ns, time_ns)
            )
            if sample is None or not sample.labelled:
                continue
            if sample.id not in places:
                places[sample.id] = source, index
                found.append(sample)
            elif not (sample.rate_hz and places[sample.id][0] is source):
                other, earlier = places[sample.id]
                raise InputError(
                    f"two frames answer to the labels of '{sample.id}': frame {earlier} of "
                    f"{other.name} and frame {index} of {source.name}; name one recording, "
                    "and choose its camera with --topic"
                )
        if found and not (source.still or by_stamp):
            warnings += _check_sequence(dataset, matcher, source, found[0])
    labelled = [sample for sample in dataset.samples if sample.labelled]
    if not places:
        name = next(iter(sources[0].names()), "")
        theirs = f"has such as '{name}'" if name else "needs labels named by index, as frame_000000"
        raise InputError(
            f"no frame matches the truth in {dataset.root}, which has frames such as "
            f"'{labelled[0].id}'; {sources[0].name} {theirs}"
        )
    videos = {sample.video for sample in labelled if sample.id in places}
    lacking = [s for s in labelled if s.id not in places and not (s.rate_hz and s.video in videos)]
    if lacking:
        warnings.append(f"{len(lacking)} labelled frames are not there, such as '{lacking[0].id}'")
    return places, warnings


def _check_sequence(dataset: Dataset, matcher: Matcher, source: Source, first: Sample) -> list[str]:
    first.truth(source.size_wh(), source.name)
    last, count = max(matcher.frames_of(source.name)), len(source.times_ns)
    if last >= count and not (first.rate_hz or any("cut short" in text for text in source.damage)):
        raise InputError(
            f"{dataset.root} labels frame {last}, but {source.name} has frames 0 to {count - 1}; "
            "the labels count from 1, or are of another recording"
        )
    if first.video and not matcher.video_named(source.name):
        return [f"{dataset.root} labels {first.video}, and is held against {source.name}"]
    return []


def check_labels(dataset: Dataset) -> None:
    """Reads every label, so that a faulty one is found early. Masks are slow: only the first."""
    for sample in dataset.samples:
        if (truth := sample.truth()) and truth.load_mask:
            return


def recordings_beside(dataset: Dataset) -> list[Path]:
    """For labels that came without images: the videos and bags in their folder."""
    if is_bag(dataset.root) or any(sample.has_image for sample in dataset.samples):
        return []
    home = dataset.root if dataset.root.is_dir() else dataset.root.parent
    home = home.resolve().parent if home.resolve().name.lower() == "annotations" else home
    return [path for path in entries(home) if is_video(path) or is_bag(path)]


def require_images(dataset: Dataset) -> None:
    if not (is_bag(dataset.root) or any(sample.has_image for sample in dataset.samples)):
        raise InputError(
            f"{dataset.root} has labels, but no image; the first is {dataset.samples[0].image}. "
            "Put the images or the video into the folder of the labels"
        )


def with_frames(dataset: Dataset, sources: Sequence[Source] | None = None) -> Dataset:
    """The dataset with its pictures read from these sources, or from the recordings beside it."""
    if sources is None:
        if not (paths := recordings_beside(dataset)):
            require_images(dataset)
            return dataset
        sources = find_sources(paths)
    places, warnings = locate(dataset, sources)
    readers = {source: _Reader(source) for source in sources}
    sizes = {source: None if source.still else source.size_wh() for source in sources}
    samples = []
    for sample in dataset.samples:
        if sample.id in places:
            source, index = places[sample.id]
            if isinstance(source, Stills):
                samples.append(replace(sample, image=source.files[index]))
            else:
                labels = partial(_sized, sample, sizes[source], source.name)
                read = partial(readers[source].rgb, index)
                samples.append(replace(sample, read_rgb=read, read_labels=labels))
        elif sample.labelled and not sample.rate_hz:
            samples.append(sample)
    names = ", ".join(dict.fromkeys(source.name for source, _ in places.values()))
    notes = [dataset.note, f"the frames are from {names}", *warnings]
    return replace(dataset, samples=samples, note="; ".join(filter(None, notes)))


def _sized(sample: Sample, size_wh: tuple[int, int] | None, source: str, _: Path) -> Truth:
    return sample.truth(size_wh, source) or Truth.of([])


class _Reader:
    """Keeps its place in a recording, since frames are mostly asked for in their order."""

    def __init__(self, source: Source) -> None:
        self._source, self._lock = source, threading.Lock()
        self._shots: Shots | None = None
        self._at = 0

    def rgb(self, index: int) -> Pixels:
        with self._lock:
            if self._shots is None or not 0 < index - self._at <= _MAX_SKIP:
                self._shots = self._source.frames(range(index, len(self._source.times_ns)))
            self._at = index
            shot = next(shot for shot in self._shots if shot.index == index)
        return shot.decode()
