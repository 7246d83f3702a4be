"""The files that derive from a run's records, written in one streaming pass."""

import itertools
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from bag_tools.bags.types import header, typestore
from bag_tools.bags.writer import BagWriter
from bag_tools.files import atomic
from bag_tools.runs.events import find_events, write_events
from bag_tools.runs.folder import DETECTIONS, EVENTS, HAZARDS, SourceInfo
from bag_tools.runs.record import FrameRecord, exact
from bag_tools.runs.rle import segmentation
from bag_tools.runs.summary import Tally
from ovood_ros.detections import NO_TRACK, Fate
from ovood_ros.node.launching import NODE_NAME
from ovood_ros.wire.messages import hazards_message, road_users_message

Sink = Callable[[FrameRecord], None]
DETECTIONS_TYPE = "vision_msgs/msg/Detection2DArray"


def write_exports(
    folder: Path, sources: Sequence[SourceInfo], records: Iterable[FrameRecord]
) -> None:
    shutil.rmtree(folder / HAZARDS, ignore_errors=True)  # A run that was killed here leaves one.
    tally = Tally()
    stills = {source.name for source in sources if source.still}
    with (
        coco_results(folder / DETECTIONS, sources, lambda record: record.source in stills) as coco,
        _published(folder / HAZARDS, sources) as publish,
    ):

        def passing() -> Iterator[FrameRecord]:
            for record in records:
                for sink in (coco, publish, tally.add):
                    sink(record)
                yield record

        events = find_events(passing())
    write_events(folder / EVENTS, events)
    tally.write(folder, len(events), sources)


@contextmanager
def coco_results(
    path: Path, sources: Sequence[SourceInfo], in_full: Callable[[FrameRecord], bool]
) -> Iterator[Sink]:
    """Writes COCO results: every ranked box for frames `in_full`, else only the published ones."""
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write(b"[")

        def add(record: FrameRecord) -> None:
            found = record.result.ranked if in_full(record) else record.result.hazards
            if not len(found):
                return
            image_id = f"{record.source}/{record.image_id}" if len(sources) > 1 else record.image_id
            corners = found.boxes_xyxy.astype(float)
            boxes_xywh = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).round(2)
            columns = (
                boxes_xywh.tolist(),
                exact(found.scores),
                found.fates,
                found.track_ids.tolist(),
                found.masks,
                corners,
            )
            for box, score, fate, track, mask, box_xyxy in zip(*columns, strict=True):
                entry = {
                    "image_id": image_id,
                    "category_id": 1,
                    "bbox": box,
                    "score": score,
                    "published": bool(fate == Fate.PUBLISHED),
                    "track_id": None if track == NO_TRACK else track,
                    **segmentation(mask, box_xyxy, record.size_wh),
                }
                file.write((b",\n" if file.tell() > 1 else b"\n") + to_json(entry))

        yield add
        file.write(b"\n]\n")


def plain_names(sources: Sequence[SourceInfo]) -> dict[str, str]:
    """For each source a name that is fit for a topic or a file."""
    words = (re.sub(r"[^A-Za-z0-9]+", "_", source.name)[-80:].strip("_") for source in sources)
    return {
        s.name: f"s{n}_{w}".rstrip("_")
        for n, (s, w) in enumerate(zip(sources, words, strict=True), 1)
    }


@contextmanager
def _published(path: Path, sources: Sequence[SourceInfo]) -> Iterator[Sink]:
    """Writes the bag of hazards at the frames' record times, so that it plays beside its source."""
    starts_ns = {source.name: source.start_ns for source in sources}
    spaces = {
        name: f"/{NODE_NAME}/{plain}" if len(sources) > 1 else f"/{NODE_NAME}"
        for name, plain in plain_names(sources).items()
    }
    fillers = {"hazards": hazards_message, "road_users": road_users_message}
    with BagWriter(path) as bag:
        for space, topic in itertools.product(spaces.values(), fillers):
            bag.declare(f"{space}/{topic}", DETECTIONS_TYPE)

        def add(record: FrameRecord) -> None:
            head = header(record.stamp_ns, record.frame_id)
            time_ns = starts_ns[record.source] + record.time_ns
            for topic, fill in fillers.items():
                if (message := fill(typestore().types, head, record.result)) is not None:
                    bag.write(f"{spaces[record.source]}/{topic}", time_ns, message)

        yield add
