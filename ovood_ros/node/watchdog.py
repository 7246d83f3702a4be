"""Detects that the model hangs or keeps failing, and decides when the node gives up on it."""

import time
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from ovood_ros.config.node import NodeConfig

STUCK_FACTOR = 3
GIVE_UP_FACTOR = 10
"""Both multiply the slowest recent inference, so that a slow model is not taken for a stuck one."""
NEW_SHAPE_FACTOR = 12
"""Multiplies `node.give_up_s` for the first frames of a new size, which may compile kernels."""
MIN_FAILURES = 3


class Watchdog:
    """The worker's thread reports inferences to it, and the monitor's thread calls `verdict`."""

    def __init__(self, config: NodeConfig) -> None:
        self._config = config
        self._durations_s = deque([0.0], maxlen=10)
        self._shapes: deque[Hashable] = deque(maxlen=64)
        self._running: tuple[float, int] | None = None
        self._failures: tuple[int, float, float, str] | None = None
        """How many in a row, the times of the first and the last, and the last reason."""

    def expect(self, duration_s: float) -> None:
        """Notes that an inference may take about this long."""
        self._durations_s.append(duration_s)

    @contextmanager
    def watching(self, shape: Hashable) -> Iterator[None]:
        known, start_s = shape in self._shapes, time.monotonic()
        self._running = start_s, 1 if known else NEW_SHAPE_FACTOR
        try:
            yield
        finally:
            self._running = None
        self.expect(time.monotonic() - start_s)
        if not known:
            self._shapes.append(shape)

    def book(self, failure: str) -> None:
        """Records a frame's outcome: why it failed, or "" if it did not."""
        now_s = time.monotonic()
        count, first_s, _, _ = self._failures or (0, now_s, now_s, "")
        self._failures = (count + 1, first_s, now_s, failure) if failure else None

    def verdict(self) -> tuple[str, bool]:
        """What is wrong with the model, if anything, and whether it is past recovery."""
        usual_s, give_up_s = max(self._durations_s.copy()), self._config.give_up_s
        if running := self._running:
            busy_s = time.monotonic() - running[0]
            if busy_s > max(self._config.deadline_s, STUCK_FACTOR * usual_s):
                hopeless = busy_s > max(give_up_s * running[1], GIVE_UP_FACTOR * usual_s)
                return f"the model is stuck: one inference has run for {busy_s:.1f} s", hopeless
        if failures := self._failures:
            count, first_s, last_s, reason = failures
            hopeless = count >= MIN_FAILURES and last_s - first_s > give_up_s
            return f"the model is failing ({count} in a row): {reason}", hopeless
        return "", False
