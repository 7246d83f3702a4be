"""The pipeline and the stock library, loaded side by side and timed on the same frames."""

import itertools
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import torch

from bag_tools.bench.case import PERIOD_NS, Case
from bag_tools.bench.machine import describe, memory_gb
from bag_tools.bench.timing import summary, time_in_turns
from ovood_ros.config.keys import to_flat
from ovood_ros.detectors.check import probe_picture
from ovood_ros.detectors.stock import load_stock
from ovood_ros.frames import Frame
from ovood_ros.pipeline import Pipeline

MAX_INTERFACE_FRAMES = 300

Row = dict[str, Any]
"""One case's part of `bench.json`."""


class Benchmark:
    def __init__(self, case: Case, started_s: float) -> None:
        """`started_s` is the Unix time at which this process was started."""
        self.case = case
        self.pipeline = Pipeline(case.config)
        self.pipeline(probe_picture(case.size_wh))
        self._startup_s = time.time() - started_s
        self._device = torch.device(self.pipeline.facts["device"].replace("tensorrt", "cuda"))
        self._frames = case.frames()
        self._pictures = itertools.cycle(self._frames)
        self._timings_ms: list[dict[str, float]] = []
        self.jobs: dict[str, Callable[[], object]] = {"python": self.job_of(self.pipeline)}
        self.jobs["python"]()
        self._memory_gb = memory_gb(self._device)
        self._stock = load_stock(case.config.detector, case.texts, self._device)
        self.jobs["stock_float32"] = partial(self._run_stock, half=False)
        if self._device.type == "cuda":
            self.jobs["stock_float16"] = partial(self._run_stock, half=True)

    def job_of(self, pipeline: Pipeline) -> Callable[[], None]:
        """Returns a job that takes the next frame of each camera from host memory to its result."""
        streams = [pipeline.stream() for _ in range(self.case.cameras)]
        stamps_ns = itertools.count(PERIOD_NS, PERIOD_NS)

        def job() -> None:
            stamp_ns = next(stamps_ns)
            own = [pipeline.stream(still=True) for _ in streams] if self.case.still else streams
            results = pipeline.process([(s, Frame(next(self._pictures), stamp_ns)) for s in own])
            if pipeline is self.pipeline:
                self._timings_ms.append(results[0].timings_ms)

        return job

    def _run_stock(self, half: bool) -> None:
        with torch.autocast("cuda", torch.float16) if half else torch.no_grad():
            for _ in range(self.case.cameras):
                self._stock(next(self._pictures), self.case.config.threshold)

    def run(self) -> Row:
        case, timings_ms = self.case, self._timings_ms
        times_ms = time_in_turns(self.jobs, case.seconds)
        for name in case.interfaces:
            from bag_tools.bench.interfaces import MEASURES  # They need rosbags; Python does not.

            count = min(len(times_ms["python"]), MAX_INTERFACE_FRAMES)
            times_ms[name] = MEASURES[name](case.config, self._frames, count)
        return {
            "name": case.name,
            "size_wh": self._frames[0].shape[1::-1],
            "frames": str(case.source or "generated"),
            "cameras": case.cameras,
            "still": case.still,
            "stock_prompts": case.texts,
            **describe(self._device),
            **self.pipeline.facts,
            "times": {name: summary(times) for name, times in times_ms.items()},
            "stages_ms": {
                stage: round(median(timings.get(stage, 0.0) for timings in timings_ms), 3)
                for stage in timings_ms[-1]
            },
            "memory_gb": self._memory_gb,
            "startup_s": round(self._startup_s, 1),
            "config": to_flat(case.config),
        }
