"""The body's pitch against the road, from changes of pitch against the world.

Such a change has three parts: the body swings on its springs, it dives under braking, and the
road's grade changes slowly. A Kalman filter tells them apart. A measurement's drift is like grade.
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
DIVE_SIGMA_RAD = math.radians(0.25)
"""The dive for each m/s² of braking is learned on the way. This is its spread among vehicles."""
DIVE_MEMORY_S = 300.0
BRAKING_S = 0.15
"""The time over which the deceleration is smoothed."""
LEAST_BRAKING_MPS2 = 0.5
"""Less is taken for noise in the speed."""
GRADE_MEMORY_S = 3.0
SETTLING_S = 1.0
ROUGHNESS_S = 2.0
MAX_PITCH_RAD = math.radians(4)
"""No suspension pitches further."""


@dataclass
class PitchFilter:
    usual_sigma_rad: float
    """How much the pitch varies, for all that is known without following it."""
    state: StoredArray = field(default_factory=lambda: np.zeros(4))
    """The swing, its rate, the rate of the grade, and the dive for each m/s²."""
    covariance: StoredArray = field(default_factory=lambda: np.zeros((4, 4)))
    braking_mps2: float = 0.0
    updates: int = 0
    """Since it last had no measurement."""
    grade_rad: float = 0.0
    """What it has lately taken for a change of grade. On a hill the road ahead is no plane, and
    without odometry it may have been a dive."""
    roughness: float = 1.0
    """The mean of the recent squared surprises, each against the filter's own variance. It scales
    that variance, so that a smooth road gives a small one and a rough road a large one."""

    def __post_init__(self) -> None:
        if (self.state.shape, self.covariance.shape) != ((4,), (4, 4)):
            raise ValueError("the stored pitch is damaged")

    @property
    def pitch_rad(self) -> float:
        """Nose down."""
        return min(
            max(float(self.state[0] + self.state[3] * self._braking), -MAX_PITCH_RAD), MAX_PITCH_RAD
        )

    @property
    def sigma_rad(self) -> float:
        if not self.updates:
            return self.usual_sigma_rad
        return math.sqrt(self.covariance[0, 0] * self.roughness)

    @property
    def _braking(self) -> float:
        return math.copysign(max(abs(self.braking_mps2) - LEAST_BRAKING_MPS2, 0), self.braking_mps2)

    def reset(self) -> None:
        self.state, self.updates, self.grade_rad, self.roughness = np.zeros(4), 0, 0.0, 1.0

    def update(
        self, change_rad: float, sigma_rad: float, step_s: float, slowed_mps: float = 0
    ) -> None:
        """`slowed_mps` is by how much the vehicle's speed has fallen in this step."""
        transition, usual, noise, change = _model(self.usual_sigma_rad, round(step_s, 3))
        pitch_before, braking_before = self.pitch_rad, self._braking
        share = 1 - math.exp(-step_s / BRAKING_S)
        self.braking_mps2 += share * (slowed_mps / step_s - self.braking_mps2)
        change = np.append(change[:3], self._braking - braking_before)
        covariance = self.covariance if self.updates else usual
        # The change spans the step, so it measures the earlier state and the step's noise.
        shared = transition @ covariance @ change + noise[0]
        variance = change @ covariance @ change + noise[0, 0] + sigma_rad**2
        surprise = change_rad - change @ self.state
        self.state = transition @ self.state + shared * (surprise / variance)
        self.grade_rad *= math.exp(-step_s / GRADE_MEMORY_S)
        # While it settles, it corrects its first guess of the pitch, which is no grade.
        if self.updates * step_s > SETTLING_S:
            self.grade_rad += change_rad - (self.pitch_rad - pitch_before)
        self.covariance = transition @ covariance @ transition.T + noise
        self.covariance -= shared[:, None] * (shared / variance)
        self.updates += 1
        gain = max(1 - math.exp(-step_s / ROUGHNESS_S), 1 / (self.updates + 1))
        self.roughness += gain * (float(surprise**2 / variance) - self.roughness)


@lru_cache(maxsize=256)
def _model(sigma_rad: float, step_s: float) -> tuple[Floats, Floats, Floats, Floats]:
    """The transition, the steady covariance, a step's noise, and the row that gives the change."""
    rates = np.diag([0, -2 * DAMPING * SWING_RPS, -1 / GRADE_S, -1 / DIVE_MEMORY_S])
    rates[0, 1], rates[1, 0] = 1, -(SWING_RPS**2)
    transition, dive_rad = expm(rates * step_s), DIVE_SIGMA_RAD if sigma_rad else 0
    usual = np.diag([sigma_rad, sigma_rad * SWING_RPS, GRADE_SIGMA_RPS, dive_rad]) ** 2
    change = transition[0] + np.array([-1, 0, step_s, 0])
    return transition, usual, usual - transition @ usual @ transition.T, change
