"""Video files, through FFmpeg."""

from __future__ import annotations

import functools
import itertools
import struct
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from bag_tools.sources.clock import strays
from bag_tools.sources.source import Integers, Shot, Shots, Source, broken
from bag_tools.sources.video_topic import MAX_DELAY
from ovood_ros.errors import InputError
from ovood_ros.wire.display import Display, pixels_of
from ovood_ros.wire.ffmpeg import av
from ovood_ros.wire.video import DECODER_OPTIONS

_EXTENSIONS = "mp4 m4v mov 3gp mkv webm avi mpg mpeg ts mts m2ts wmv asf flv h264 h265 hevc"
VIDEO_SUFFIXES = frozenset(f".{extension}" for extension in _EXTENSIONS.split())
TRACK = "track"
# A playlist under a video's name would make FFmpeg open other files, or the network.
_FORMATS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,h264,hevc"
_THUMBNAILS = 0x400 | 0x800
"""FFmpeg's dispositions of cover art and of chapter pictures."""


def video_tracks(path: Path) -> list[VideoFile]:
    """One source for each camera in the file. Thumbnails and empty tracks are none."""
    with _opened(path) as container:
        streams = container.streams.video
        numbers = [s.index for s in streams if not _disposition(s) & _THUMBNAILS]
        if len(numbers) > 1:
            packets = Counter(packet.stream.index for packet in _packets(container, streams))
            numbers = [number for number in numbers if packets[number] > 1] or numbers[:1]
    if len(numbers) < 2:
        return [VideoFile(path, *numbers)]
    return [VideoFile(path, number, f"{TRACK}{n}") for n, number in enumerate(numbers, 1)]


def _disposition(stream: Any) -> int:
    flags = getattr(stream, "disposition", 0)  # PyAV 14.0 does not tell.
    return int(getattr(flags, "value", flags))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
    strict = int(av.__version__.partition(".")[0]) < 19
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if strict else {}
    try:
        options = {"format_whitelist": _FORMATS, **DECODER_OPTIONS}
        container = av.open(str(path.absolute()), options=options, **lenient)
    except av.FFmpegError as error:
        with path.open("rb") as file:
            start = file.read(8)
        reason = error.strerror if start else "it is empty"
        if start[4:] == b"ftyp":
            reason = "its index is missing or damaged, as when a recording or a copy is cut short"
        raise InputError(f"cannot read {path} as a video: {reason}") from None
    with container:
        yield container


class VideoFile(Source):
    """One track of a video; by default the one that FFmpeg would play."""

    def __init__(self, path: Path, stream_index: int | None = None, track: str = "") -> None:
        self.path, self.topic, self._stream_index, self.damage = path, track, stream_index, []
        ticks, key_ticks = array("q"), array("q")
        with self._stream() as (container, stream):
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
            jumps = self._timed and _jumps(np.array(ticks) * float(stream.time_base))
            if jumps:
                self._timed = False
                self.damage = [f"the clock of {path} jumps; its frames are timed by their count"]
            if self._timed:
                times_s = (self._ticks - self._ticks[:1]) * float(stream.time_base)
            else:
                times_s = np.arange(len(ticks)) / float(stream.guessed_rate or 25)
            # MP4 declares its frames, and Matroska its length, which is that of its longest track.
            end_s = times_s.max(initial=0)
            comparable = self._seeks and not (jumps or stream.frames)
            declared_s = (container.duration or 0) / av.time_base if comparable else 0
            if packets < stream.frames or 1.01 * end_s + 1 < declared_s:
                what = f"{track} of {path}" if track else path
                self.damage = [*self.damage, f"{what} is cut short at {end_s:.1f} s"]
        super().__init__(path, [path], np.rint(times_s * 1e9).astype(np.int64))

    @contextmanager
    def _stream(self) -> Iterator[tuple[Any, Any]]:
        with _opened(self.path) as container:
            streams, index = container.streams, self._stream_index
            stream = streams.best("video") if index is None else streams[index]
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise InputError(f"{self.path} holds no video that can be decoded")
            stream.codec_context.options = dict(DECODER_OPTIONS)
            yield container, stream

    def _read(self, indices: Integers) -> Shots:
        with self._stream() as (container, stream):
            display = _display_of(stream)
            frames, at, frame = self._decoded(container, stream), -1, None
            for index in indices.tolist():
                if self._is_far(at, index):
                    container.seek(int(self._ticks[index]), stream=stream)
                    frames = self._decoded(container, stream)
                while at < index:
                    at, frame = next(frames, (len(self.times_ns), None))
                decode = broken("the video's frame is damaged or missing")
                if at == index and frame is not None:
                    decode = functools.partial(pixels_of, frame, display)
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


def _jumps(times_s: Any) -> bool:
    """Whether these times, in the file's order, go back further than B-frames do, or stray."""
    if len(times_s) < 3:
        return False
    rising_s = np.sort(times_s)
    reorder_s = max(MAX_DELAY * np.median(np.diff(rising_s)), 1)
    # Parts that were joined may each start from the same time.
    repeats = np.count_nonzero(np.diff(rising_s) == 0) > len(times_s) / 4
    back = np.diff(times_s).min() < -reorder_s
    return bool(repeats or back or strays((rising_s * 1e9).astype(np.int64)).any())


def _display_of(stream: Any) -> Display:
    context = stream.codec_context
    # Older releases of PyAV do not tell what the container crops.
    crop = getattr(context, "coded_side_data", {}).get("frame_cropping", bytes(16))
    aspect = float(stream.sample_aspect_ratio or context.sample_aspect_ratio or 1)
    return Display(context.color_primaries, context.color_trc, aspect, struct.unpack("<4I", crop))


def _packets(container: Any, stream: Any) -> Iterator[Any]:
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(stream) if packet.size)


def _frames(container: Any, stream: Any) -> Iterator[av.VideoFrame]:
    for packet in itertools.chain(_packets(container, stream), [None]):
        with suppress(av.FFmpegError):
            yield from stream.codec_context.decode(packet)
