"""The camera's angles and height, from its steps. The vehicle moves along the road's surface."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import trim_mean

from bag_tools.calibrating.steps import Step
from ovood_ros.detections import Floats

MIN_STEPS = 8
MIN_ROAD_POINTS = 8
ROAD_AHEAD, ROAD_ASIDE = 14.0, 2.0
"""The road whose points give the height, in heights of the camera."""


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    """The standard error, from how much the steps disagree."""

    @classmethod
    def of(cls, values: Floats) -> "Estimate | None":
        """Without the highest and the lowest fifth, which turns and traffic cause."""
        if len(values := values[np.isfinite(values)]) < MIN_STEPS:
            return None
        spread = np.clip(values, *np.quantile(values, [0.2, 0.8])).std() / 0.6
        return cls(float(trim_mean(values, 0.2)), float(spread / math.sqrt(len(values))))


def pitch_deg(steps: Sequence[Step]) -> Estimate | None:
    return Estimate.of(-np.degrees(np.arctan([step.direction[1] for step in steps])))


def yaw_deg(steps: Sequence[Step]) -> Estimate | None:
    sines = [step.direction[0] / np.linalg.norm(step.direction) for step in steps]
    return Estimate.of(np.degrees(np.arcsin(sines)))


def height_m(steps: Sequence[Step], lengths_m: Sequence[float]) -> Estimate | None:
    heights = np.array([_height(step) for step in steps]) * lengths_m
    return Estimate.of(heights[heights > 0])


def _height(step: Step) -> float:
    """In lengths of the step; NaN if too little of the road was followed."""
    ahead = step.direction / np.linalg.norm(step.direction)
    down = np.array([0, ahead[2], -ahead[1]]) / np.hypot(ahead[1], ahead[2])
    forward, aside, below = np.array([ahead, np.cross(down, ahead), down]) @ step.points.T
    road = (forward < ROAD_AHEAD * below) & (abs(aside) < ROAD_ASIDE * below)
    return float(np.median(below[road])) if road.sum() >= MIN_ROAD_POINTS else math.nan
