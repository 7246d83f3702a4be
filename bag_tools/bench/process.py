"""Runs each case in a new process, so that its start-up time and peak memory are its own."""

import multiprocessing
import time
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any

from bag_tools.bench.case import Case
from ovood_ros.errors import ModelError


def _measure_here(case: Case, started_s: float) -> dict[str, Any]:
    from bag_tools.bench.benchmark import Benchmark

    return Benchmark(case, started_s).run()


def measure(case: Case) -> dict[str, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(_measure_here, case, time.time()).result()
        except BrokenProcessPool:
            raise ModelError("the process that timed it died; is memory short?") from None
