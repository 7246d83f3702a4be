"""A run over time: a few bytes for each frame, and the charts that they give."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from bag_tools.report.charts import Axis, Chart, Link, steps, ticks_up_to
from bag_tools.runs.events import Event
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.verdicts.journal import event_key
from ovood_ros.frames import Fault

BINS = 500
MAX_LINKS = 100


@dataclass
class Series:
    """One source. A frame's *position* is its place here, where its index may have gaps."""

    first_line: int
    """Of its records in `frames.jsonl`, from 0."""
    still: bool
    indices: "array[int]" = field(default_factory=lambda: array("q"))
    at: "array[float]" = field(default_factory=lambda: array("d"))
    """Seconds, or for stills their index."""
    peak: "array[float]" = field(default_factory=lambda: array("f"))
    blind: "array[int]" = field(default_factory=lambda: array("b"))

    def position(self, index: int) -> int:
        return min(bisect_left(self.indices, index), len(self.indices) - 1)


@dataclass(slots=True)
class Stretch:
    """Frames in a row that have the same faults."""

    source: str
    faults: tuple[Fault, ...]
    first: str
    last: str
    frames: int = 1


class Timeline:
    def __init__(self) -> None:
        self.series: dict[str, Series] = {}
        self.untrusted: list[Stretch] = []
        self._times_ms = array("f")
        self._lines = 0

    def add(self, record: FrameRecord) -> None:
        if record.source not in self.series:
            self.series[record.source] = Series(self._lines, bool(record.name))
        series, result = self.series[record.source], record.result
        if not result.trusted:
            self._add_untrusted(record, follows=any(series.blind[-1:]) and not series.still)
        series.indices.append(record.index)
        series.at.append(record.index if series.still else record.time_ns / 1e9)
        series.peak.append(result.candidates.scores.max(initial=0))
        series.blind.append(not result.trusted)
        self._lines += 1
        if "total" in result.timings_ms:
            self._times_ms.append(result.timings_ms["total"])

    def _add_untrusted(self, record: FrameRecord, follows: bool) -> None:
        name, faults = frame_name(record), record.result.faults
        if follows and (stretch := self.untrusted[-1]).faults == faults:
            stretch.last, stretch.frames = name, stretch.frames + 1
        else:
            self.untrusted.append(Stretch(record.source, faults, name, name))

    def chart(self, source: str, threshold: float, events: Iterable[Event]) -> Chart:
        """Each bar is the highest of its frames, so that no short event is averaged away."""
        series = self.series[source]
        at = np.asarray(series.at)
        end = at[-1] + (np.median(np.diff(at)) if len(at) > 1 else 1)
        starts = np.unique(np.searchsorted(at, np.linspace(at[0], at[-1], BINS)))
        edges = np.r_[at[starts], end]
        top = ticks_up_to(max(round(max(series.peak), 6), threshold))[-1]
        lines = {"best score": steps(edges, np.maximum.reduceat(series.peak, starts))}
        if any(series.blind):
            lines["not trusted"] = steps(edges, top * np.maximum.reduceat(series.blind, starts))
        unit = 1 if series.still or end < 300 else 60
        ticks = [unit * tick for tick in ticks_up_to(max(end / unit, 4 * series.still))]
        x = (
            Axis("image", ticks, spell="{:.0f}".format)
            if series.still
            else Axis("record time", ticks, spell=clock)
        )
        links = _links(series, ticks[-1], (e for e in events if e.source == source))
        y = Axis("score", [0, top / 2, top])
        return Chart(source, x, y, lines, filled=True, flat=True, links=links, threshold=threshold)

    def latency(self) -> Chart | None:
        if not self._times_ms:
            return None
        times_ms = np.asarray(self._times_ms)
        ticks = ticks_up_to(float(min(times_ms.max(), 2 * np.percentile(times_ms, 99))))
        counts, edges = np.histogram(np.minimum(times_ms, ticks[-1]), 60, (0, ticks[-1]))
        x, y = Axis("ms", ticks), Axis("frames", ticks_up_to(max(counts.max(), 4)))
        words = "From the decoded frame to the result."
        return Chart("Time per frame", x, y, {"": steps(edges, counts)}, words, filled=True)


def _links(series: Series, end: float, events: Iterable[Event]) -> list[Link]:
    """Of events that would lie on each other, the strongest."""
    links = {}
    for event in sorted(events, key=lambda event: event.peak_score):
        at = series.at[series.position(event.peak_index)] + series.still / 2
        title = f"Event {event.number}"
        links[int(MAX_LINKS * at / end)] = Link(at, event_key(event.number), title)
    return sorted(links.values())


def clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s, 1), 60)
    hours, minutes = divmod(int(minutes), 60)
    start = f"{hours}:{minutes:02}" if hours else f"{minutes}"
    return f"{start}:{seconds:04.1f}".removesuffix(".0")


def frame_name(record: FrameRecord) -> str:
    return record.name or f"frame {record.index} at {clock(record.time_ns / 1e9)}"
