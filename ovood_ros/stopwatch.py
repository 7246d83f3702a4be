"""Times the stages of a frame."""

import time


class Stopwatch:
    def __init__(self) -> None:
        self._last_s = time.perf_counter()
        self._stages_ms: dict[str, float] = {}

    def lap(self, stage: str) -> None:
        """Book the time since the last lap. A GPU's work shows in the stage that waits for it."""
        now_s = time.perf_counter()
        self._stages_ms[stage] = self._stages_ms.get(stage, 0.0) + 1e3 * (now_s - self._last_s)
        self._last_s = now_s

    def timings_ms(self) -> dict[str, float]:
        return {**self._stages_ms, "total": sum(self._stages_ms.values())}
