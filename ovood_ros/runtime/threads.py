"""How many threads the models use: no more than the cores that this process may keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import cv2
from threadpoolctl import ThreadpoolController

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _quotas() -> Iterator[float]:
    """In cores: the CPU quota of this process's cgroup, and of each above it, that has one."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # Version 2.
            root, names = CGROUPS, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, names = CGROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # No such file, or the quota is "max".
                text = " ".join((root / folder / name).read_text() for name in names)
                quota_us, period_us = map(int, text.split())
                if quota_us > 0:
                    yield quota_us / period_us


def usable_cores() -> int:
    """By affinity and quota. A quota is rounded down, since the kernel stalls all who exceed it."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return max(1, math.floor(min([cores, *_quotas()])))


def limit_threads(asked: int, most: int | None = None) -> int:
    """The number of threads for the models. OpenCV and BLAS are held to it too, process-wide.

    `asked` is the key `threads`. If that is 0, `most` and `OMP_NUM_THREADS` can lower the number.
    """
    given = os.environ.get("OMP_NUM_THREADS", "")
    limits = usable_cores(), most, int(given) if given.isdecimal() else None
    threads = asked or min(filter(None, limits))
    if cv2.getNumThreads() > threads:
        cv2.setNumThreads(threads)
    for blas in ThreadpoolController().select(user_api="blas").lib_controllers:
        blas.set_num_threads(min(threads, blas.num_threads))
    return threads
