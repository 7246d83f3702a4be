"""Which topics and frames of the recordings a run takes."""

import math
from dataclasses import dataclass

import numpy as np

from bag_tools.sources.source import Integers, Source
from ovood_ros.errors import InputError

UNIX_TIME_S = 1e9
"""No recording is this long, so a larger time is a date."""


@dataclass(frozen=True)
class Selection:
    topics: tuple[str, ...] = ()
    start_s: float | None = None
    end_s: float | None = None
    """Record times: seconds since the recording's start, or Unix time. The end is left out."""
    rate_hz: float | None = None

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not 0 < self.rate_hz < math.inf:
            raise InputError(f"--rate must be above 0, not {self.rate_hz:g}")

    def choose(self, source: Source) -> Integers:
        timed = self.start_s, self.end_s, self.rate_hz
        if source.still and timed != (None, None, None):
            raise InputError(
                f"{source.path} holds still images; --start, --end and --rate are for recordings"
            )
        times_s = source.times_ns / 1e9
        inside = np.ones(len(times_s), bool)
        if self.start_s is not None:
            inside &= times_s >= _since_start(self.start_s, source)
        if self.end_s is not None:
            inside &= times_s < _since_start(self.end_s, source)
        chosen = np.flatnonzero(inside)
        if self.rate_hz is None or not len(chosen):
            return chosen
        # As a slower node does, take the newest frame at each tick.
        ticks = np.ceil((times_s[chosen] - times_s[chosen[0]]) * self.rate_hz - 1e-6)
        newest: Integers = chosen[np.diff(ticks, append=np.inf) > 0]
        return newest


def _since_start(time_s: float, source: Source) -> float:
    # A float holds a date to a quarter of a microsecond.
    return time_s - source.start_ns / 1e9 - 1e-6 if time_s >= UNIX_TIME_S else time_s


def parse_time(text: str | None, option: str) -> float | None:
    """Seconds, `MM:SS` or `HH:MM:SS`."""
    if text is None:
        return None
    try:
        parts = [float(part) for part in text.strip().removesuffix("s").split(":")]
    except ValueError:
        parts = []
    if not 1 <= len(parts) <= 3 or not all(0 <= part < math.inf for part in parts):
        raise InputError(f"{option} takes seconds such as 90.5, or 1:30.5, not '{text}'")
    return float(sum(part * 60**power for power, part in enumerate(reversed(parts))))
