"""One pass over pairs of frames from all over a recording, which gathers what calibration needs."""

import math
from contextlib import closing
from dataclasses import dataclass, field

import cv2
import numpy as np

from bag_tools.calibrating.outline import Persistence
from bag_tools.calibrating.steps import Step, step_between
from bag_tools.sources import Shot, Source, decoded
from bag_tools.sources.source import Integers
from ovood_ros.config.vehicle import VehicleConfig
from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError, InputError
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount
from ovood_ros.wire.vehicle import VehicleReader

MAX_PAIRS = 200
MIN_PAIRS = 10
MIN_GAP_S = 0.06
WIDTH_PX = 960
USUAL_FOV_DEG = 70.0
"""Without a calibration, it serves to find the point that the vehicle drives towards."""
MIN_CHANGE = 5.0
"""In grey levels. If half of the picture changes by more, the vehicle is somewhere else."""


@dataclass
class Survey:
    """Of the frames in which the vehicle moves."""

    rgb: Pixels
    """One of them, to draw on."""
    calibration: Calibration
    calibrated: bool
    """Otherwise the focal length is a guess."""
    persistence: Persistence = field(default_factory=Persistence)
    steps: list[Step] = field(default_factory=list)
    lengths_m: list[float] = field(default_factory=list)
    """Of each step by odometry; NaN without it."""
    mounts: list[Mount] = field(default_factory=list)
    """By tf."""


def survey(source: Source, vehicle: VehicleConfig, fov_deg: float | None) -> Survey:
    pairs, reader = _pairs(source), VehicleReader(vehicle)
    found: Survey | None = None
    earlier: dict[int, tuple[Shot, Pixels, float]] = {}
    with closing(decoded(source.frames(sorted({*pairs, *pairs.values()})))) as pictures:
        for shot, rgb in pictures:
            for channel, message in shot.vehicle_messages:
                reader.add(channel, message)
            if isinstance(rgb, FrameError) or (found and rgb.shape != found.rgb.shape):
                continue
            found = found or Survey(rgb, *_camera(shot, rgb, source.topic, fov_deg))
            if not found.calibrated:
                found.calibration, found.calibrated = _camera(shot, rgb, source.topic, fov_deg)
            state, grey = reader.state(shot.frame_id, shot.stamp_ns), _grey(rgb)
            speed = math.hypot(*state.odometry.velocity_mps) if state.odometry else math.nan
            if shot.index in pairs:
                earlier[pairs[shot.index]] = shot, grey, speed
            if shot.index not in earlier:
                continue
            first, first_grey, first_speed = earlier.pop(shot.index)
            if not source.still and (step := step_between(first_grey, grey, found.calibration)):
                found.steps.append(step)
                seconds = (shot.stamp_ns - first.stamp_ns) / 1e9
                found.lengths_m.append((first_speed + speed) / 2 * seconds)
            elif not _scene_changed(first_grey, grey):
                continue
            found.persistence.add(rgb)
            found.mounts += [state.mount] if state.mount else []
            if found.persistence.count <= len(pairs) / 2:
                found.rgb = rgb
    if found is None:
        raise InputError(f"{source.path} has too few frames that can be decoded")
    if found.persistence.count < MIN_PAIRS:
        raise InputError(
            f"the vehicle is seen to drive in {found.persistence.count} of {len(pairs)} pairs of "
            f"frames of {source.path}, and {MIN_PAIRS} are needed; record a camera that looks "
            "along the road, for half a minute of driving"
        )
    return found


def _pairs(source: Source) -> dict[int, int]:
    """The index of each pair's second frame, by that of its first."""
    chosen: Integers = source.chosen
    interval_s = float(np.median(np.diff(source.times_ns[chosen]))) / 1e9 if len(chosen) > 1 else 0
    gap = math.ceil(MIN_GAP_S / interval_s) if interval_s > 0 and not source.still else 1
    starts = np.arange(0, len(chosen) - gap, gap)
    if len(starts) > MAX_PAIRS:
        starts = starts[np.linspace(0, len(starts) - 1, MAX_PAIRS).astype(int)]
    return dict(zip(chosen[starts].tolist(), chosen[starts + gap].tolist(), strict=True))


def _camera(shot: Shot, rgb: Pixels, topic: str, fov_deg: float | None) -> tuple[Calibration, bool]:
    height, width = rgb.shape[:2]
    if shot.camera_info is not None and not fov_deg:
        calibration = Calibration.from_message(shot.camera_info, topic)
        middle = np.array([[width / 2, height / 2]])
        if calibration and np.isfinite(calibration.rays(middle, (width, height))).all():
            return calibration, True
    focal_px = width / 2 / math.tan(math.radians(fov_deg or USUAL_FOV_DEG) / 2)
    centre_xy = (width - 1) / 2, (height - 1) / 2
    return Calibration((width, height), (focal_px, focal_px), centre_xy), bool(fov_deg)


def _scene_changed(first: Pixels, second: Pixels) -> bool:
    """Neither sensor noise nor a change of exposure counts."""
    before, after = (cv2.blur(each, (8, 8))[::8, ::8].ravel() for each in (first, second))
    lighting = np.polynomial.Polynomial.fit(
        before, after, 2 if np.ptp(before) > 16 else 0, (0, 255)
    )
    return bool(np.median(abs(after - lighting(before))) > MIN_CHANGE)


def _grey(rgb: Pixels) -> Pixels:
    size_wh = WIDTH_PX, round(WIDTH_PX * rgb.shape[0] / rgb.shape[1])
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, size_wh, interpolation=cv2.INTER_AREA), np.uint8)
