"""Cuts a short bag around each event."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bag_tools.bags.excerpt import copy_messages, is_latched
from bag_tools.bags.types import header, message
from bag_tools.bags.writer import BagWriter
from bag_tools.files import atomic
from bag_tools.runs.events import Event, find_events
from bag_tools.runs.folder import CLIPS, Run
from bag_tools.runs.progress import progress_bar
from bag_tools.sources import Source, decoded
from bag_tools.sources.bag_camera import READABLE, BagCamera, fresh_start, image_topics
from bag_tools.sources.finding import reopen
from ovood_ros.errors import FrameError
from ovood_ros.wire.images import encode_jpeg
from ovood_ros.wire.vehicle import Channel

IMAGE_TOPIC = "/camera/image/compressed"
MAX_LATCHED = 1000
LEAD_NS = 5 * 10**8
"""Of tf and odometry before a clip, which its first frames need."""


@dataclass
class Span:
    first: int
    last: int
    """The numbers of its events."""
    start_ns: int
    end_ns: int

    @property
    def name(self) -> str:
        return (
            f"event_{self.first}" if self.first == self.last else f"events_{self.first}-{self.last}"
        )


def write_clips(run: Run, margin_s: float) -> int:
    """Events that overlap share a clip, so the clips are never larger than the recording."""
    events = find_events(run.records())
    moving = [info for info in run.sources if not info.still]
    spans = {info.name: _spans(events, info.name, round(margin_s * 1e9)) for info in moving}
    if not (count := sum(map(len, spans.values()))):
        return 0
    with atomic(run.path / CLIPS) as folder, progress_bar("Cutting clips") as bar:
        folder.mkdir()
        task = bar.add_task("", total=count)
        for info in (info for info in moving if spans[info.name]):
            source = reopen(info.path, info.topic)
            cut = _BagCutter(source, info.start_ns) if isinstance(source, BagCamera) else None
            for span in spans[info.name]:
                if cut:
                    cut(span, folder / span.name)
                else:
                    _cut_video(source, span, folder / span.name)
                bar.advance(task)
    return count


def _spans(events: list[Event], source: str, margin_ns: int) -> list[Span]:
    spans: list[Span] = []
    for event in (event for event in events if event.source == source):
        start_ns, end_ns = event.start_ns - margin_ns, event.end_ns + margin_ns
        if spans and start_ns <= spans[-1].end_ns:
            spans[-1].last, spans[-1].end_ns = event.number, max(end_ns, spans[-1].end_ns)
        else:
            spans.append(Span(event.number, event.number, start_ns, end_ns))
    return spans


class _BagCutter:
    def __init__(self, camera: BagCamera, start_ns: int) -> None:
        self._bag = bag = camera.bag
        self._start_ns = start_ns
        self._rows = {name: bag.index([name]) for name in bag.topics} | {camera.topic: camera.rows}
        self._latched = {name for name, topic in bag.topics.items() if is_latched(topic)}
        self._images = {name for name in image_topics(bag) if bag.topics[name].encoding in READABLE}

    def __call__(self, span: Span, path: Path) -> None:
        bag, parts = self._bag, []
        start_ns, end_ns = self._start_ns + span.start_ns, self._start_ns + span.end_ns
        with bag.reader() as reader:
            for name, rows in self._rows.items():
                first, after = bisect_left(rows[:, 0], start_ns), bisect_right(rows[:, 0], end_ns)
                earliest = first
                if name in self._images and first < after:
                    earliest = fresh_start(reader, rows, first)
                elif name in self._latched:
                    # Such as /tf_static: sent once, long ago, and by several publishers.
                    earliest = max(0, first - (MAX_LATCHED if name.endswith("tf_static") else 1))
                elif bag.topics[name].msgtype in (*Channel.MOVING.types, *Channel.ODOMETRY.types):
                    earliest = bisect_left(rows[:, 0], start_ns - LEAD_NS)
                parts.append(rows[earliest:after].copy())
                if name not in self._images:
                    parts[-1][: first - earliest, 0] = start_ns
            rows = np.concatenate(parts)
            messages = map(reader.read, rows[np.argsort(rows[:, 0], kind="stable")])
            copy_messages(list(bag.topics.values()), messages, path)


def _cut_video(source: Source, span: Span, path: Path) -> None:
    inside = (source.times_ns >= span.start_ns) & (source.times_ns <= span.end_ns)
    with BagWriter(path) as bag:
        for shot, rgb in decoded(source.frames(np.flatnonzero(inside))):
            if not isinstance(rgb, FrameError):
                image = message(
                    "sensor_msgs/msg/CompressedImage",
                    header=header(shot.stamp_ns, shot.frame_id),
                    format="jpeg",
                    data=np.frombuffer(encode_jpeg(rgb, quality=95), np.uint8),
                )
                bag.write(IMAGE_TOPIC, shot.stamp_ns, image)
