"""A `Result` as a `FrameStatus`, and back."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Detections
from ovood_ros.frames import Fault, Notice, Result, Road
from ovood_ros.wire.messages import Types, make
from ovood_ros.wire.tracks import object_of, track_message

_EMPTY = Detections.empty()
_COLUMNS = {
    name: column for name, column in vars(_EMPTY).items() if name not in ("masks", "embeddings")
}
"""The plain fields of `Candidates.msg`, each as an empty array of its type and shape."""
_NO_MASK = np.zeros((0, 0), bool)


def _mask_fields(found: Detections) -> dict[str, Any]:
    masks = [_NO_MASK if mask is None else mask for mask in found.masks]
    return {
        "mask_shapes": np.array([mask.shape for mask in masks], np.uint32).reshape(-1),
        "mask_cells": np.concatenate([_NO_MASK, *masks], axis=None).astype(np.uint8),
    }


def _masks_of(message: Any) -> list[NDArray[np.bool_] | None]:
    shapes = np.array(message.mask_shapes, np.intp).reshape(-1, 2)
    parts = np.split(np.array(message.mask_cells, bool), shapes.prod(axis=1).cumsum())[:-1]
    return [
        cells.reshape(shape) if cells.size else None
        for cells, shape in zip(parts, shapes, strict=True)
    ]


def _candidates_message(types: Types, found: Detections) -> Any:
    columns: dict[str, Any] = {
        name: getattr(found, name).astype(like.dtype).reshape(-1) for name, like in _COLUMNS.items()
    }
    columns.update(labels=list(map(str, found.labels)), names=list(map(str, found.names)))
    return make(types, "ovood_ros/Candidates", **columns, **_mask_fields(found))


def _detections_of(message: Any) -> Detections:
    columns = {
        name: np.array(getattr(message, name), like.dtype).reshape(-1, *like.shape[1:])
        for name, like in _COLUMNS.items()
    }
    plain = Detections.of(
        columns["boxes_xyxy"], columns["scores"], columns["labels"], masks=_masks_of(message)
    )
    return replace(plain, **columns)


def status_message(types: Types, result: Result, full: bool, **rest: Any) -> Any:
    """`rest` holds what a result does not: the header, the error, the latency and the counts."""
    shown = result if full else Result(_EMPTY, _EMPTY)
    road = shown.road or Road(np.zeros((0, 0)), 0.0)
    anomaly_map = np.zeros((0, 0)) if shown.anomaly_map is None else shown.anomaly_map
    return make(
        types,
        "ovood_ros/FrameStatus",
        trusted=result.trusted,
        faults=[fault.value for fault in result.faults],
        hidden_part=result.hidden_part,
        notices=[notice.value for notice in result.notices],
        stages=list(result.timings_ms),
        stages_ms=np.array(list(result.timings_ms.values()), np.float64),
        candidates=_candidates_message(types, shown.candidates),
        road_users=_candidates_message(types, shown.road_users),
        road=road.probability.astype(np.float32).reshape(-1),
        road_columns=road.probability.shape[1],
        road_confidence=float(road.confidence),
        anomaly_map=anomaly_map.astype(np.float32).reshape(-1),
        anomaly_map_columns=anomaly_map.shape[1],
        objects=[track_message(types, found) for found in shown.objects],
        vehicle_frame=shown.vehicle_frame,
        **rest,
    )


def result_of(status: Any) -> Result:
    """The result that a full status holds."""
    road = None
    if status.road_columns:
        probability = np.array(status.road, np.float32).reshape(-1, status.road_columns)
        road = Road(probability, status.road_confidence)
    anomaly_map = None
    if status.anomaly_map_columns:
        anomaly_map = np.array(status.anomaly_map, np.float32).reshape(
            -1, status.anomaly_map_columns
        )
    return Result(
        candidates=_detections_of(status.candidates),
        road_users=_detections_of(status.road_users),
        road=road,
        faults=tuple(map(Fault, status.faults)),
        notices=tuple(map(Notice, status.notices)),
        timings_ms=dict(zip(status.stages, map(float, status.stages_ms), strict=True)),
        anomaly_map=anomaly_map,
        hidden_part=status.hidden_part,
        objects=tuple(map(object_of, status.objects)),
        vehicle_frame=status.vehicle_frame,
    )
