"""What a survey says about the camera, as config keys and as sentences for the user."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from bag_tools.calibrating import mount as estimates
from bag_tools.calibrating.mount import Estimate
from bag_tools.calibrating.survey import USUAL_FOV_DEG, Survey
from ovood_ros.detections import Floats
from ovood_ros.geometry.vehicle import Mount

MAX_ERROR_DEG, MAX_HEIGHT_ERROR = 0.3, 0.05
"""A measure that is less sure is not written."""
AGREES_DEG, AGREES_HEIGHT = 0.4, 0.1
"""Within these, tf is taken to be right."""
MIN_YAW_DEG = 1.0
"""Bends in the road can pass for a smaller yaw."""


@dataclass
class Findings:
    polygons: list[Floats] = field(default_factory=list)
    mount: Mount | None = None
    """As the picture shows it. Its height is NaN if unknown."""
    keys: dict[str, float] = field(default_factory=dict)
    sentences: list[str] = field(default_factory=list)


def findings(survey: Survey) -> Findings:
    found, steps = Findings(), survey.steps
    pitch, yaw = estimates.pitch_deg(steps), estimates.yaw_deg(steps)
    ahead_xy = np.array([0.5, 0.5])
    if pitch and yaw:
        found.mount = Mount(math.nan, math.radians(pitch.value), yaw_rad=math.radians(yaw.value))
        ahead_xy = _seen_at(survey, found.mount.rotation[0])
    found.polygons = survey.persistence.polygons(ahead_xy)
    found.sentences.append(_outline_sentence(found.polygons))

    tf = _usual_mount(survey.mounts)
    if not (pitch and yaw):
        found.sentences.append(
            "Pitch and height: not found, since the frames are too far apart to follow."
        )
    elif not survey.calibrated:
        found.sentences.append(
            f"Pitch and height: not written, since there is no usable CameraInfo. With a view of "
            f"{USUAL_FOV_DEG:.0f} degrees across, the pitch would be {pitch.value:.1f} degrees; "
            "give the true view with --fov."
        )
    elif pitch.error > MAX_ERROR_DEG:
        found.sentences.append(
            f"Pitch and height: not written, since the pitch is too unsure ({_degrees(pitch)}). "
            "Use a longer drive on an even road, with the camera fixed."
        )
    else:
        _add_pitch(found, pitch, tf)
        _add_height(found, survey, tf)
        if not tf:
            _add_yaw(found, yaw, sum(step.forwards for step in steps) > len(steps) / 2)
    return found


def _seen_at(survey: Survey, direction: Floats) -> Floats:
    """In shares of the frame. A search serves every lens model."""
    size_wh = survey.calibration.size_wh
    shares = (np.indices((200, 200)).reshape(2, -1).T + 0.5) / 200
    misses = survey.calibration.rays(shares * size_wh, size_wh) - direction / direction[2]
    return np.asarray(shares[np.nanargmin(np.linalg.norm(misses, axis=1))])


def _usual_mount(mounts: list[Mount]) -> Mount | None:
    if not mounts:
        return None
    height_m, pitch_rad = np.mean([(m.height_m, m.pitch_rad) for m in mounts], axis=0).tolist()
    return replace(mounts[0], height_m=height_m, pitch_rad=pitch_rad)


def _degrees(angle: Estimate) -> str:
    return f"{angle.value:.2f} +- {angle.error:.2f} degrees"


def _outline_sentence(polygons: list[Floats]) -> str:
    if not polygons:
        return "Outline: no part of the vehicle was found in the picture."
    return f"Outline: {len(polygons)} {'polygon' if len(polygons) == 1 else 'polygons'} to ignore."


def _add_pitch(found: Findings, pitch: Estimate, tf: Mount | None) -> None:
    sentence = f"Pitch: {_degrees(pitch)}; a positive one looks down."
    if tf and abs(math.degrees(tf.pitch_rad) - pitch.value) <= AGREES_DEG:
        sentence += f" It agrees with tf's {math.degrees(tf.pitch_rad):.2f}, which stays in use."
    else:
        found.keys["mount.pitch_deg"] = round(pitch.value, 2) or 0.01  # 0 would mean tf's.
        sentence += f" It overrides tf's {math.degrees(tf.pitch_rad):.2f}." if tf else ""
    found.sentences.append(sentence)


def _add_height(found: Findings, survey: Survey, tf: Mount | None) -> None:
    height = estimates.height_m(survey.steps, survey.lengths_m)
    if height and height.error > MAX_HEIGHT_ERROR * height.value:
        height = None
    if tf:
        height_m, sentence = tf.height_m, f"Height: tf's {tf.height_m:.2f} m stays in use."
        if height:
            sentence += f" Odometry and the picture give {height.value:.2f} m."
        if height and abs(height.value / tf.height_m - 1) > AGREES_HEIGHT:
            sentence += " They disagree: measure it, and check vehicle.frame_height_m."
    elif height:
        height_m = found.keys["mount.height_m"] = round(height.value, 2)
        sentence = f"Height: {height.value:.2f} +- {height.error:.2f} m, by odometry."
    else:
        reason = "too little of the road could be followed"
        if not np.isfinite(survey.lengths_m).any():
            reason = "there is neither odometry nor a transform of the camera"
        height_m = math.nan
        sentence = f"Height: not found, since {reason}. Measure it, and set mount.height_m."
    found.mount = found.mount and replace(found.mount, height_m=height_m)
    found.sentences.append(sentence)


def _add_yaw(found: Findings, yaw: Estimate, forwards: bool) -> None:
    if not forwards:
        found.sentences.append("The camera moved backwards. If it looks back, set mount.yaw_deg.")
    elif abs(yaw.value) >= MIN_YAW_DEG and yaw.error <= MAX_ERROR_DEG:
        found.keys["mount.yaw_deg"] = round(yaw.value, 2)
        found.sentences.append(f"Yaw: {_degrees(yaw)}; a positive one looks to the left.")
