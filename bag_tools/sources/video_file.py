"""Video files, through FFmpeg."""

import functools
import itertools
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import av
import numpy as np

from bag_tools.sources.source import Integers, Shot, Shots, Source, broken
from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError, InputError
from ovood_ros.frames import MAX_PIXELS, check_size

_EXTENSIONS = "mp4 m4v mov mkv webm avi mpg mpeg ts mts m2ts wmv flv h264 h265 hevc"
VIDEO_SUFFIXES = frozenset(f".{extension}" for extension in _EXTENSIONS.split())
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
# A playlist under a video's name would make FFmpeg open other files, or the network.
_AV_MAJOR = int(av.__version__.partition(".")[0])
_FORMATS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,h264,hevc"


def pixels_of(frame: av.VideoFrame) -> Pixels:
    """RGB, upright as a player shows it."""
    if frame.is_corrupt:
        raise FrameError("the video's frame is damaged")
    check_size(frame.width, frame.height)
    rgb = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
    return np.ascontiguousarray(rgb, np.uint8)


_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if _AV_MAJOR < 19 else {}
"""Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise."""


class VideoFile(Source):
    def __init__(self, path: Path) -> None:
        self.path = path
        ticks, key_ticks = array("q"), array("q")
        with self._opened() as (container, stream):
            # AVI and bare streams do not say when a frame is shown: theirs are counted instead.
            self._timed = container.format.name not in ("avi", "h264", "hevc", "mpeg", "mpegvideo")
            self._seeks = container.format.name.startswith(("mov", "matroska"))
            packets = 0
            for packet in _packets(container, stream):
                packets += 1
                self._timed &= packet.pts is not None
                if not packet.is_discard:
                    ticks.append(packet.pts or 0)
                if packet.is_keyframe:
                    key_ticks.append(packet.pts or 0)
            self._ticks, self._key_ticks = np.sort(np.array(ticks)), np.sort(np.array(key_ticks))
            if self._timed:
                times_s = (self._ticks - self._ticks[:1]) * float(stream.time_base)
            else:
                times_s = np.arange(len(ticks)) / float(stream.guessed_rate or 25)
            # MP4 declares its frames, and Matroska its length.
            end_s = times_s.max(initial=0)
            declared_s = (container.duration or 0) / av.time_base if self._seeks else 0
            if packets < stream.frames or (not stream.frames and 1.01 * end_s + 1 < declared_s):
                self.damage = [f"{path} is cut short at {end_s:.1f} s"]
        super().__init__(path, [path], np.rint(times_s * 1e9).astype(np.int64))

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, Any]]:
        try:
            options = {"format_whitelist": _FORMATS, **DECODER_OPTIONS}
            container = av.open(str(self.path.absolute()), options=options, **_LENIENT)
        except av.FFmpegError as error:
            raise InputError(f"cannot read {self.path} as a video: {error.strerror}") from None
        with container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise InputError(f"{self.path} holds no video that can be decoded")
            stream.codec_context.options = dict(DECODER_OPTIONS)
            yield container, stream

    def _read(self, indices: Integers) -> Shots:
        with self._opened() as (container, stream):
            frames, at, frame = self._decoded(container, stream), -1, None
            for index in indices.tolist():
                if self._is_far(at, index):
                    container.seek(int(self._ticks[index]), stream=stream)
                    frames = self._decoded(container, stream)
                while at < index:
                    at, frame = next(frames, (len(self.times_ns), None))
                decode = broken("the video's frame is damaged or missing")
                if at == index and frame is not None:
                    decode = functools.partial(pixels_of, frame)
                time_ns = int(self.times_ns[index])
                yield Shot(index, self.start_ns + time_ns, time_ns, decode)

    def _is_far(self, at: int, index: int) -> bool:
        """Only MP4 and Matroska seek exactly, and it pays only past a key frame."""
        if not (self._timed and self._seeks) or index - at < 50:
            return False
        before, after = np.searchsorted(self._key_ticks, self._ticks[[max(at, 0), index]], "right")
        return bool(after > before)

    def _decoded(self, container: Any, stream: Any) -> Iterator[tuple[int, av.VideoFrame]]:
        for count, frame in enumerate(_frames(container, stream)):
            yield int(np.searchsorted(self._ticks, frame.pts or 0)) if self._timed else count, frame


def _packets(container: Any, stream: Any) -> Iterator[Any]:
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(stream) if packet.size)


def _frames(container: Any, stream: Any) -> Iterator[av.VideoFrame]:
    for packet in itertools.chain(_packets(container, stream), [None]):
        with suppress(av.FFmpegError):
            yield from stream.codec_context.decode(packet)
