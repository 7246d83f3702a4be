"""Turns a decoded video frame into the RGB picture that a player shows, with FFmpeg's filters."""

from __future__ import annotations

import functools
import math
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError
from ovood_ros.frames import check_size
from ovood_ros.wire.ffmpeg import av

Filters = tuple[tuple[str, str], ...]
"""Each filter's name and arguments."""

WHITE_NITS = 203
"""The brightness of diffuse white in HDR video, by ITU-R BT.2408."""
KNEE = 0.6
"""HDR light above this share of white is compressed, so that highlights are not clipped."""
_PQ = "pow(val/maxval,1/78.84375)"
_HLG = "if(lt(val/maxval,0.5),pow(val/maxval,2)/3,(exp((val/maxval-0.55991)/0.17883)+0.28467)/12)"
_NITS = {
    16: f"10000*pow(max({_PQ}-0.8359375,0)/(18.8515625-18.6875*{_PQ}),1/0.1593017578125)",
    18: f"1000*pow({_HLG},1.2)",
}
"""The two transfer functions of ITU-R BT.2100, PQ and HLG, by FFmpeg's numbers for them."""
_TO_BT709 = {
    9: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    12: ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0983)),
}
"""Matrices for linear light, from the primaries of BT.2020 and of Display P3."""
_UPRIGHT: dict[tuple[int, ...], Filters] = {
    (1, 0, 0, 1): (),
    (-1, 0, 0, 1): (("hflip", ""),),
    (1, 0, 0, -1): (("vflip", ""),),
    (-1, 0, 0, -1): (("hflip", ""), ("vflip", "")),
    (0, 1, -1, 0): (("transpose", "clock"),),
    (0, -1, 1, 0): (("transpose", "cclock"),),
    (0, 1, 1, 0): (("transpose", "cclock_flip"),),
    (0, -1, -1, 0): (("transpose", "clock_flip"),),
}
"""By the upper left 2x2 entries of a display matrix."""


@dataclass(frozen=True)
class Display:
    """What a stream says about showing its frames, beyond what each frame says itself."""

    primaries: int = 0
    transfer: int = 0
    pixel_aspect: float = 1.0
    crop_tblr: tuple[int, ...] = (0, 0, 0, 0)
    """The pixels to hide at the top, bottom, left and right."""


def pixels_of(frame: av.VideoFrame, display: Display) -> Pixels:
    """Deinterlaced, cropped, with square pixels, in standard dynamic range, and upright."""
    if frame.is_corrupt:
        raise FrameError("the video's frame is damaged")
    top, bottom, left, right = display.crop_tblr
    width, height = frame.width - left - right, frame.height - top - bottom
    shown_width = round(width * display.pixel_aspect)
    check_size(shown_width, height)
    crop = (("crop", f"{width}:{height}:{left}:{top}:exact=1"),) * any(display.crop_tblr)
    scale = (("scale", f"{shown_width}:{height}:flags=bilinear"),)
    filters = (*crop, *scale, *_colour(display), ("format", "rgb24"), *_upright(frame))
    layout = (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
        f":colorspace={int(frame.colorspace)}:range={int(frame.color_range)}"
    )
    try:
        if frame.interlaced_frame:
            # Each frame is deinterlaced alone, so it looks the same whichever frames are selected.
            fields = _graph(layout, (("yadif", ""),))
            fields.push(frame)
            fields.push(None)
            frame = fields.pull()
        graph, lock = _shared_graph(layout, filters)
        with lock:
            graph.push(frame)
            shown = graph.pull()
    except av.FFmpegError as error:
        raise FrameError(f"the video's frame cannot be converted: {error.strerror}") from None
    return np.ascontiguousarray(shown.to_ndarray(), np.uint8)


def _colour(display: Display) -> Filters:
    """The filters that bring HDR and wide gamuts to BT.709; none for ordinary video."""
    nits, matrix = _NITS.get(display.transfer), _TO_BT709.get(display.primaries)
    if not (nits or matrix):
        return ()
    light = "pow(val/maxval,2.4)"
    if nits:
        over = f"(ld(0)-{KNEE})"
        compressed = f"{KNEE}+{1 - KNEE}*{over}/({over}+{1 - KNEE})"
        light = f"if(lt(st(0,{nits}/{WHITE_NITS}),{KNEE}),ld(0),{compressed})"
    shares = (
        f"{out}{source}={share}"
        for out, row in zip("rgb", matrix or np.eye(3).tolist(), strict=True)
        for source, share in zip("rgb", row, strict=True)
    )
    linear, encoded = (
        ("lutrgb", ":".join(f"{channel}='maxval*{curve}'" for channel in "rgb"))
        for curve in (light, "pow(val/maxval,1/2.4)")
    )
    return ("format", "gbrp16le"), linear, ("colorchannelmixer", ":".join(shares)), encoded


def _upright(frame: av.VideoFrame) -> Filters:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return ()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    quarter_turns = _UPRIGHT.get(tuple(np.sign([a, b, c, d]).tolist()))
    return (("rotate", f"{math.atan2(b, a)}"),) if quarter_turns is None else quarter_turns


def _graph(layout: str, filters: Filters) -> Any:
    graph = av.filter.Graph()
    chain = (("buffer", layout), *filters, ("buffersink", ""))
    graph.link_nodes(*(graph.add(name, arguments or None) for name, arguments in chain)).configure()
    return graph


@functools.lru_cache(16)
def _shared_graph(layout: str, filters: Filters) -> tuple[Any, threading.Lock]:
    """These filters keep nothing from frame to frame, and their tables are slow to build."""
    return _graph(layout, filters), threading.Lock()
