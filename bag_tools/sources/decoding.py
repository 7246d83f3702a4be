"""Reads and decodes the next frames in threads, while the model works on this one."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from bag_tools.sources.source import Shot, Shots
from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError
from ovood_ros.runtime.threads import usable_cores

THREADS = min(4, usable_cores())


def decoded(shots: Shots) -> Generator[tuple[Shot, Pixels | FrameError], None, None]:
    """Each shot in order, with its pixels or the reason why it has none."""

    def decode(shot: Shot) -> tuple[Shot, Pixels | FrameError]:
        try:
            return shot, shot.decode()
        except FrameError as error:
            return shot, error

    def read() -> Future[tuple[Shot, Pixels | FrameError]] | None:
        shot = next(shots, None)
        return decoders.submit(decode, shot) if shot else None

    with closing(shots), ThreadPoolExecutor(THREADS) as decoders, ThreadPoolExecutor(1) as reader:
        ahead = deque(reader.submit(read) for _ in range(THREADS + 1))
        while coming := ahead.popleft().result():
            ahead.append(reader.submit(read))
            yield coming.result()
