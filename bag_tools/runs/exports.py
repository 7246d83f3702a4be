"""The files that derive from a run's records, written in one streaming pass."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from bag_tools.files import atomic
from bag_tools.runs.events import find_events, write_events
from bag_tools.runs.folder import DETECTIONS, EVENTS, HAZARDS, SourceInfo
from bag_tools.runs.hazards_bag import hazards_bag
from bag_tools.runs.record import FrameRecord, exact
from bag_tools.runs.rle import segmentation
from bag_tools.runs.summary import Tally
from ovood_ros.config import Config
from ovood_ros.detections import NO_TRACK, Fate

Sink = Callable[[FrameRecord], None]


def write_exports(
    folder: Path, sources: Sequence[SourceInfo], records: Iterable[FrameRecord], config: Config
) -> None:
    shutil.rmtree(folder / HAZARDS, ignore_errors=True)  # A run that was killed here leaves one.
    tally = Tally()
    stills = {source.name for source in sources if source.still}
    with (
        coco_results(folder / DETECTIONS, sources, lambda record: record.source in stills) as coco,
        hazards_bag(folder / HAZARDS, sources, plain_names(sources), config) as publish,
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
