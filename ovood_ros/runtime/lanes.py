"""Runs the detector and the segmenter at the same time on a CPU, each on half of the threads.

Threads that share one model meet after each of its thousand operations, and a thread that sleeps
there is slow to wake. Two models on their own threads meet once in a frame.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ovood_ros.config import Config

Output = TypeVar("Output")


def threads_per_lane(config: Config, threads: int) -> int:
    """Half of `threads`, or 0 where the two models should take turns on all of them.

    Only OWL-ViT takes about as long as the segmenter. Beside any other, half would stand idle.
    """
    balanced = config.segmenter.enabled and config.detector.name == "owlvit"
    return threads // 2 if balanced and threads % 2 == 0 else 0


class Lane:
    """Runs each job in the caller's thread, when its output is asked for."""

    def start(self, job: Callable[[], Output]) -> Callable[[], Output]:
        """Returns a function that gives the job's output, or raises its error. Call it once."""
        return job

    def wait(self) -> None:
        """Returns when no job runs, not even one whose output nobody has asked for."""


class ThreadLane(Lane):
    """Runs each job at once, in a thread of its own. `prepare` runs there first."""

    def __init__(self, prepare: Callable[[], object] = lambda: None) -> None:
        self._thread = ThreadPoolExecutor(1, "ovood_lane")
        self._thread.submit(prepare).result()

    def start(self, job: Callable[[], Output]) -> Callable[[], Output]:
        return self._thread.submit(job).result

    def wait(self) -> None:
        self._thread.submit(lambda: None).result()
