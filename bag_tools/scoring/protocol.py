"""The choices that change a figure without changing a detection."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import cv2
import numpy as np

from bag_tools.datasets.classes import class_of
from bag_tools.datasets.truth import FIRST_OBJECT, ROAD, VOID, Flags, Kind, Truth
from ovood_ros.detections import Floats
from ovood_ros.errors import InputError


@dataclass(frozen=True)
class Protocol:
    region: Literal["none", "road", "labelled"] = "none"
    """Drop the boxes outside the labelled road, or those on void, before scoring."""
    region_share: float = 0.5
    """The share of a box that must lie in that region."""
    non_hazards: Literal["ignore", "hazard", "background"] = "ignore"
    known: tuple[str, ...] = ()
    """The truth's classes that are road users; empty for the dataset's own choice."""
    false_alarms: float = 0.1
    """Per frame: the rate at which `recall_at_rate` is read."""

    def __post_init__(self) -> None:
        if not 0 <= self.region_share <= 1:
            raise InputError(f"the region's share must be from 0 to 1, not {self.region_share}")
        if not 0 <= self.false_alarms <= 100:
            raise InputError(f"false alarms a frame must be from 0 to 100, not {self.false_alarms}")

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Protocol:
        return cls(**{**values, "known": tuple(values.get("known", ()))})

    @property
    def changes(self) -> list[str]:
        """How it differs from the default, in words."""
        default = asdict(DEFAULT)
        return [
            f"{key.replace('_', ' ')} {','.join(value) if isinstance(value, tuple) else value}"
            for key, value in asdict(self).items()
            if value != default[key]
        ]

    @property
    def label(self) -> str:
        """The text that is printed beside every figure. It is empty for the default protocol."""
        return ", ".join(self.changes).replace("region ", "ground-truth region ", 1)

    def applied_to(self, truth: Truth) -> Truth:
        """Returns the labels under this protocol, without the mask. Crowds are ignored regions."""
        kinds, crowd = truth.kinds, truth.crowd
        if self.known:
            known = set(map(class_of, self.known))
            users = [Kind.ROAD_USER if class_of(c) in known else Kind.HAZARD for c in truth.classes]
            kinds = np.where(kinds == Kind.NON_HAZARD, kinds, users).astype(np.uint8)
        if self.non_hazards != "background":
            low = kinds == Kind.NON_HAZARD
            kinds = np.where(low, np.uint8(Kind.HAZARD), kinds)
            crowd = crowd | (low & (self.non_hazards == "ignore"))
        return replace(truth, kinds=kinds, crowd=crowd, load_mask=None)

    def in_region(self, boxes_xyxy: Floats, truth: Truth) -> Flags:
        if self.region == "none":
            return np.ones(len(boxes_xyxy), bool)
        if truth.load_mask is None or (self.region == "road" and not truth.has_road):
            lacks = "masks" if truth.load_mask is None else "road label; try the region 'labelled'"
            raise InputError(
                f"the region '{self.region}' cannot be used: this truth has no {lacks}"
            )
        mask = truth.load_mask()
        region = (mask == ROAD) | (mask >= FIRST_OBJECT) if self.region == "road" else mask != VOID
        table = cv2.integral(region.view(np.uint8))
        corners = np.hstack([np.floor(boxes_xyxy[:, :2]), np.ceil(boxes_xyxy[:, 2:])])
        x1, y1, x2, y2 = np.clip(corners, 0, truth.size_wh * 2).astype(int).T
        inside = table[y2, x2] - table[y1, x2] - table[y2, x1] + table[y1, x1]
        kept: Flags = inside >= self.region_share * np.maximum((x2 - x1) * (y2 - y1), 1)
        return kept


DEFAULT = Protocol()
