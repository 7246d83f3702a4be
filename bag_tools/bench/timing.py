"""Times several jobs in turns, so that a change in the machine's load hits them alike."""

import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np

ROUNDS = 3
QUICK_S = 0.1
"""A job this quick is slowed by the caches that another left cold, so its first call is not
timed."""


def time_in_turns(
    jobs: Mapping[str, Callable[[], object]],
    seconds: float,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, list[float]]:
    """Milliseconds of each call. A job must wait for its device, and gets about `seconds`."""

    def once(job: Callable[[], object]) -> float:
        start_s = clock()
        job()
        return clock() - start_s

    for job in jobs.values():
        job()
    times_ms: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            end_s, first_s = clock() + seconds / ROUNDS, once(job)
            turn_s = [once(job) if first_s < QUICK_S else first_s]
            while clock() < end_s:
                turn_s.append(once(job))
            times_ms[name] += [1e3 * spent_s for spent_s in turn_s]
    return times_ms


def summary(times_ms: Sequence[float]) -> dict[str, float]:
    median_ms, p99_ms = np.percentile(times_ms, [50, 99]).round(3).tolist()
    return {"calls": len(times_ms), "median_ms": median_ms, "p99_ms": p99_ms}
