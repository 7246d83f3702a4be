"""Reads any one record of a run, and finds the frames around it."""

import functools
import itertools
from array import array
from bisect import bisect_left

from bag_tools.report.timeline import Timeline
from bag_tools.runs.folder import FRAMES, Run
from bag_tools.runs.record import FrameRecord

CONTEXT_S = (0.3, 1.0)
"""How long before and after a frame its neighbours are taken."""


class Footage:
    def __init__(self, run: Run, timeline: Timeline) -> None:
        self.run, self.series = run, timeline.series

    @functools.cached_property
    def _offsets(self) -> "array[int]":
        with (self.run.path / FRAMES).open("rb") as file:
            return array("q", itertools.accumulate(map(len, file), initial=0))

    def at(self, source: str, position: int) -> FrameRecord:
        with (self.run.path / FRAMES).open("rb") as file:
            file.seek(self._offsets[self.series[source].first_line + position])
            return FrameRecord.from_line(file.readline())

    def record(self, source: str, index: int) -> FrameRecord:
        return self.at(source, self.series[source].position(index))

    def around(self, source: str, index: int) -> list[FrameRecord]:
        """The frame, with some before and after it. A still has no neighbours."""
        series = self.series[source]
        if series.still:
            return []
        own = series.position(index)
        positions, now_s = {own}, series.at[own]
        for count, gap_s in enumerate(CONTEXT_S, 1):
            positions.add(max(min(bisect_left(series.at, now_s - gap_s), own - count), 0))
            after = max(bisect_left(series.at, now_s + gap_s), own + count)
            positions.add(min(after, len(series.at) - 1))
        return [self.at(source, position) for position in sorted(positions)]
