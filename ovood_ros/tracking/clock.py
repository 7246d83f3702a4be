"""The time between a camera's frames, also where its stamps repeat or go back a little."""

from dataclasses import dataclass

USUAL_INTERVAL_S = 0.1


@dataclass
class FrameClock:
    latest_ns: int | None = None
    interval_s: float = 2 * USUAL_INTERVAL_S
    """By which the stamps last advanced."""
    assumed_s: float = 0.0
    """Given to frames since then. It is taken off the next advance, so that speeds stay right."""

    def step_s(self, stamp_ns: int) -> float:
        if self.latest_ns is None:
            self.latest_ns = stamp_ns
            return USUAL_INTERVAL_S
        if stamp_ns <= self.latest_ns:
            step_s = min(
                USUAL_INTERVAL_S, USUAL_INTERVAL_S if self.assumed_s else self.interval_s / 2
            )
            self.assumed_s += step_s
            return step_s
        self.interval_s, self.latest_ns = (stamp_ns - self.latest_ns) / 1e9, stamp_ns
        step_s, self.assumed_s = max(self.interval_s - self.assumed_s, self.interval_s / 10), 0.0
        return step_s
