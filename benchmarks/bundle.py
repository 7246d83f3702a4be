"""A bundle's start, memory and speed, and both runtimes beside a busy neighbour.

    python benchmarks/bundle.py BUNDLE

`BUNDLE` is from `ovood bundle` with no options. It takes about two minutes, on an idle machine.
Everything runs on two cores, with generated 1080p frames; the neighbour is a loop on one of them.
"""

import argparse
import itertools
import multiprocessing
import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

STARTS, SECONDS = 3, 7
FIRST_RESULT = """
import os, sys
from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.detectors.check import probe_picture
Pipeline(load_config("default", None, {"bundle": sys.argv[1]}))(probe_picture((1920, 1080)))
os._exit(0)
"""


def start_s(bundle):
    began = time.monotonic()
    subprocess.run([sys.executable, "-c", FIRST_RESULT, bundle], check=True)
    return time.monotonic() - began


def time_frames(preset, bundle):
    """In a new process, so that the peak of memory is its own."""
    from ovood_ros import Pipeline  # First, as it tells the libraries' threads to sleep.

    # isort: split
    import numpy as np

    from bag_tools.bench.case import PERIOD_NS, Case
    from ovood_ros.config import load_config
    from ovood_ros.frames import Frame

    config = load_config(preset, None, {"bundle": bundle, "device": "cpu"})
    pipeline, pictures = Pipeline(config), itertools.cycle(Case(preset, config).frames())
    stream, stamps_ns = pipeline.stream(), itertools.count(PERIOD_NS, PERIOD_NS)

    def times_ms(seconds):
        ends = [time.monotonic()]
        while ends[-1] < ends[0] + seconds:
            pipeline.process([(stream, Frame(next(pictures), next(stamps_ns)))])
            ends.append(time.monotonic())
        return 1000 * np.diff(ends)

    times_ms(1)
    idle = times_ms(SECONDS)
    neighbour = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        os.sched_setaffinity(neighbour.pid, [min(os.sched_getaffinity(0))])
        busy = times_ms(2 * SECONDS)
    finally:
        neighbour.kill()
    (idle_ms, idle_p99), (busy_ms, busy_p99) = (np.percentile(t, [50, 99]) for t in (idle, busy))
    resident_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return (
        f"{preset}, {'bundle' if bundle else 'torch'} in {pipeline.facts['precision']}: "
        f"{idle_ms:.0f} ms idle; busy {busy_ms / idle_ms:.2f}x, p99 {busy_p99 / idle_p99:.2f}x "
        f"({len(idle)} and {len(busy)} frames); {resident_gb:.2f} GB resident"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    folder = parser.parse_args().bundle
    os.environ.pop("OMP_NUM_THREADS", None)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    least, median, most = sorted(start_s(folder) for _ in range(STARTS))
    print(f"start to first result: {median:.1f} s ({least:.1f} to {most:.1f})", flush=True)
    for case in itertools.product(("default", "fast"), (folder, "")):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(time_frames, *case).result(), flush=True)
