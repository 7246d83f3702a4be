"""A `Result` as a `FrameStatus`, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from ovood_ros.detections import Detections
from ovood_ros.frames import Fault, Notice, Result, Road
from ovood_ros.wire.messages import Types, make

_EMPTY = Detections.empty()
_COLUMNS = {
    name: column for name, column in vars(_EMPTY).items() if name not in ("masks", "embeddings")
}
"""The fields of `Candidates.msg`, each as an empty array of its type and shape."""


def _candidates_message(types: Types, found: Detections) -> Any:
    columns: dict[str, Any] = {
        name: getattr(found, name).astype(like.dtype).reshape(-1) for name, like in _COLUMNS.items()
    }
    columns.update(labels=list(map(str, found.labels)), names=list(map(str, found.names)))
    return make(types, "ovood_ros/Candidates", **columns)


def _detections_of(message: Any) -> Detections:
    columns = {
        name: np.array(getattr(message, name), like.dtype).reshape(-1, *like.shape[1:])
        for name, like in _COLUMNS.items()
    }
    plain = Detections.of(columns["boxes_xyxy"], columns["scores"], columns["labels"])
    return replace(plain, **columns)


def status_message(types: Types, result: Result, full: bool, **rest: Any) -> Any:
    """`rest` holds what a result does not: the header, the error, the latency and the counts."""
    shown = result if full else Result(_EMPTY, _EMPTY)
    road = shown.road or Road(np.zeros((0, 0)), 0.0)
    return make(
        types,
        "ovood_ros/FrameStatus",
        trusted=result.trusted,
        faults=[fault.value for fault in result.faults],
        notices=[notice.value for notice in result.notices],
        stages=list(result.timings_ms),
        stages_ms=np.array(list(result.timings_ms.values()), np.float64),
        candidates=_candidates_message(types, shown.candidates),
        road_users=_candidates_message(types, shown.road_users),
        road=road.probability.astype(np.float32).reshape(-1),
        road_columns=road.probability.shape[1],
        road_confidence=float(road.confidence),
        **rest,
    )


def result_of(status: Any) -> Result:
    """The result that a full status holds."""
    road = None
    if status.road_columns:
        probability = np.array(status.road, np.float32).reshape(-1, status.road_columns)
        road = Road(probability, status.road_confidence)
    return Result(
        candidates=_detections_of(status.candidates),
        road_users=_detections_of(status.road_users),
        road=road,
        faults=tuple(map(Fault, status.faults)),
        notices=tuple(map(Notice, status.notices)),
        timings_ms=dict(zip(status.stages, map(float, status.stages_ms), strict=True)),
    )
