"""Detections from other programs: a COCO results file, or a bag of `Detection2DArray`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import FiniteFloat, TypeAdapter
from typing_extensions import NotRequired, TypedDict

from bag_tools.bags.reader import Bag, Message
from bag_tools.datasets import Dataset
from bag_tools.datasets.coco import BoxXywh, Id
from bag_tools.datasets.files import read_as
from bag_tools.datasets.matching import Matcher
from bag_tools.datasets.names import stem_of
from bag_tools.runs.record import FrameRecord
from bag_tools.sources.source import still_stamp_ns
from ovood_ros.detections import Detections, Fate
from ovood_ros.errors import FrameError, InputError
from ovood_ros.frames import Result
from ovood_ros.wire.messages import stamp_ns

ARRAY_TYPE = "vision_msgs/msg/Detection2DArray"


class _Result(TypedDict):
    image_id: Id
    bbox: BoxXywh
    score: FiniteFloat
    published: NotRequired[bool]
    track_id: NotRequired[Any]


def _detections(boxes_xyxy: Any, scores: Sequence[float], labels: Sequence[str]) -> Detections:
    """In float64, so that rounding changes neither an IoU nor the order of two scores."""
    boxes, values = np.reshape(boxes_xyxy, (-1, 4)).astype(float), np.array(scores, float)
    return replace(
        Detections.of(boxes, values, labels), boxes_xyxy=boxes, scores=values, raw_scores=values
    )


def coco_results(path: Path, dataset: Dataset) -> Iterator[FrameRecord]:
    """Every box is a hazard. A frame that the file does not name was looked at and found empty."""
    results = read_as(TypeAdapter(list[_Result]), path, "a list of COCO results")
    names: dict[Id, str] = {str(s.coco_id): s.id for s in dataset.samples if s.coco_id is not None}
    names |= {sample.id: sample.id for sample in dataset.samples}
    names |= {s.coco_id: s.id for s in dataset.samples if s.coco_id is not None}
    by_id = defaultdict(list)
    for entry in results:
        by_id[entry["image_id"]].append(entry)
    by_name: dict[str, list[_Result]] = {sample.id: [] for sample in dataset.samples}
    matcher = Matcher(dataset)
    for key, entries in by_id.items():
        name = names.get(key)
        if isinstance(key, int) and "track_id" in entries[0] and "published" in entries[0]:
            # A run's own file gives the index of a frame, whatever id the labels give to it.
            if not (sample := matcher.frames_of("").get(key)):
                continue
            if sample.rate_hz:
                raise InputError(f"{dataset.root} counts frames by time; score the run's folder")
            name = sample.id
        elif name is None and (sample := matcher.named(stem_of(str(key)))):
            name = sample.id
        if name is None:
            advice = "; name the images by their files, or give the labels of one split"
            raise InputError(
                f"{path} has a box on image {key!r}, which {dataset.root} does not list"
                + advice * all(sample.coco_id is None for sample in dataset.samples)
            )
        by_name[name] += entries
    for index, (name, entries) in enumerate(by_name.items()):
        boxes = np.reshape([entry["bbox"] for entry in entries], (-1, 4))
        boxes[:, 2:] += boxes[:, :2]
        found = _detections(boxes, [entry["score"] for entry in entries], [""] * len(entries))
        held_back = np.array([not entry.get("published", True) for entry in entries], bool)
        result = Result(found.marked(held_back, Fate.BELOW_THRESHOLD))
        yield FrameRecord(path.name, index, name, result=result)


def recorded_arrays(path: Path, dataset: Dataset, topic: str = "") -> Iterator[FrameRecord]:
    """Matched by the header's stamp. A dataset has the stamps that `convert` gives it."""
    bag = Bag(path)
    topics = sorted(name for name, kind in bag.topics.items() if kind.msgtype == ARRAY_TYPE)
    if not topics:
        raise InputError(f"{path} has no topic of {ARRAY_TYPE}; `ovood eval` runs the detector too")
    chosen = [name for name in topics if name.strip("/") == topic.strip("/")]
    if not topic:
        chosen = [name for name in topics if name.endswith("/hazards")] or topics
    if len(chosen) != 1:
        raise InputError(
            f"choose one of the detection topics of {path} with --topic: {', '.join(topics)}"
        )
    beside = chosen[0].removesuffix("hazards") + "road_users"
    users = dict(map(_read_array, bag.messages([beside] if beside in topics else [])))
    names = {
        still_stamp_ns(index) if sample.stamp_ns is None else sample.stamp_ns: sample.id
        for index, sample in enumerate(dataset.samples)
    }
    for index, (stamp, found) in enumerate(map(_read_array, bag.messages(chosen))):
        result = Result(found, users.get(stamp, Detections.empty()))
        name = names.get(stamp, f"stamp {stamp / 1e9:.9f}")
        yield FrameRecord(path.name, index, name, stamp, result=result)


def _read_array(entry: Message) -> tuple[int, Detections]:
    """Before vision_msgs 4, scores and centres lay one level higher."""
    try:
        array = entry.decode()
    except FrameError as error:
        raise InputError(str(error)) from None
    boxes, scores, labels = [], [], []
    for detection in array.detections:
        box = detection.bbox
        centre = getattr(box.center, "position", box.center)
        x, y, half_w, half_h = centre.x, centre.y, box.size_x / 2, box.size_y / 2
        boxes.append((x - half_w, y - half_h, x + half_w, y + half_h))
        guesses = [getattr(result, "hypothesis", result) for result in detection.results]
        best = max(guesses, key=lambda guess: guess.score, default=None)
        scores.append(best.score if best else 1.0)
        labels.append(str(getattr(best, "class_id", getattr(best, "id", ""))))
    found = _detections(boxes, scores, labels)
    if not (np.isfinite(found.boxes_xyxy).all() and np.isfinite(found.scores).all()):
        raise InputError(f"a box on {entry.topic} at {entry.time_ns / 1e9:.3f} s is not finite")
    return stamp_ns(array.header), found
