"""A Dask cluster on this machine that the machine's other users cannot run code on.

A worker's process imports this module before its environment is set, so it must not import torch.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import dask
import distributed

from ovood_ros.errors import ModelError

LOOPBACK = "127.0.0.1"


class _Scheduler(distributed.Scheduler):
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """Starts none: Dask's status pages have no authentication, even with the dashboard off."""


class _Worker(distributed.Worker):
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """As for the scheduler."""


@contextmanager
def local_cluster(environments: Sequence[dict[str, str]]) -> Iterator[distributed.SpecCluster]:
    """One worker for each environment. Every port is on loopback and demands this run's TLS key."""
    try:
        security = distributed.Security.temporary()
    except ImportError:
        raise ModelError("--workers needs cryptography: install the extra [cluster]") from None
    closed = {"host": LOOPBACK, "protocol": "tls", "security": security, "dashboard": False}
    worker = {
        **closed,
        "worker_class": _Worker,
        "nthreads": 1,
        "memory_limit": 0,
        "silence_logs": logging.CRITICAL,
    }
    # Dask puts its scratch folder first on the import path, and anybody can make the default one.
    with (
        TemporaryDirectory(prefix="ovood_") as scratch,
        dask.config.set({"temporary-directory": scratch}),
        distributed.SpecCluster(
            scheduler={"cls": _Scheduler, "options": {**closed, "port": 0}},
            workers={
                number: {"cls": distributed.Nanny, "options": {**worker, "env": environment}}
                for number, environment in enumerate(environments)
            },
            security=security,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster
