"""One camera's state."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ovood_ros.config.schema import Config
from ovood_ros.config.vehicle import CameraConfig, MountConfig
from ovood_ros.detections import Detections, Fate, Floats
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Fault, Frame, Notice, Road
from ovood_ros.health import Health
from ovood_ros.health.picture import featureless
from ovood_ros.polygons import fill_polygons, parse_polygon
from ovood_ros.prompts.parsing import Prompt
from ovood_ros.road.filter import mean_inside
from ovood_ros.road.sources import MASK_SIZE_WH, fixed_road
from ovood_ros.tracking.ground import Calibration, locate
from ovood_ros.tracking.names import TrackNames
from ovood_ros.tracking.tracker import Tracker
from ovood_ros.wire.depth import BitDepth

RESTART_S = 0.5
"""A stamp that goes back by more than this starts a new sequence; by less, it is only odd."""
IGNORED_SHARE = 0.5
MAX_IGNORED = 0.99

Parts = tuple[Detections, Detections]
"""Hazard candidates and road users. A step takes both, as it costs the same for more boxes."""


@dataclass(frozen=True)
class Masks:
    """What a camera's settings fix, and all its streams can share."""

    road: Road | None
    ignored: Floats | None

    @classmethod
    def of(cls, camera: CameraConfig) -> "Masks":
        polygons = [parse_polygon(text) for text in camera.ignore if text]
        ignored = fill_polygons(polygons, MASK_SIZE_WH) if polygons else None
        if ignored is not None and ignored.mean() > MAX_IGNORED:
            raise ConfigError("ignore covers the whole frame, so every road would be called clear")
        return cls(fixed_road(camera.road), ignored)


class Stream:
    """The frames of one camera, in order. A `still` stream takes one image and tracks nothing."""

    def __init__(
        self, config: Config, camera: str = "", still: bool = False, masks: Masks | None = None
    ) -> None:
        self.camera = config.of_camera(camera)
        masks = masks or Masks.of(self.camera)
        self.still = still
        self.given_road: Road | None = masks.road
        """From the config, or set from outside as masks arrive."""
        self.calibration: Calibration | None = None
        """Set from outside. Without it, or without `mount.height_m`, positions are unknown."""
        self.depth = BitDepth(self.camera.bit_depth)
        """For those who decode this camera's messages."""
        self._prompts: frozenset[Prompt] = frozenset()
        self._health_config, self._tracked = config.health, config.tracking.enabled and not still
        self._ignored = masks.ignored
        self._hazards, self._users = Tracker(config.tracking), Tracker(config.tracking)
        self._names = TrackNames()
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far."""
        self.far_road_xy: tuple[float, float] | None = None
        """Where the zoomed view goes next, in shares of the frame."""
        self._health = Health(self._health_config, self._ignored)
        self._hazards.forget()
        self._users.forget()
        self._stamp_ns: int | None = None
        self._elapsed_s: float | None = None
        self._blind = False

    def use_prompts(self, prompts: frozenset[Prompt]) -> None:
        """A track ends with the prompt that found it, and a new background prompt ends them all."""
        if prompts == self._prompts:
            return
        if any(prompt.weight < 0 for prompt in prompts - self._prompts):
            self._hazards.forget()
        self._hazards.forget({prompt.label for prompt in self._prompts - prompts})
        self._prompts = prompts

    def inspect(self, frame: Frame) -> tuple[tuple[Fault, ...], tuple[Notice, ...]]:
        """Called once for each frame, before the detector."""
        notices: tuple[Notice, ...] = ()
        self._elapsed_s = None
        if self.still:
            self.reset()
        elif self._stamp_ns is not None:
            elapsed_s = (frame.stamp_ns - self._stamp_ns) / 1e9
            if elapsed_s > 0:
                self._elapsed_s = elapsed_s
            else:
                notices = (Notice.ODD_STAMP,)
            if elapsed_s < -RESTART_S:
                self.reset()
        self._stamp_ns = frame.stamp_ns
        enabled = self._health_config.enabled
        faults = self._health.check(frame.rgb, self._elapsed_s) if enabled else ()
        self._blind = Fault.BLACK in faults or Fault.BLANK in faults
        return faults, notices

    def follow(
        self, frame: Frame, candidates: Detections, road_users: Detections, threshold: float
    ) -> Parts:
        """Called once for each frame, last: ignore polygons, tracks, positions on the ground."""
        parts = candidates, road_users
        if self._blind:  # Asked about nothing at all, detectors still answer with a box.
            parts = _without(parts, featureless(frame.rgb, _boxes(parts)), Fate.BACKGROUND)
        if self._ignored is not None:
            share = mean_inside(self._ignored, _boxes(parts), frame.size_wh)
            parts = _without(parts, share > IGNORED_SHARE, Fate.IGNORED)
        if self._tracked:
            width_px = frame.size_wh[0]
            hazards = self._hazards.update(parts[0], threshold, width_px, self._elapsed_s)
            parts = (
                self._names.steady(hazards).best_first(),
                self._users.update(parts[1], 0, width_px, self._elapsed_s),  # Ids come at once.
            )
        if self.calibration and self.camera.mount.height_m:
            parts = _located(parts, self.calibration, self.camera.mount, frame.size_wh)
        return parts


def _boxes(parts: Parts) -> Floats:
    return np.concatenate([part.boxes_xyxy for part in parts])


def _without(parts: Parts, rows: NDArray[np.bool_], fate: Fate) -> Parts:
    if not rows.any():
        return parts
    (candidates, users), count = parts, len(parts[0])
    return candidates.scaled(~rows[:count], 0, fate).best_first(), users[~rows[count:]]


def _located(
    parts: Parts, calibration: Calibration, mount: MountConfig, size_wh: tuple[int, int]
) -> Parts:
    rows = np.concatenate([part.fates for part in parts]) == Fate.PUBLISHED
    if not rows.any():
        return parts
    points, spreads = (np.full((len(rows), *shape), np.nan, np.float32) for shape in ([3], [3, 3]))
    points[rows], spreads[rows] = locate(_boxes(parts)[rows], calibration, mount, size_wh)
    count = len(parts[0])
    return (
        replace(parts[0], positions_m=points[:count], covariances_m2=spreads[:count]),
        replace(parts[1], positions_m=points[count:], covariances_m2=spreads[count:]),
    )
