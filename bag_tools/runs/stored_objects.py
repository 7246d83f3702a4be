"""A `VehicleObject` in JSON, which has neither NaN nor infinity: they are `null` and `"inf"`."""

import math
from typing import Any

from ovood_ros.objects import VehicleObject

_AS_THEY_ARE = ("track_id", "road_user", "label", "name", "row", "in_path")


def object_to_json(found: VehicleObject) -> dict[str, Any]:
    return {k: v if k in _AS_THEY_ARE else _short(v) for k, v in vars(found).items()}


def object_from_json(fields: dict[str, Any]) -> VehicleObject:
    return VehicleObject(**{k: v if k in _AS_THEY_ARE else _floats(v) for k, v in fields.items()})


def _short(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_short(item) for item in value]
    return str(float(value)) if math.isinf(value) else float(f"{value:.6g}")


def _floats(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_floats, value))
    return math.nan if value is None else float(value)
