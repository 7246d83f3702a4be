import os
import subprocess
import sys

import cv2
import pytest
import torch
from fakes import BlobDetector, blob_config

from ovood_ros import Pipeline
from ovood_ros.runtime import threads


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Eight cores, and the cgroup files that the test writes."""

    def write(own, files):
        for name, text in {"own": own, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    monkeypatch.setattr(threads, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(threads, "CGROUPS", tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    before = cv2.getNumThreads(), torch.get_num_threads()
    with threads.ThreadpoolController().limit(limits=None):
        yield write
    cv2.setNumThreads(before[0])
    torch.set_num_threads(before[1])


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/", {}, 8),
        ("0::/", {"cpu.max": "max 100000\n"}, 8),
        ("0::/", {"cpu.max": "250000 100000\n"}, 2),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/", {"cpu.max": "1600000 100000\n"}, 8),
        ("0::/a/b", {"a/cpu.max": "300000 100000\n", "a/b/cpu.max": "max 100000\n"}, 3),
        (
            "3:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"},
            4,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 8),
    ],
)
def test_the_tightest_of_affinity_and_quotas_counts(machine, own, files, cores):
    machine(own, files)
    assert threads.usable_cores() == cores


def test_the_key_wins_over_the_environment_which_can_only_lower_the_default(machine, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (threads.limit_threads(0), threads.limit_threads(5)) == (3, 5)
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    assert threads.limit_threads(0) == 8


@pytest.mark.parametrize(("key", "expected"), [(0, 2), (3, 3)])
def test_torch_and_opencv_follow_the_quota_or_the_key(machine, key, expected):
    machine("0::/", {"cpu.max": "200000 100000"})
    torch.set_num_threads(4)
    cv2.setNumThreads(4)
    Pipeline(blob_config({"threads": key}), BlobDetector())
    assert torch.get_num_threads() == cv2.getNumThreads() == expected


def test_importing_the_package_makes_threads_sleep_and_stops_telemetry():
    names = ["OMP_WAIT_POLICY", "ORT_DISABLE_TELEMETRY"]
    script = f"import os, ovood_ros; print(*map(os.getenv, {names}))"
    bare = {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=bare) == b"PASSIVE 1\n"
