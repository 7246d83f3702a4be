"""Topics of H.264 or H.265 packets, in which a frame needs those before it."""

import functools
import itertools
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import av

from bag_tools.sources.source import Shot, broken
from bag_tools.sources.video_file import DECODER_OPTIONS, pixels_of

_CODECS = {"h264": "264|avc", "hevc": "265|hevc"}
# The headers of a parameter set and of a picture that needs no other (IDR), as NAL units.
_FRESH_START = {
    "h264": re.compile(rb"\0\0\x01[\x27\x47\x67].*?\0\0\x01[\x25\x45\x65]", re.DOTALL),
    "hevc": re.compile(rb"\0\0\x01\x42.*?\0\0\x01[\x26\x28]", re.DOTALL),
}
_HEAD_BYTES = 8192
MAX_DELAY = 32
"""No decoder holds a picture back for more packets than this."""


def codec_of(message: Any) -> str:
    """FFmpeg's name for what a message holds; empty for a picture of its own."""
    words = getattr(message, "format", None) or getattr(message, "encoding", "")
    return next((c for c, names in _CODECS.items() if re.search(names, words, re.IGNORECASE)), "")


def starts_afresh(message: Any) -> bool:
    """Decoding can begin at this message."""
    codec = codec_of(message)
    return not codec or bool(_FRESH_START[codec].search(bytes(message.data[:_HEAD_BYTES])))


def decode_packets(codec: str, shots: Iterator[Shot]) -> Iterator[Shot]:
    """Takes shots that hold packets, and gives as many that hold pictures.

    With B-frames the packets are not in the order of their pictures. Pictures and stamps are
    then dealt out to the shots in rising order.
    """
    decoder: Any = av.CodecContext.create(codec, "r")
    decoder.options = dict(DECODER_OPTIONS)
    waiting: deque[Shot] = deque()
    stamps_ns: list[int] = []

    def release(frame: av.VideoFrame | None) -> Shot:
        decode = broken("the frame is damaged, or comes before the first key frame")
        if frame is not None:
            decode = functools.partial(pixels_of, frame)
        shot = waiting.popleft()
        stamp_ns = min(stamps_ns) if decoder.has_b_frames else stamps_ns[0]
        stamps_ns.remove(stamp_ns)
        return replace(shot, stamp_ns=stamp_ns, decode=decode, message=None)

    for shot in itertools.chain(shots, [None]):
        packet = None
        if shot is not None:
            waiting.append(shot)
            stamps_ns.append(shot.stamp_ns)
            if shot.message is None or not len(shot.message.data):
                continue  # An empty packet would tell the decoder that the stream is over.
            packet = av.Packet(bytes(shot.message.data))
            packet.pts = shot.index
        frames = []
        with suppress(av.FFmpegError):
            frames = decoder.decode(packet)
        for frame in frames:
            # What was sent before a key frame is shown before it, or never.
            in_order = frame.key_frame or not decoder.has_b_frames
            while in_order and waiting and waiting[0].index < frame.pts:
                yield release(None)
            if waiting:
                yield release(frame)
        while len(waiting) > MAX_DELAY:
            yield release(None)
    while waiting:
        yield release(None)
