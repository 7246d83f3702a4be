from pathlib import Path

import dask
import psutil
import pytest
from recordings import camera, drive, outcome, write_rosbag2

from bag_tools.runs import cluster
from ovood_ros.config.keys import flatten

PRELOAD = """
import os, signal
from pathlib import Path
import fakes, ovood_ros.pipeline
from bag_tools.runs import part

class Mortal(fakes.BlobDetector):
    def __init__(self, config):
        super().__init__()
        with open("{folder}/loads", "a") as file:
            print(os.getpid(), file=file)

    def detect(self, features, prompts):
        if self.encoded_views > 12:
            try:
                Path("{folder}/kill one").unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        return super().detect(features, prompts)

ovood_ros.pipeline.load_detector = Mortal
part.CHECKPOINT_S = 0
"""


def test_two_workers_on_loopback_equal_one_although_one_is_killed(detect, tmp_path, monkeypatch):
    for name in "abcd":
        write_rosbag2(Path("bags", name), camera(drive(30, visible=range(5, 25))))
    detect("bags", "--out", "alone")
    Path("kill one").touch()
    Path("preload.py").write_text(PRELOAD.format(folder=tmp_path))
    listening, work = set(), cluster.Cluster.submit

    def watched(*arguments):
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            listening.update(c.laddr.ip for c in process.net_connections() if c.status == "LISTEN")
        work(*arguments)

    monkeypatch.setattr(cluster.Cluster, "submit", watched)
    with dask.config.set({"distributed.worker.preload": [str(tmp_path / "preload.py")]}):
        assert detect("bags", "--out", "shared", "--workers", "2")[0] == 0
    assert not Path("kill one").exists()
    assert outcome(Path("shared")) == outcome(Path("alone"))
    loads = Path("loads").read_text().split()
    assert len(loads) == len(set(loads)) > 1
    assert listening == {"127.0.0.1"}


def test_a_scheduler_with_tls_is_reached_with_the_documented_variables(detect, bag):
    def variables(security, name):
        keys = security.get_tls_config_for_role("client")
        names = {"CA_FILE": "ca_file", "CLIENT__CERT": "cert", "CLIENT__KEY": "key"}
        for key in names.values():
            Path(f"{name}.{key}").write_text(keys[key])
        prefix = "DASK_DISTRIBUTED__COMM__TLS__"
        values = {prefix + variable: f"{name}.{key}" for variable, key in names.items()}
        return dask.config.set(flatten(dask.config.collect_env(values)))

    security = cluster.distributed.Security.temporary()
    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with cluster.distributed.LocalCluster(
        n_workers=1, protocol="tls://", security=security, **options
    ) as own:
        words = bag, "--scheduler", own.scheduler_address, "--out"
        code, said = detect(*words, "keyless")
        assert code == 2 and "DASK_DISTRIBUTED__COMM__TLS__CA_FILE" in said
        with variables(cluster.distributed.Security.temporary(), "other"):
            code, said = detect(*words, "stranger")
        assert code == 2 and "cannot reach the scheduler" in said
        with variables(security, "own"):
            assert detect(*words, "shared")[0] == 0
    detect(bag, "--out", "alone")
    assert outcome(Path("shared")) == outcome(Path("alone"))


def test_a_scheduler_of_the_users_own_is_used(detect, bag):
    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with cluster.distributed.LocalCluster(n_workers=1, protocol="tcp://", **options) as own:
        assert detect(bag, "--out", "shared", "--scheduler", own.scheduler_address)[0] == 0
    detect(bag, "--out", "alone")
    assert outcome(Path("shared")) == outcome(Path("alone"))


@pytest.mark.parametrize(("gpus", "expected"), [([], [None] * 3), (["2", "5"], ["2", "5"])])
def test_each_gpu_gets_one_worker(gpus, expected):
    environments = cluster.worker_environments(3, gpus)
    assert [environment.get("CUDA_VISIBLE_DEVICES") for environment in environments] == expected
