"""The current diagnostic conditions, and recent rates and latencies, timed by the steady clock."""

import threading
import time
from collections import deque
from typing import NamedTuple

OK, WARN, ERROR = 0, 1, 2
HOLD_S = 1.0
"""A condition shows for this long after it ends, so that no report can miss it."""
WINDOW_S = 5.0


class Condition(NamedTuple):
    level: int
    name: str
    text: str


class Conditions:
    """The warnings and errors that hold at the moment. It is thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._until_s: dict[str, tuple[float, Condition]] = {}

    def set(self, name: str, level: int, text: str) -> None:
        """The condition holds until it is set with no text."""
        with self._lock:
            if text:
                self._until_s[name] = float("inf"), Condition(level, name, text)
            elif name in self._until_s:
                until_s, condition = self._until_s[name]
                self._until_s[name] = min(until_s, time.monotonic() + HOLD_S), condition

    def current(self) -> list[Condition]:
        with self._lock:
            return [
                shown for until_s, shown in self._until_s.values() if until_s > time.monotonic()
            ]


class Recent:
    """The values of the last few seconds. One thread may add while another reads."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque(maxlen=1000)

    def add(self, value: float = 0.0) -> None:
        self._samples.append((time.monotonic(), value))

    def _window(self) -> list[tuple[float, float]]:
        start_s = time.monotonic() - WINDOW_S
        return [sample for sample in self._samples.copy() if sample[0] > start_s]

    def values(self) -> list[float]:
        return [value for _, value in self._window()]

    def rate_hz(self) -> float:
        window = self._window()
        return (len(window) - 1) / (window[-1][0] - window[0][0]) if len(window) > 1 else 0.0
