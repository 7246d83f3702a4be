"""A run over time: a few bytes for each frame, and the charts that they give."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from bag_tools.report.charts import Axis, Chart, steps, ticks_up_to
from bag_tools.runs.events import Event
from bag_tools.runs.record import FrameRecord
from ovood_ros.detections import Fate

MAX_SOURCES = 24
BINS = 500


@dataclass
class _SourceSeries:
    still: bool = False
    at: "array[float]" = field(default_factory=lambda: array("d"))
    """Seconds, or for stills their index."""
    peak: "array[float]" = field(default_factory=lambda: array("f"))
    blind: "array[int]" = field(default_factory=lambda: array("b"))
    indices: "array[int]" = field(default_factory=lambda: array("q"))
    fingerprints: list[str] = field(default_factory=list)
    """Indices and fingerprints are kept only for frames with a hazard, which a gallery may show."""


class Timeline:
    def __init__(self) -> None:
        self._tracks: dict[str, _SourceSeries] = defaultdict(_SourceSeries)
        self._times_ms = array("f")

    def add(self, record: FrameRecord) -> None:
        track, result = self._tracks[record.source], record.result
        found = result.candidates
        published = found.scores[found.fates == int(Fate.PUBLISHED)] if len(found) else ()
        track.still = bool(record.name)
        track.at.append(record.index if track.still else record.time_ns / 1e9)
        track.peak.append(max(published, default=0))
        track.blind.append(not result.trusted)
        if len(published):
            track.indices.append(record.index)
            track.fingerprints.append(record.fingerprint)
        if "total" in result.timings_ms:
            self._times_ms.append(result.timings_ms["total"])

    def peak_frame(self, event: Event) -> FrameRecord:
        track = self._tracks[event.source]
        mark = track.fingerprints[bisect_left(track.indices, event.peak_index)]
        return FrameRecord(event.source, event.peak_index, event.name, fingerprint=mark)

    def charts(self) -> list[Chart]:
        """Returns a chart for each source; if there are too many, for those with the top scores."""
        names = sorted(self._tracks, key=lambda name: -max(self._tracks[name].peak))[:MAX_SOURCES]
        return [_chart(name, track) for name, track in self._tracks.items() if name in names]

    def latency(self) -> Chart | None:
        if not self._times_ms:
            return None
        times_ms = np.asarray(self._times_ms)
        ticks = ticks_up_to(float(min(times_ms.max(), 2 * np.percentile(times_ms, 99))))
        counts, edges = np.histogram(np.minimum(times_ms, ticks[-1]), 60, (0, ticks[-1]))
        y = Axis("frames", ticks_up_to(max(counts.max(), 4)))
        return Chart(
            "Time per frame", Axis("ms", ticks), y, {"": steps(edges, counts)}, filled=True
        )


def clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s, 1), 60)
    hours, minutes = divmod(int(minutes), 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{seconds:04.1f}".removesuffix(
        ".0"
    )


def _chart(name: str, track: _SourceSeries) -> Chart:
    """Each bar is the highest of its frames, so that no short event is averaged away."""
    at = np.asarray(track.at)
    end = at[-1] + (np.median(np.diff(at)) if len(at) > 1 else 1)
    starts = np.unique(np.searchsorted(at, np.linspace(at[0], at[-1], BINS)))
    edges = np.r_[at[starts], end]
    lines = {"best published score": steps(edges, np.maximum.reduceat(track.peak, starts))}
    if any(track.blind):
        lines["failed or not trusted"] = steps(edges, np.maximum.reduceat(track.blind, starts))
    unit = 1 if track.still or end < 360 else 60
    ticks = [unit * tick for tick in ticks_up_to(max(end / unit, 4 * track.still))]
    x = (
        Axis("image", ticks, spell="{:.0f}".format)
        if track.still
        else Axis("record time", ticks, spell=clock)
    )
    top = ticks_up_to(round(max(track.peak), 6))[-1]
    return Chart(
        name, x, Axis("score", [0, top / 2, top]), lines, filled=True, width=1040, height=90
    )
