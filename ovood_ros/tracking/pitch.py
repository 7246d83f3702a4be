"""The body's pitch against the road, from changes of pitch against the world.

The sum of those changes is the body's pitch plus a slow *baseline*: the road's grade, and the drift
of the measurement. The body swings about zero, so a Kalman filter that takes the swings for noise
finds the baseline, and the rest is the pitch.
"""

import math
from dataclasses import dataclass

SWING_S = 1.0
"""The swings count as one independent sample in this time."""
GRADE_SIGMA_RPS = math.radians(0.1)
"""How fast the baseline moves."""
GRADE_S = 5.0
"""For how long it keeps that rate."""
MAX_PITCH_RAD = math.radians(3)
"""No suspension pitches further, so anything beyond it is a change of grade."""
AMPLITUDE_S = 2.0
LEAK = 0.15
"""The share of the swings that the baseline wrongly follows."""


@dataclass
class PitchFilter:
    prior_sigma_rad: float
    """How much the pitch varies, for all that is known without following it."""
    pitch_rad: float = 0.0
    """Nose down."""
    rate_rps: float = 0.0
    """Of the baseline."""
    covariance: tuple[float, float, float] | None = None
    """The variance of the baseline, its covariance with the rate, and the variance of the rate."""
    power_rad2: float = 0.0
    """The mean square of the recent pitch."""

    @property
    def sigma_rad(self) -> float:
        if self.covariance is None:
            return self.prior_sigma_rad
        return math.sqrt(self.covariance[0] + LEAK**2 * self.power_rad2)

    def update(self, change_rad: float | None, sigma_rad: float, step_s: float) -> None:
        """`change_rad` is None where nothing measured it. The pitch is then taken for zero."""
        prior = self.prior_sigma_rad**2
        if change_rad is None or not prior:
            self.pitch_rad, self.rate_rps, self.covariance = 0.0, 0.0, None
            return
        level, cross, rate = self.covariance or (prior, 0.0, GRADE_SIGMA_RPS**2)
        kept = math.exp(-step_s / GRADE_S)
        surprise = self.pitch_rad + change_rad - self.rate_rps * step_s
        level += 2 * step_s * cross + step_s**2 * rate + sigma_rad**2
        cross = kept * (cross + step_s * rate)
        rate = kept**2 * rate + (1 - kept**2) * GRADE_SIGMA_RPS**2

        total = level + prior * max(SWING_S / step_s, 1)
        remaining = 1 - level / total
        self.pitch_rad = min(max(remaining * surprise, -MAX_PITCH_RAD), MAX_PITCH_RAD)
        self.rate_rps = kept * self.rate_rps + cross / total * surprise
        self.covariance = remaining * level, remaining * cross, rate - cross**2 / total
        gain = 1 - math.exp(-step_s / AMPLITUDE_S)
        self.power_rad2 += gain * (self.pitch_rad**2 - self.power_rad2)
