"""An annotated MP4 for each source, drawn from the records."""

import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bag_tools.files import atomic
from bag_tools.runs.exports import plain_names
from bag_tools.runs.folder import Run
from bag_tools.runs.progress import progress_bar
from bag_tools.runs.record import FrameRecord
from bag_tools.sources import Source, decoded
from ovood_ros.detections import Pixels
from ovood_ros.drawing import annotate_result
from ovood_ros.errors import FrameError
from ovood_ros.wire.ffmpeg import av

MAX_WIDTH_PX = 1920
STILL_MS = 1000
MAX_PAUSE_MS = 5000
_BT601 = 6


def video_paths(run: Run) -> dict[str, Path]:
    if len(run.sources) == 1:
        return {run.sources[0].name: run.path / "annotated.mp4"}
    return {name: run.path / f"annotated_{p}.mp4" for name, p in plain_names(run.sources).items()}


def write_videos(run: Run, sources: Iterable[Source]) -> list[Path]:
    """Those that are there already stay as they are."""
    paths, by_name = video_paths(run), {source.name: source for source in sources}
    with progress_bar("Drawing") as bar:
        records = bar.track(run.records(), total=sum(info.frames for info in run.sources))
        for name, own in itertools.groupby(records, lambda record: record.source):
            if not paths[name].exists():
                with atomic(paths[name]) as scratch:
                    _encode(_drawn(by_name[name], own), scratch)
    return [path for path in paths.values() if path.exists()]


def _drawn(source: Source, records: Iterable[FrameRecord]) -> Iterator[tuple[int, Pixels]]:
    """Pictures with their times in ms. A lost frame is black, under its fault's banner."""
    shown_ms, last_ms = -1, None
    size_wh = source.size_wh() or (640, 360)
    for record, (_, rgb) in zip(records, decoded(source.frames()), strict=True):
        if isinstance(rgb, FrameError):
            rgb = np.zeros((size_wh[1], size_wh[0], 3), np.uint8)
        now_ms = record.time_ns // 10**6
        if last_ms is None:
            shown_ms = 0
        else:
            shown_ms += STILL_MS if source.still else min(max(now_ms - last_ms, 1), MAX_PAUSE_MS)
        last_ms = now_ms
        yield shown_ms, annotate_result(rgb, record.result, max_width_px=MAX_WIDTH_PX)


def _encode(pictures: Iterator[tuple[int, Pixels]], path: Path) -> None:
    first = next(pictures)
    height, width = (side // 2 * 2 for side in first[1].shape[:2])
    with av.open(str(path.absolute()), "w", options={"movflags": "+faststart"}) as container:
        stream: Any = container.add_stream(
            "h264", options={"preset": "veryfast", "crf": "22", "bf": "0"}
        )
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = width, height, "yuv420p"
        # PyAV converts with BT.601, but players take a large video without a tag for BT.709.
        context.colorspace = _BT601
        stream.time_base = context.time_base = Fraction(1, 1000)
        for time_ms, rgb in itertools.chain([first], pictures):
            frame = av.VideoFrame.from_ndarray(_fitted(rgb, width, height), format="rgb24")
            frame.pts = time_ms
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def _fitted(rgb: Pixels, width: int, height: int) -> Pixels:
    """With black bars, where frames differ in shape."""
    if rgb.shape[:2] == (height, width):
        return rgb
    scale = min(width / rgb.shape[1], height / rgb.shape[0])
    size_wh = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    canvas = np.zeros((height, width, 3), np.uint8)
    left, top = (width - size_wh[0]) // 2, (height - size_wh[1]) // 2
    canvas[top : top + size_wh[1], left : left + size_wh[0]] = cv2.resize(
        rgb, size_wh, interpolation=cv2.INTER_AREA
    )
    return canvas
