"""The body's pitch against the road, from changes of pitch against the world.

Such a change has two parts: the body swings on its springs, and the road's grade changes slowly. A
Kalman filter tells them apart. The drift of the measurement counts as a change of grade.
"""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.linalg import expm

from ovood_ros.detections import Floats
from ovood_ros.stored import StoredArray

SWING_RPS = math.tau * 1.3
DAMPING = 0.3
"""The natural frequency and the damping ratio of a road vehicle's body."""
GRADE_SIGMA_RPS = math.radians(0.1)
"""How fast the grade changes."""
GRADE_S = 5.0
"""For how long it keeps that rate."""
ROUGHNESS_S = 2.0
MAX_PITCH_RAD = math.radians(4)
"""No suspension pitches further."""


@dataclass
class PitchFilter:
    usual_sigma_rad: float
    """How much the pitch varies, for all that is known without following it."""
    state: StoredArray = field(default_factory=lambda: np.zeros(3))
    """The pitch, its rate, and the rate of the grade."""
    covariance: StoredArray = field(default_factory=lambda: np.zeros((3, 3)))
    updates: int = 0
    """Since it last had no measurement."""
    roughness: float = 1.0
    """The mean of the recent squared surprises, each against the filter's own variance. It scales
    that variance, so that a smooth road gives a small one and a rough road a large one."""

    def __post_init__(self) -> None:
        if (self.state.shape, self.covariance.shape) != ((3,), (3, 3)):
            raise ValueError("the stored pitch is damaged")

    @property
    def pitch_rad(self) -> float:
        """Nose down."""
        return min(max(float(self.state[0]), -MAX_PITCH_RAD), MAX_PITCH_RAD)

    @property
    def sigma_rad(self) -> float:
        if not self.updates:
            return self.usual_sigma_rad
        return math.sqrt(self.covariance[0, 0] * self.roughness)

    def reset(self) -> None:
        self.state, self.updates, self.roughness = np.zeros(3), 0, 1.0

    def update(self, change_rad: float, sigma_rad: float, step_s: float) -> None:
        transition, usual, noise, change = _model(self.usual_sigma_rad, round(step_s, 3))
        covariance = self.covariance if self.updates else usual
        # The change spans the step, so it measures the earlier state and the step's noise.
        shared = transition @ covariance @ change + noise[0]
        variance = change @ covariance @ change + noise[0, 0] + sigma_rad**2
        surprise = change_rad - change @ self.state
        self.state = transition @ self.state + shared * (surprise / variance)
        self.covariance = transition @ covariance @ transition.T + noise
        self.covariance -= shared[:, None] * (shared / variance)
        self.updates += 1
        gain = max(1 - math.exp(-step_s / ROUGHNESS_S), 1 / (self.updates + 1))
        self.roughness += gain * (float(surprise**2 / variance) - self.roughness)


@lru_cache(maxsize=256)
def _model(sigma_rad: float, step_s: float) -> tuple[Floats, Floats, Floats, Floats]:
    """The transition, the steady covariance, a step's noise, and the row that gives the change."""
    rates = [[0, 1, 0], [-(SWING_RPS**2), -2 * DAMPING * SWING_RPS, 0], [0, 0, -1 / GRADE_S]]
    transition = expm(np.array(rates) * step_s)
    usual = np.diag([sigma_rad, sigma_rad * SWING_RPS, GRADE_SIGMA_RPS]) ** 2
    change = transition[0] + np.array([-1, 0, step_s])
    return transition, usual, usual - transition @ usual @ transition.T, change
