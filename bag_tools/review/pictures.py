"""Frames as JPEG, read in the background and kept for a while."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future
from queue import LifoQueue

from bag_tools.runs.folder import Run
from bag_tools.runs.record import FrameRecord
from bag_tools.sources.finding import reopen
from ovood_ros.errors import InputError
from ovood_ros.wire.images import encode_jpeg

KEPT_FRAMES = 256
OPEN_SOURCES = 8
QUALITY = 85
Job = list[tuple[FrameRecord, "Future[bytes | None]"]]


class Pictures:
    """The last request is served first, as the reviewer has moved on from the earlier ones."""

    def __init__(self, run: Run) -> None:
        self._run, self._reopen = run, functools.lru_cache(OPEN_SOURCES)(reopen)
        self._kept: OrderedDict[tuple[str, int], Future[bytes | None]] = OrderedDict()
        self._jobs: LifoQueue[Job] = LifoQueue()
        self._lock = threading.Lock()
        threading.Thread(target=self._work, daemon=True).start()

    def request(self, records: Sequence[FrameRecord]) -> list["Future[bytes | None]"]:
        """Frames of one request are read in one pass. One that is gone or changed gives None."""
        job: Job = []
        futures = []
        with self._lock:
            for record in records:
                key = record.source, record.index
                if key not in self._kept or _failed(self._kept[key]):
                    self._kept[key] = Future()
                    job.append((record, self._kept[key]))
                self._kept.move_to_end(key)
                futures.append(self._kept[key])
            while len(self._kept) > KEPT_FRAMES:
                self._kept.popitem(last=False)
        if job:
            self._jobs.put(job)
        return futures

    def _work(self) -> None:
        while True:
            job = self._jobs.get()
            waiting = {record.index: future for record, future in job}
            try:
                for record, rgb in self._run.pictures((r for r, _ in job), self._reopen):
                    jpeg = encode_jpeg(rgb, QUALITY)
                    waiting.pop(record.index).set_result(jpeg)
            except (InputError, OSError):
                self._reopen.cache_clear()
            except Exception as error:  # A bug must reach the request, and not end this thread.
                while waiting:
                    waiting.popitem()[1].set_exception(error)
            for future in waiting.values():
                future.set_result(None)


def _failed(future: "Future[bytes | None]") -> bool:
    return future.done() and bool(future.exception() or not future.result())
