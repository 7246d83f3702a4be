"""Topics of video packets: pairs each decoded picture with its place in the recording."""

from __future__ import annotations

import functools
import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from bag_tools.sources.source import Shot, broken
from ovood_ros.wire.display import pixels_of
from ovood_ros.wire.ffmpeg import av
from ovood_ros.wire.video import VideoDecoder

MAX_REORDER = 16
"""No codec moves a picture by more places than this."""
MAX_DELAY = 2 * MAX_REORDER
"""No decoder holds a picture back for more packets than this."""
_MAX_REORDER_NS = 5 * 10**9


def decode_packets(decoder: VideoDecoder, shots: Iterator[Shot]) -> Iterator[Shot]:
    """Takes shots that hold packets, and gives as many that hold pictures.

    With B-frames the packets are not in the order of their pictures, which are then dealt out to
    the shots in the order of display. If the stamps go back and forth too, each picture keeps the
    stamp of its own packet.
    """
    waiting: deque[Shot] = deque()
    stamps_ns: dict[int, int] = {}
    frames: list[av.VideoFrame] = []
    entered = stamps_follow_pictures = False

    def release(frame: av.VideoFrame | None) -> Shot:
        shot = waiting.popleft()
        stamps_ns.pop(shot.index - MAX_DELAY, None)
        if frame is None:
            lost = broken("the frame is damaged, or comes before the first key frame")
            return replace(shot, decode=lost, message=None)
        if stamps_follow_pictures:
            shot = replace(shot, stamp_ns=stamps_ns.get(frame.pts or 0, shot.stamp_ns))
        decode = functools.partial(pixels_of, frame, decoder.display)
        return replace(shot, decode=decode, message=None)

    for shot in itertools.chain(shots, [None]):
        if shot is None:
            frames += decoder.finish()
        else:
            waiting.append(shot)
            if shot.message is not None:
                back_ns = stamps_ns.get(shot.index - 1, 0) - shot.stamp_ns
                stamps_follow_pictures |= 0 < back_ns < _MAX_REORDER_NS
                stamps_ns[shot.index] = shot.stamp_ns
                frames += decoder.feed(shot.message, shot.index)
        if frames and not entered:
            if shot and decoder.reorders and len(frames) <= MAX_REORDER:
                continue
            # In an open GOP, the packets that follow the first key frame are shown before it and
            # cannot be decoded. They end where the first packet that gave a picture begins.
            entered, (key, *later) = True, [frame.pts or 0 for frame in frames]
            place = max(key, min(later, default=0) - 1) if decoder.reorders else key
            while waiting and waiting[0].index < place:
                yield release(None)
        for frame in frames:
            # What was sent before a key frame is shown before it, or never.
            in_order = frame.key_frame or not decoder.reorders
            while in_order and waiting and waiting[0].index < (frame.pts or 0):
                yield release(None)
            if waiting:
                yield release(frame)
        frames = []
        while len(waiting) > MAX_DELAY:
            yield release(None)
    while waiting:
        yield release(None)


def leading_pictures(decoder: VideoDecoder, messages: Iterator[object]) -> int:
    """How many pictures are lost when decoding begins at the first message, a key frame."""
    numbers: list[int] = []
    for number, message in enumerate(itertools.islice(messages, MAX_REORDER + 2)):
        numbers += [f.pts or 0 for f in (decoder.feed(message, number) if message else ())]
        if not decoder.reorders:
            return 0
    numbers += [frame.pts or 0 for frame in decoder.finish()]
    return min((number for number in numbers if number), default=1) - 1
