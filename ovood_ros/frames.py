"""What goes into the pipeline, and what comes out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ovood_ros.detections import Detections, Fate, Floats, Pixels
from ovood_ros.errors import FrameError
from ovood_ros.geometry.vehicle import Mount, Odometry
from ovood_ros.objects import VehicleObject

if TYPE_CHECKING:
    from ovood_ros.geometry.camera import Calibration

MAX_PIXELS = 64_000_000
MIN_SIDE_PX = 16
STEP_PX = 32
"""The sides of a resized view are multiples of this."""


def check_size(width: int, height: int) -> None:
    """Refuse a frame by its size alone, so that decoders can ask before they allocate."""
    if width * height > MAX_PIXELS:
        raise FrameError(f"a {width}x{height} frame is over the limit of {MAX_PIXELS:,} pixels")
    if min(width, height) < MIN_SIDE_PX:
        raise FrameError(f"a {width}x{height} frame is under the limit of {MIN_SIDE_PX} px a side")


@dataclass(frozen=True)
class Road:
    probability: Floats
    """(rows, columns) in 0..1, at any resolution; it spans the whole frame."""
    confidence: float = 1.0
    estimated: bool = False
    """It is a model's estimate, which the filter relies on less than on a given road."""

    def __post_init__(self) -> None:
        # A caller's segmenter may give booleans or float16, which OpenCV does not take.
        values = np.asarray(self.probability, np.float32)
        if values.ndim != 2 or not ((values >= 0) & (values <= 1 + 1e-3)).all():
            raise FrameError("a road must be a 2-D array of probabilities from 0 to 1")
        object.__setattr__(self, "probability", values)


@dataclass(frozen=True)
class Frame:
    rgb: Pixels
    """(height, width, 3)"""
    stamp_ns: int = 0
    calibration: Calibration | None = None
    """Without it, or without a mount, positions on the ground are unknown."""
    road: Road | None = None
    """A road that the caller supplies. It takes the place of the one from `road.source`."""
    problems: Mapping[Notice, str] = field(default_factory=dict)
    """Why one of these inputs is missing."""
    mount: Mount | None = None
    """As tf gives it at the frame's stamp. The config's `mount` keys override it."""
    odometry: Odometry | None = None
    """At the frame's stamp."""

    def __post_init__(self) -> None:
        rgb = self.rgb
        if not isinstance(rgb, np.ndarray):
            raise FrameError(f"a frame must be a NumPy array, not {type(rgb).__name__}")
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
            raise FrameError(
                f"a frame must be uint8 RGB, (height, width, 3), not {rgb.dtype} {rgb.shape}"
            )
        check_size(*self.size_wh)

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.rgb.shape[1], self.rgb.shape[0]


@dataclass(frozen=True, eq=False)
class View:
    """A part of a frame for the model to look at."""

    rgb: Pixels
    """The whole frame. Views of one frame hold the same array, which is uploaded once."""
    region_xyxy: tuple[int, int, int, int]
    size_wh: tuple[int, int] | None = None
    """The region is stretched to this; None asks for the model's own preprocessing."""

    @classmethod
    def whole(cls, rgb: Pixels, size_wh: tuple[int, int] | None = None) -> View:
        return cls(rgb, (0, 0, rgb.shape[1], rgb.shape[0]), size_wh)


class Fault(str, Enum):
    """Why a frame cannot be trusted to show that the road is clear."""

    UNDECODABLE = "undecodable"
    BLACK = "black"
    BLANK = "blank"
    NOISE = "noise"
    TEST_PATTERN = "test_pattern"
    TORN = "torn"
    FROZEN = "frozen"
    SMEARED = "smeared"
    OBSCURED = "obscured"
    NO_ROAD = "no_road"
    NON_FINITE = "non_finite"
    INFERENCE_FAILED = "inference_failed"

    @property
    def meaning(self) -> str:
        """In words, for diagnostics."""
        return _MEANINGS[self]


