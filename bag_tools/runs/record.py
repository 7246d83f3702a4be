"""`frames.jsonl`: one line of JSON for each frame. Everything else in a run derives from it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from bag_tools.runs import rle
from bag_tools.runs.stored_objects import object_from_json, object_to_json
from ovood_ros.detections import Detections, Fate, Floats
from ovood_ros.errors import InputError
from ovood_ros.frames import FAILURES, Fault, Notice, Result
from ovood_ros.geometry.vehicle import Mount, Odometry

VERSION = 2
_FATE_NAMES = [fate.name.lower() for fate in Fate]
_FATES = {name: value for value, name in enumerate(_FATE_NAMES)}
_NOTHING = Detections.empty()


@dataclass(frozen=True)
class FrameRecord:
    source: str
    """The source's name, which is unique in its run."""
    index: int
    """Counts all frames of the source from 0, also those that a selection left out."""
    name: str = ""
    """The stem of a still image's file."""
    stamp_ns: int = 0
    """From the image's header."""
    time_ns: int = 0
    """Record time, since the start of the recording."""
    frame_id: str = ""
    size_wh: tuple[int, int] = (0, 0)
    fingerprint: str = ""
    seen: str = ""
    """What a learned prompt has used this frame for: `fit`, `threshold` or nothing."""
    error: str = ""
    """Why the frame could not be decoded or processed."""
    result: Result = field(default_factory=Result)
    """The pipeline's result. Its road mask and anomaly map are not stored in the line."""
    tracked: bool = False
    """The frame went through the tracker, so a hazard with no id is not confirmed yet. Version 1
    does not say, and gave every published hazard of such a frame an id."""
    odometry: Odometry | None = None
    mount: Mount | None = None
    """From tf and the config, without the pitch that the pipeline has estimated."""

    @property
    def image_id(self) -> str | int:
        return self.name or self.index

    @property
    def failed(self) -> bool:
        """The detector gave no answer for this frame."""
        return not FAILURES.isdisjoint(self.result.faults)

    @property
    def status(self) -> str:
        return "failed" if self.failed else "ok" if self.result.trusted else "untrusted"

    def to_line(self) -> bytes:
        result = self.result
        line = {
            "version": VERSION,
            **{key: getattr(self, key) for key in _PLAIN},
            "size_wh": self.size_wh,
            "tracked": self.tracked,
            "status": self.status,
            "faults": result.faults,
            "hidden_part": result.hidden_part,
            "notices": result.notices,
            "timings_ms": {stage: round(ms, 3) for stage, ms in result.timings_ms.items()},
            "candidates": _columns(result.candidates),
            "road_users": _columns(result.road_users),
            "vehicle_frame": result.vehicle_frame,
            "objects": [object_to_json(found) for found in result.objects],
            "odometry": self.odometry,
            "mount": self.mount,
        }
        return to_json(line, inf_nan_mode="null") + b"\n"

    @classmethod
    def from_line(cls, text: bytes) -> FrameRecord:
        line = from_json(text)
        check_version(line["version"], "the record")
        result = Result(
            candidates=_detections(line["candidates"]),
            road_users=_detections(line["road_users"]),
            faults=tuple(map(Fault, line["faults"])),
            notices=tuple(map(Notice, line["notices"])),
            timings_ms=line["timings_ms"],
            hidden_part=line.get("hidden_part", ""),
            objects=tuple(map(object_from_json, line.get("objects", ()))),
            vehicle_frame=line.get("vehicle_frame", ""),
        )
        width, height = line["size_wh"]
        plain = {key: line[key] for key in _PLAIN}
        plain["tracked"] = line.get("tracked", False)
        if odometry := line.get("odometry"):
            odometry = Odometry(**odometry | {"velocity_mps": tuple(odometry["velocity_mps"])})
        plain["mount"] = Mount(**mount) if (mount := line.get("mount")) else None
        return cls(**plain, size_wh=(width, height), result=result, odometry=odometry)


_PLAIN = (
    "source",
    "index",
    "name",
    "stamp_ns",
    "time_ns",
    "frame_id",
    "fingerprint",
    "seen",
    "error",
)


def check_version(version: int, what: object) -> None:
    if version > VERSION:
        raise InputError(f"{what} has format version {version}; this ovood reads up to {VERSION}")


def read_records(path: Path) -> Iterator[FrameRecord]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = FrameRecord.from_line(line)
            except (ValueError, KeyError, TypeError, InputError) as error:
                raise InputError(f"{path}, line {number}, cannot be read: {error}") from None
            yield record


def exact(values: Floats) -> Any:
    """Lists of the shortest decimals that read back as the same float32."""
    return values.astype(np.float32).astype(str).astype(float).tolist()


def _columns(detections: Detections) -> dict[str, Any]:
    """Converts to JSON columns. Names, masks and positions are kept only for published rows."""
    published = detections.fates == Fate.PUBLISHED
    placed = np.isfinite(detections.positions_m).all(axis=1) & published
    return {
        "boxes_xyxy": detections.boxes_xyxy.astype(float).round(2).tolist(),
        "scores": exact(detections.scores),
        "labels": detections.labels.tolist(),
        "fates": [_FATE_NAMES[fate] for fate in detections.fates.tolist()],
        "raw_scores": exact(detections.raw_scores),
        "track_ids": detections.track_ids.tolist(),
        "names": detections.names[published].tolist(),
        "masks": [
            None if mask is None else rle.encode(mask) for mask in detections.masks[published]
        ],
        "placed": np.flatnonzero(placed).tolist(),
        "positions_m": exact(detections.positions_m[placed]),
        "covariances_m2": exact(detections.covariances_m2[placed]),
    }


def _detections(columns: dict[str, Any]) -> Detections:
    """Earlier releases left out the columns that said nothing."""
    if not columns.get("scores"):
        return _NOTHING
    found = Detections.of(columns["boxes_xyxy"], columns["scores"], columns["labels"])
    found.fates[:] = [_FATES[name] for name in columns["fates"]]
    if "names" in columns:
        found.names[found.fates == Fate.PUBLISHED] = columns["names"]
    if "masks" in columns:
        rows = np.flatnonzero(found.fates == Fate.PUBLISHED)
        for row, mask in zip(rows, columns["masks"], strict=True):
            found.masks[row] = None if mask is None else rle.decode(mask)
    if "track_ids" in columns:
        found.track_ids[:] = columns["track_ids"]
    if columns.get("placed"):
        found.positions_m[columns["placed"]] = columns["positions_m"]
        found.covariances_m2[columns["placed"]] = columns["covariances_m2"]
    if "raw_scores" in columns:
        return replace(found, raw_scores=np.asarray(columns["raw_scores"], np.float32))
    return found
