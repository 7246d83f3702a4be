"""A submission to the detection task of the OoDIS benchmark."""

import json
import re
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bag_tools.datasets.lost_and_found import FRAME, IMAGES
from bag_tools.files import atomic
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.rle import segmentation
from bag_tools.scoring.ranking import MAX_BOXES
from ovood_ros.errors import InputError


@dataclass(frozen=True)
class Part:
    frames: int
    names: str
    """The pattern of their ids."""
    source: str


PARTS = {
    "fishyscapes": Part(2239, f"{FRAME}_{IMAGES}", f"both splits of LostAndFound ({IMAGES}/)"),
    "roadanomaly": Part(100, r".+", "RoadAnomaly21"),
    "roadobstacle": Part(412, r".+", "RoadObstacle21"),
}
PADDING = {"bbox": [0, 0, 1, 1], "score": 0.0}
"""The benchmark wants a box for every frame."""


def write_submission(out: Path, runs: Mapping[str, Iterable[FrameRecord]]) -> dict[str, int]:
    """`runs` has the keys of `PARTS`. Returns for each how many frames had no box."""
    if out.exists():
        raise InputError(f"{out} exists already; nothing was overwritten")
    results = {name: _results(name, part, runs[name]) for name, part in PARTS.items()}
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic(out) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, frames in results.items():
            entries = [
                {"image_id": f"{frame}.png", "category_id": 1, **box}
                for frame, boxes in frames.items()
                for box in boxes or [PADDING]
            ]
            archive.writestr(f"{name}.json", json.dumps(entries))
    return {name: sum(not boxes for boxes in frames.values()) for name, frames in results.items()}


def _results(name: str, part: Part, records: Iterable[FrameRecord]) -> dict[str, list[Any]]:
    frames: dict[str, list[Any]] = {}
    for record in records:
        if record.name.startswith("validation"):
            continue
        if not re.fullmatch(part.names, record.name) or record.name in frames:
            raise InputError(
                f"the run for {name} has a frame '{record.image_id}' that is repeated or "
                f"not from {part.source}"
            )
        ranked = record.result.ranked.best_first()[:MAX_BOXES]
        frames[record.name] = [
            {"bbox": [round(v, 2) for v in (x1, y1, x2 - x1, y2 - y1)], "score": score}
            | segmentation(mask, (x1, y1, x2, y2), record.size_wh)
            for (x1, y1, x2, y2), score, mask in zip(
                ranked.boxes_xyxy.tolist(), ranked.scores.tolist(), ranked.masks, strict=True
            )
        ]
    if len(frames) != part.frames:
        raise InputError(
            f"the run for {name} has {len(frames)} test frames; "
            f"OoDIS wants the {part.frames} of {part.source}"
        )
    return frames