_MEANINGS = {
    Fault.UNDECODABLE: "the frame cannot be decoded",
    Fault.BLACK: "the picture is black, but for some text at most",
    Fault.BLANK: "the picture is of one colour, but for some text at most",
    Fault.NOISE: "the picture is noise",
    Fault.TEST_PATTERN: "the picture is a pattern such as colour bars",
    Fault.TORN: "a part of the picture is missing or garbled",
    Fault.FROZEN: "the picture shows neither motion nor fresh sensor noise",
    Fault.SMEARED: "the picture has no sharp edge",
    Fault.OBSCURED: "mud, a wiper, glare, fog or the exposure hides a part of the road",
    Fault.NO_ROAD: "no road is in view; for a camera that has none, set road.source to none",
    Fault.NON_FINITE: "the model's output is not finite",
    Fault.INFERENCE_FAILED: "the model failed",
}

FAILURES = frozenset({Fault.UNDECODABLE, Fault.NON_FINITE, Fault.INFERENCE_FAILED})
"""With one of these, the detector gave no answer for the frame."""


class Notice(str, Enum):
    """Something is off that changes how the frame's boxes came about."""

    ROAD_LOST = "road_lost"
    """No box was held against the road. It comes with the fault `NO_ROAD`."""
    ODD_STAMP = "odd_stamp"
    NO_CALIBRATION = "no_calibration"
    NO_MASK = "no_mask"
    NO_MOUNT = "no_mount"
    NO_ODOMETRY = "no_odometry"

    @property
    def meaning(self) -> str:
        """In words, for diagnostics."""
        return _NOTICE_MEANINGS[self]


_NOTICE_MEANINGS = {
    Notice.ROAD_LOST: "road lost: nothing is filtered",
    Notice.ODD_STAMP: "odd stamp: repeated or going back",
    Notice.NO_CALIBRATION: "there are no positions, for want of a usable CameraInfo",
    Notice.NO_MASK: "the road mask is missing, stale, empty or cannot be decoded",
    Notice.NO_MOUNT: "there are no positions: the camera's transform is missing, late or broken",
    Notice.NO_ODOMETRY: "there are no velocities: the odometry is missing, late or broken",
}


@dataclass(frozen=True)
class Segmentation:
    """The segmenter's maps. Each spans the whole frame, at a resolution of its own."""

    anomaly: Floats
    """Logits, blended from all views."""
    whole_anomaly: Floats
    """Logits from the view of the whole frame alone."""
    road: Floats
    """The probability of road, also where something covers it."""
    hidden: Floats
    """The probability that an obstacle would not show, at the resolution of `road`."""

    @property
    def finite(self) -> bool:
        return all(np.isfinite(own).all() for own in (self.anomaly, self.road, self.hidden))

    @cached_property
    def probability(self) -> Floats:
        """Of an anomaly."""
        odds = np.negative(self.anomaly)  # The rest is in place, as the map is large.
        with np.errstate(over="ignore"):
            np.exp(odds, out=odds)
        odds += 1
        return np.asarray(np.divide(1, odds, out=odds))


@dataclass(frozen=True)
class Result:
    candidates: Detections = field(default_factory=Detections.empty)
    """The best hazard candidates, best first, each with its fate."""
    road_users: Detections = field(default_factory=Detections.empty)
    road: Road | None = None
    faults: tuple[Fault, ...] = ()
    notices: tuple[Notice, ...] = ()
    timings_ms: dict[str, float] = field(default_factory=dict)
    """Per stage, and their sum under `total`. Frames of one batch share their timings."""
    anomaly_map: Floats | None = None
    """The segmenter's probability of an anomaly, over the whole frame, at any resolution."""
    hidden_part: str = ""
    """With the fault `OBSCURED`: which part of the road is hidden, such as `far left`."""
    objects: tuple[VehicleObject, ...] = ()
    """Confirmed tracks and road users, in metres. Where nothing is tracked: every published box."""
    vehicle_frame: str = ""
    """The name of the frame that `objects` are in; empty without a mount or a calibration."""

    @property
    def hazards(self) -> Detections:
        return self.candidates.with_fate(Fate.PUBLISHED)

    @property
    def ranked(self) -> Detections:
        """What average precision is taken over: the candidates that no filter ruled out."""
        return self.candidates[self.candidates.scores > 0]

    @property
    def trusted(self) -> bool:
        return not self.faults

    @property
    def publishable(self) -> bool:
        """An empty message says "the road is clear", which only a trusted frame may say."""
        return self.trusted or len(self.hazards) > 0
