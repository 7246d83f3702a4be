"""A `VehicleObject` as a `Track` message, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ovood_ros.objects import VehicleObject
from ovood_ros.wire.messages import Types, make

_VECTORS = ("position_m", "velocity_mps")
_MATRICES = ("covariance_m2", "velocity_covariance")
_SCALARS = {
    "track_id": int,
    "row": int,
    "road_user": bool,
    "label": str,
    "name": str,
    "confidence": float,
    "age_s": float,
    "unseen_s": float,
    "width_m": float,
    "height_m": float,
    "closing_speed_mps": float,
    "time_to_contact_s": float,
}
_PATH_UNKNOWN = -1


def track_message(
    types: Types, found: VehicleObject, public_id: str = "", cameras: Sequence[str] = ()
) -> Any:
    return make(
        types,
        "ovood_ros/Track",
        id=public_id,
        cameras=list(cameras),
        in_path=_PATH_UNKNOWN if found.in_path is None else int(found.in_path),
        **{key: kind(getattr(found, key)) for key, kind in _SCALARS.items()},
        **{key: np.array(getattr(found, key), float).ravel() for key in (*_VECTORS, *_MATRICES)},
    )


def object_of(track: Any) -> VehicleObject:
    fields: dict[str, Any] = {key: getattr(track, key) for key in _SCALARS}
    fields |= {key: tuple(getattr(track, key).tolist()) for key in _VECTORS}
    for key in _MATRICES:
        fields[key] = tuple(map(tuple, getattr(track, key).reshape(2, 2).tolist()))
    in_path = None if track.in_path == _PATH_UNKNOWN else bool(track.in_path)
    return VehicleObject(**fields, in_path=in_path)
