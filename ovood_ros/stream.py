"""One camera's state."""

from dataclasses import replace

import numpy as np

from ovood_ros.config.schema import Config
from ovood_ros.detections import Detections, Fate
from ovood_ros.frames import Fault, Frame, Notice, Road
from ovood_ros.health import Health, featureless
from ovood_ros.polygons import fill_polygons, parse_polygon
from ovood_ros.road.filter import mean_inside
from ovood_ros.road.sources import MASK_SIZE_WH, fixed_road
from ovood_ros.tracking.ground import Calibration, locate
from ovood_ros.tracking.tracker import Tracker

RESTART_S = 0.5
"""A stamp that goes back by more than this starts a new sequence; by less, it is only odd."""
IGNORED_SHARE = 0.5


class Stream:
    """The frames of one camera, in order. A `still` stream takes one image and tracks nothing."""

    def __init__(self, config: Config, camera: str = "", still: bool = False) -> None:
        self.camera = config.of_camera(camera)
        self.still = still
        self.given_road: Road | None = fixed_road(self.camera.road)
        """From the config, or set from outside as masks arrive."""
        self.calibration: Calibration | None = None
        """Set from outside. Without it, or without `mount.height_m`, positions are unknown."""
        self._health_config, self._tracked = config.health, config.tracking.enabled and not still
        polygons = [parse_polygon(text) for text in self.camera.ignore if text]
        self._ignored = fill_polygons(polygons, MASK_SIZE_WH) if polygons else None
        self._hazards, self._users = Tracker(config.tracking), Tracker(config.tracking)
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far."""
        self.far_road_xy: tuple[float, float] | None = None
        """Where the zoomed view goes next, in shares of the frame."""
        self._health = Health(self._health_config)
        self._hazards.forget()
        self._users.forget()
        self._stamp_ns: int | None = None
        self._elapsed_s: float | None = None
        self._blind = False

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
    ) -> tuple[Detections, Detections]:
        """Called once for each frame, last: ignore polygons, tracks, positions on the ground."""
        if self._ignored is not None or self._blind:
            candidates = self._rule_out(frame, candidates).best_first()
            road_users = self._rule_out(frame, road_users).with_fate(Fate.PUBLISHED)
        if self._tracked:
            width_px = frame.size_wh[0]
            candidates = self._hazards.update(candidates, threshold, width_px, self._elapsed_s)
            # Against a threshold of 0, none of them waits for evidence.
            road_users = self._users.update(road_users, 0, width_px, self._elapsed_s)
        return self._located(frame, candidates), self._located(frame, road_users)

    def _rule_out(self, frame: Frame, found: Detections) -> Detections:
        if self._blind:  # Asked about nothing at all, detectors still answer with a box.
            found = found.scaled(~featureless(frame.rgb, found.boxes_xyxy), 0, Fate.BACKGROUND)
        if self._ignored is not None and len(found):
            share = mean_inside(self._ignored, found.boxes_xyxy, frame.size_wh)
            found = found.scaled(share <= IGNORED_SHARE, 0, Fate.IGNORED)
        return found

    def _located(self, frame: Frame, found: Detections) -> Detections:
        mount = self.camera.mount
        if not (self.calibration and mount.height_m):
            return found
        if not len(rows := np.flatnonzero(found.fates == Fate.PUBLISHED)):
            return found
        positions_m, covariances_m2 = found.positions_m.copy(), found.covariances_m2.copy()
        positions_m[rows], covariances_m2[rows] = locate(
            found.boxes_xyxy[rows], self.calibration, mount, frame.size_wh
        )
        return replace(found, positions_m=positions_m, covariances_m2=covariances_m2)
