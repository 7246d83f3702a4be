"""Shares the sources of a run among Dask workers, which read and write the same paths."""

from __future__ import annotations

import functools
import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from bag_tools.runs.engines import PipelineEngine
from bag_tools.runs.part import Part
from bag_tools.runs.plan import Model, Plan
from bag_tools.runs.progress import Meter
from ovood_ros.config import Config
from ovood_ros.errors import InputError, ModelError
from ovood_ros.runtime.threads import usable_cores

try:
    import dask
    import distributed

    from bag_tools.runs.local_cluster import local_cluster
except ImportError:
    raise ModelError("--workers and --scheduler need Dask: install the extra [cluster]") from None

TLS_VARIABLES = "DASK_DISTRIBUTED__COMM__TLS__"
WAIT_FOR_WORKERS_S = 120
POLL_S = 0.5

_ONE_AT_A_TIME = threading.Lock()
"""A worker may have several threads, but a pipeline serves one."""


class Cluster:
    def __init__(self, client: distributed.Client, config: Config) -> None:
        self._client, self._config = client, config.model_dump_json()
        self.model: Model = _result(client.submit(_describe, self._config, pure=False))

    def submit(self, parts: Sequence[Part], meter: Meter) -> None:
        pending = {}
        # The longest first, so that none is left to run alone at the end.
        for part in sorted(parts, key=lambda part: -len(part.source.chosen)):
            future = self._client.submit(_run, self._config, self.model, part, pure=False)
            pending[future] = part, part.checkpoint()
        while pending:
            time.sleep(POLL_S)
            for future, (part, before) in list(pending.items()):
                done, now = future.done(), part.checkpoint()
                pending[future] = part, now
                meter.advance(now.frames - before.frames, now.size_bytes - before.size_bytes)
                if done:
                    _result(future)
                    del pending[future]


def _result(future: Any) -> Any:
    try:
        return future.result()
    except distributed.KilledWorker:
        raise ModelError("the workers keep dying, perhaps for want of memory") from None
    except CancelledError:
        raise InputError("the scheduler is lost; go on with --resume") from None


@functools.lru_cache(1)
def _engine(config_json: str) -> PipelineEngine:
    return PipelineEngine(Config.model_validate_json(config_json))


def _describe(config_json: str) -> Model:
    with _ONE_AT_A_TIME:
        return _engine(config_json).model


def _run(config_json: str, model: Model, part: Part) -> None:
    for path in (part.source.path, part.path.parent):
        if not path.exists():
            raise InputError(f"a worker cannot see {path}; all need the same paths, as on NFS")
    with _ONE_AT_A_TIME:
        engine = _engine(config_json)
        if changed := engine.model.difference(model):
            raise ModelError(f"the workers differ: {changed} on another")
        part.run(engine)


def worker_environments(count: int, gpus: Sequence[str]) -> list[dict[str, str]]:
    """Returns each worker's environment. A GPU gets one worker at most, and all share the CPU."""
    count = min(count, len(gpus) or count)
    threads = str(max(1, usable_cores() // count))
    shared = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), threads)
    return [shared | ({"CUDA_VISIBLE_DEVICES": gpus[n]} if gpus else {}) for n in range(count)]


def _gpus(config: Config) -> list[str]:
    """ONNX Runtime cannot count them, so a bundle's workers share the GPU that `device` names."""
    device = config.device
    if device == "cpu" or config.bundle:
        return []
    import torch

    count = torch.cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count))))
    gpus = visible.split(",")[:count]
    # `cuda:N` means one card, so one worker, which must see the cards as this process does.
    return [visible] if gpus and ":" in device else gpus


def _check_keys(scheduler: str) -> None:
    """Refuses a TLS address with no keys. Dask's own error does not name the missing settings."""
    if scheduler.startswith("tls://") and not dask.config.get("distributed.client.security-loader"):
        keys = distributed.Security().get_tls_config_for_role("client")
        if not (keys["ca_file"] and keys["cert"]):
            raise InputError(
                f"{scheduler} needs TLS keys: set {TLS_VARIABLES}CA_FILE, "
                f"{TLS_VARIABLES}CLIENT__CERT and {TLS_VARIABLES}CLIENT__KEY"
            )


@contextmanager
def on_dask(plan: Plan, workers: int = 1, scheduler: str | None = None) -> Iterator[Cluster]:
    with ExitStack() as stack:
        target: Any = scheduler
        if scheduler is None:
            count = min(workers, len(plan.sources))
            environments = worker_environments(count, _gpus(plan.config))
            target = stack.enter_context(local_cluster(environments))
        else:
            _check_keys(scheduler)
        try:
            client = stack.enter_context(
                distributed.Client(target, set_as_default=False, timeout=10)
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the scheduler {scheduler}: {error}") from None
        try:
            client.wait_for_workers(1, WAIT_FOR_WORKERS_S)
        except (TimeoutError, distributed.TimeoutError):
            raise InputError(f"no worker has joined within {WAIT_FOR_WORKERS_S} s") from None
        yield Cluster(client, plan.config)
