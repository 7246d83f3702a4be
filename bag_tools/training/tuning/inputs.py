"""Chooses the frames that a fit reads. Their number is limited, however long the runs are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from bag_tools.datasets import Truth
from bag_tools.runs.folder import Run
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.verdicts import read_labels, read_verdicts
from bag_tools.sources import Source
from bag_tools.sources.finding import reopen
from bag_tools.training.examples import Example, hazard_free, is_run, labelled, thinned
from ovood_ros.detections import NO_TRACK, Pixels
from ovood_ros.errors import InputError

MAX_LABELLED, MAX_UNLABELLED, MAX_LEFT_OUT = 160, 48, 24
FRAMES_PER_TRACK = 4
"""A verdict on a track holds for all of its frames, and this many of them are read."""
STRETCHES = 6
"""Frames are left out in stretches, since neighbours look alike: one of every three."""
STEP_NS = 500_000_000

Place = tuple[str, int]
"""A frame's source and index."""
Boxes = dict[Place, list[tuple[Sequence[float], bool]]]
"""For each frame, its judged boxes and whether each is a hazard."""


@dataclass(frozen=True)
class Inputs:
    fitted: list[Example]
    left_out: list[Example]
    """For the check. It is empty where there are too few frames to spare any."""
    skipped: int = 0
    """How many frames with verdicts were over the limit."""


def labelled_inputs(data: Sequence[Path], negatives: Sequence[Path]) -> Inputs:
    """No verdict is left out for the check; a part of every other kind of frame is."""
    runs = [_RunFrames(Run(path)) for path in data if is_run(path)]
    judged = [example for run in runs for example in run.judged]
    sets = [_split(labelled(path, {})) for path in data if not is_run(path)]
    sets += [_split(thinned(hazard_free(path, {}), MAX_UNLABELLED)) for path in negatives]
    unjudged = _split(thinned([e for run in runs for e in run.unjudged], MAX_UNLABELLED))
    fitted = thinned(judged, MAX_LABELLED)
    for more in ([e for own in sets for e in own.fitted], [e for r in runs for e in r.of_tracks]):
        fitted += thinned(more, MAX_LABELLED - len(fitted))
    left_out = [example for own in (*sets, unjudged) for example in own.left_out]
    skipped = max(0, len(judged) - MAX_LABELLED)
    return Inputs(fitted + unjudged.fitted, thinned(left_out, MAX_LEFT_OUT), skipped)


def _split(examples: Sequence[Example]) -> Inputs:
    inputs, count = Inputs([], []), len(examples)
    for row, example in enumerate(examples):
        spared = count >= STRETCHES and row * STRETCHES // count % 3 == 1
        (inputs.left_out if spared else inputs.fitted).append(example)
    return inputs


class _RunFrames:
    """A run's frames with labels, other frames of its judged tracks, and a sample of the rest."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._reopen: Callable[[Path, str], Source] = cache(reopen)
        judged: Boxes = defaultdict(list)
        for label in read_labels(run):
            judged[label.source, label.index].append((label.box_xyxy, label.real))
        if not judged:
            raise InputError(f"{run.path} has no verdicts; give some with 'ovood review'")
        self._records, of_tracks, real = self._read_records()
        self.judged = [self._example(place, own) for place, own in judged.items()]
        for place in of_tracks.keys() & judged.keys():
            del of_tracks[place]
        self.of_tracks = [self._example(place, own) for place, own in sorted(of_tracks.items())]
        spaced = {
            (record.source, record.name or record.time_ns // STEP_NS): place
            for place, record in self._records.items()
            if place not in judged and place not in of_tracks
        }
        # A confirmed hazard stays one in these frames, or the check would count it as unknown.
        others = thinned([*spaced.values()], MAX_UNLABELLED)
        self.unjudged = [self._example(place, real[place]) for place in others]

    def _read_records(self) -> tuple[dict[Place, FrameRecord], Boxes, Boxes]:
        """The frames without results, some boxes of each judged track, and all of the real ones."""
        verdicts = {
            (event.source, event.track_id): real
            for event, real in read_verdicts(self._run)
            if event.track_id != NO_TRACK
        }
        records, tracks, nothing = {}, defaultdict(list), FrameRecord("", 0).result
        for record in self._run.records():
            if record.failed:
                continue
            records[place := (record.source, record.index)] = replace(record, result=nothing)
            if verdicts and not record.name:
                hazards = record.result.hazards
                for track, box in zip(hazards.track_ids.tolist(), hazards.boxes_xyxy, strict=True):
                    if (record.source, track) in verdicts:
                        tracks[record.source, track].append((place, box.tolist()))
        boxes: Boxes = defaultdict(list)
        real: Boxes = defaultdict(list)
        for key, sightings in tracks.items():
            for place, box in thinned(sightings, FRAMES_PER_TRACK):
                boxes[place].append((box, verdicts[key]))
            for place, box in sightings if verdicts[key] else ():
                real[place].append((box, True))
        return records, boxes, real

    def _example(self, place: Place, boxes: Sequence[tuple[Sequence[float], bool]]) -> Example:
        (source, index), hazards = place, [box for box, real in boxes if real]
        false_alarms = np.array([box for box, real in boxes if not real]).reshape(-1, 4)
        rgb, truth = partial(self._picture, place), partial(Truth.of, hazards)
        return Example(source, f"frame {index}", source, 0, rgb, truth, None, false_alarms)

    def _picture(self, place: Place) -> Pixels:
        wanted = [self._records[place]] if place in self._records else []
        for _, rgb in self._run.pictures(wanted, self._reopen):
            return rgb
        raise InputError(
            f"frame {place[1]} of {place[0]}, which {self._run.path} read, is gone or has changed"
        )
