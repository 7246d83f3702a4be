"""The one thread that touches the model, so that the executor's thread stays free."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from ovood_ros.errors import ModelError

T = TypeVar("T")


class Worker:
    def __init__(self, stop: threading.Event, crash: Callable[[BaseException], None]) -> None:
        self._pool = ThreadPoolExecutor(1, "worker")
        self._stop, self._crash = stop, crash
        self._thread = self._pool.submit(threading.current_thread).result()
        self._queued: set[Callable[[], None]] = set()

    def call(self, job: Callable[[], T]) -> T:
        """Run a job between two frames, and wait for it unless the node is stopping."""
        if threading.current_thread() is self._thread:
            return job()
        future = self.submit(job)
        while not wait([future], timeout=0.1).done:
            if self._stop.is_set():
                raise ModelError("the node is stopping")
        return future.result()

    def submit(self, job: Callable[[], T]) -> Future[T]:
        return self._pool.submit(job)

    def post(self, job: Callable[[], None]) -> None:
        """Queues a job without waiting for it. A job that is already queued is not queued again."""

        def run() -> None:
            self._queued.discard(job)
            job()

        if job not in self._queued:
            self._queued.add(job)
            self._pool.submit(run).add_done_callback(self._check)

    def _check(self, future: Future[None]) -> None:
        if error := future.exception():
            self._crash(error)

    def drain(self, timeout_s: float) -> None:
        wait([self._pool.submit(lambda: None)], timeout_s)
