"""The one decoder of video topics, in which a message needs the messages before it."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from ovood_ros.errors import FrameError
from ovood_ros.frames import MAX_PIXELS
from ovood_ros.wire.display import Display
from ovood_ros.wire.ffmpeg import av

PACKET_TYPES = (
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove_msgs/msg/CompressedVideo",
    "theora_image_transport/msg/Packet",
)
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
_DECODERS = {
    "h264": "264|avc",
    "hevc": "265|hevc",
    "libdav1d": "av1|av01",
    "vp9": "vp9",
    "vp8": "vp8|libvpx",
    "mpeg4": "mpeg4|xvid",
    "mpeg2video": "mpeg2",
}
"""FFmpeg's decoders, and the words by which a message names their codec or its encoders."""
_THEORA_HEADERS = (0x80, 0x81, 0x82)
_FULL_RANGE = 2


def codec_of(message: Any) -> str:
    """FFmpeg's decoder for a message of a video stream; empty for a picture of its own."""
    if hasattr(message, "granulepos"):
        return "theora"
    words = (getattr(message, "format", None) or getattr(message, "encoding", "")).lower()
    if hasattr(message, "pts") and "mjpeg" in words:
        return "mjpeg"
    return next((codec for codec, names in _DECODERS.items() if re.search(names, words)), "")


def is_header(message: Any) -> bool:
    """Whether it is one of the three packets that open a Theora stream and hold no picture."""
    return codec_of(message) == "theora" and any(b in _THEORA_HEADERS for b in message.data[:1])


class VideoDecoder:
    """Takes the messages of one topic in order. A frame's `pts` is the number of its message."""

    def __init__(self, codec: str) -> None:
        self.codec = codec
        try:
            self._context: Any = av.CodecContext.create(codec, "r")
        except ValueError:
            raise FrameError(f"this build of PyAV has no {codec} decoder") from None
        self._context.options = dict(DECODER_OPTIONS)
        # With threads, AV1 holds frames back, and H.265 in FFmpeg 7.1 can hang after a lost packet.
        self._context.thread_count = 1
        self._headers: dict[int, bytes] = {}
        self._restart()

    @property
    def reorders(self) -> bool:
        """Whether the stream has B-frames, so that pictures leave in another order."""
        return bool(self._context.has_b_frames)

    @property
    def display(self) -> Display:
        """Pixels stay as they are stored, since that is how a `CameraInfo` counts them."""
        return Display(self._context.color_primaries, self._context.color_trc)

    def feed(self, message: Any, number: int) -> list[av.VideoFrame]:
        """The frames that this message completes. A broken message completes none."""
        data = bytes(message.data)
        if is_header(message):
            self._headers[data[0]] = len(data).to_bytes(2, "big") + data
            if len(self._headers) == len(_THEORA_HEADERS) and not self._context.is_open:
                self._context.extradata = b"".join(self._headers[k] for k in _THEORA_HEADERS)
            return []
        # An empty packet would tell the decoder that the stream is over.
        if not data or (self.codec == "theora" and not self._context.extradata):
            return []
        packet = av.Packet(data)
        packet.pts = number
        return self._decode(packet)

    def finish(self) -> list[av.VideoFrame]:
        """The frames that were still held back at the end of the stream."""
        return self._decode(None) if self._context.is_open else []

    def skip_to_key_frame(self) -> None:
        """Call this after a loss: the frames that build on a lost message would be smeared."""
        self._context.flush_buffers()
        self._restart()

    def _restart(self) -> None:
        # The H.264 decoder waits by itself, and also knows streams that refresh without key frames.
        self._started = self.codec == "h264"

    def _decode(self, packet: Any) -> list[av.VideoFrame]:
        frames = []
        with suppress(av.FFmpegError):
            for frame in self._context.decode(packet):
                if self.codec == "theora":  # The plugin converts with OpenCV, to the full range.
                    frame.color_range = _FULL_RANGE
                self._started = self._started or frame.key_frame
                if self._started:
                    frames.append(frame)
        return frames


def starts_afresh(message: Any) -> bool:
    """Whether decoding can begin at this message: a new decoder makes a key frame of it."""
    if not (codec := codec_of(message)):
        return True
    decoder = VideoDecoder(codec)
    return any(frame.key_frame for frame in (*decoder.feed(message, 0), *decoder.finish()))
