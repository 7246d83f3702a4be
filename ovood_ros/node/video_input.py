"""Decodes every message of a video topic, so that the newest picture is ready for the model."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError
from ovood_ros.wire.display import pixels_of
from ovood_ros.wire.video import VideoDecoder, codec_of

MAX_BACKLOG = 60
"""A message that finds this many others waiting for the decoder is dropped."""
MAX_SILENT = 4
"""So many messages in a row may give no picture, as headers and B-frames do."""
_MAX_HEADERS = 64


@dataclass(frozen=True)
class Picture:
    """Stands in for an image message."""

    header: Any
    decode: Callable[[], Pixels]


def _fail(reason: str) -> Pixels:
    raise FrameError(reason)


class VideoInput:
    """It has a thread of its own, since the model's thread skips frames and a decoder cannot."""

    def __init__(self, deliver: Callable[[Picture, float], None]) -> None:
        self._deliver = deliver
        self._thread = ThreadPoolExecutor(1, "video")
        self._room = threading.Semaphore(MAX_BACKLOG)
        self._count = 0
        self._decoder: VideoDecoder | None = None
        self._arrivals: dict[int, tuple[Any, float]] = {}
        self._last = self._silent = 0

    def put(self, message: Any, header: Any, at_s: float) -> None:
        self._count += 1
        if self._room.acquire(blocking=False):
            job = self._thread.submit(self._decode, message, self._count, header, at_s)
            job.add_done_callback(lambda _: self._room.release())

    def note_loss(self) -> None:
        """A message is missing before the next one."""
        self._count += 1

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _decode(self, message: Any, number: int, header: Any, at_s: float) -> None:
        self._arrivals[number] = header, at_s
        if len(self._arrivals) > _MAX_HEADERS:
            del self._arrivals[next(iter(self._arrivals))]
        reason = "the video stream gives no picture until its next key frame"
        try:
            if self._decoder is None or self._decoder.codec != codec_of(message):
                self._decoder = VideoDecoder(codec_of(message))
            elif number != self._last + 1:
                self._decoder.skip_to_key_frame()
            self._last = number
            self._silent += 1
            for frame in self._decoder.feed(message, number):
                if arrival := self._arrivals.pop(frame.pts or 0, None):
                    self._silent = 0
                    picture = Picture(arrival[0], partial(pixels_of, frame, self._decoder.display))
                    self._deliver(picture, arrival[1])
        except Exception as error:  # No bytes from a camera may end the node, or pass unreported.
            self._silent, reason = MAX_SILENT + 1, str(error)
        if self._silent > MAX_SILENT:
            self._deliver(Picture(header, partial(_fail, reason)), at_s)
