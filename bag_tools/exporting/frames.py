"""Chooses the frames of an export, and reads their pictures again, one at a time."""

import itertools
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from bag_tools.exporting.marks import Mark, Marks
from bag_tools.fingerprint import alike, fingerprint
from bag_tools.runs.folder import Run, SourceInfo
from bag_tools.runs.progress import progress_bar
from bag_tools.runs.record import FrameRecord
from bag_tools.sources import Shot, decoded
from bag_tools.sources.bag_camera import camera_of
from bag_tools.sources.finding import reopen
from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError, InputError

Which = Literal["reviewed", "events", "all"]


@dataclass(frozen=True)
class ExportedFrame:
    record: FrameRecord
    shot: Shot
    rgb: Pixels | None
    """None if the run could not decode it either."""
    marks: list[Mark]
    reviewed: bool
    object_verdicts: list[bool | None]
    """For each of the result's `objects`."""


def exported_frames(run: Run, which: Which, rate_hz: float | None) -> Iterator[ExportedFrame]:
    """In the run's order. It raises InputError if a source is gone or has changed."""
    marks = Marks(run)
    if which == "reviewed" and not marks.labels:
        raise InputError(
            f"{run.path} has no verdict and no drawn box; judge it with `ovood review`, or export "
            "the detector's own boxes with --frames events or --frames all"
        )
    if which == "events" and not (marks.labels or marks.events):
        raise InputError(f"{run.path} has no event; --frames all exports its frames all the same")
    chosen = _choose(run, marks, which, rate_hz)
    sources = {source.name: source for source in run.sources}
    with progress_bar("Exporting") as bar:
        records = (r for r in run.records() if r.index in chosen[r.source])
        counted = bar.track(records, total=sum(map(len, chosen.values())))
        for name, own in itertools.groupby(counted, lambda record: record.source):
            for record, shot, rgb in _pictures(run, sources[name], sorted(chosen[name]), own):
                verdicts = [marks.of_object(record, found) for found in record.result.objects]
                yield ExportedFrame(
                    record, shot, rgb, marks.of(record), marks.reviewed(record), verdicts
                )


def _choose(run: Run, marks: Marks, which: Which, rate_hz: float | None) -> dict[str, set[int]]:
    """The frames' indices for each source. No rate drops a label or an event's best frame."""
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise InputError(f"--rate must be above 0, not {rate_hz:g}")
    chosen: dict[str, set[int]] = {source.name: set() for source in run.sources}
    for label in marks.labels:
        chosen[label.source].add(label.index)
    for event in marks.events if which != "reviewed" else ():
        chosen[event.source].add(event.peak_index)
    if which != "all" and rate_hz is None:
        return chosen

    def eligible(record: FrameRecord) -> bool:
        events = filter(None, marks.index.numbers(record))
        return which == "all" or any(which == "events" or n in marks.verdicts for n in events)

    last_tick = None
    for record in filter(eligible, run.records()):
        timed = rate_hz is not None and not record.name
        tick = math.floor(record.time_ns * rate_hz / 1e9 + 1e-6) if rate_hz else 0
        if not timed or (record.source, tick) != last_tick:
            chosen[record.source].add(record.index)
        last_tick = record.source, tick
    return chosen


def _pictures(
    run: Run, info: SourceInfo, indices: list[int], records: Iterator[FrameRecord]
) -> Iterator[tuple[FrameRecord, Shot, Pixels | None]]:
    if not info.path.exists():
        raise InputError(f"{info.path} is gone, and an export needs its pictures; put it back")
    source = reopen(info.path, info.topic)
    source.bit_depth = run.config.of_camera(camera_of(info.topic, run.config)).bit_depth
    if indices[-1] >= len(source.times_ns):
        raise _changed(info, indices[-1])
    with closing(decoded(source.frames(indices))) as pictures:
        for record, (shot, rgb) in zip(records, pictures, strict=True):
            if not all(record.size_wh):
                yield record, shot, None
            elif isinstance(rgb, FrameError) or not _is_picture_of(record, rgb):
                raise _changed(info, record.image_id)
            else:
                yield record, shot, rgb


def _is_picture_of(record: FrameRecord, rgb: Pixels) -> bool:
    same_look = not record.fingerprint or alike(record.fingerprint, fingerprint(rgb))
    return same_look and rgb.shape[1::-1] == record.size_wh


def _changed(info: SourceInfo, frame: object) -> InputError:
    return InputError(f"frame {frame} of {info.path} is gone or has changed since the run")
