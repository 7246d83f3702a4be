"""How far away objects are found: along the labels' tracks, or else frame by frame."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bag_tools.scoring.frame import Track
from bag_tools.scoring.matching import UNMATCHED
from bag_tools.scoring.ranking import Ranking

NAN = math.nan


@dataclass(frozen=True)
class Sighting:
    """A labelled hazard in one frame."""

    track: Track | None
    name: str
    index: int
    true_m: float
    """From the labels; NaN if they do not say."""
    range_m: float
    """The same, or failing that, from the box that found it."""
    published: bool
    confirmed: bool


@dataclass(frozen=True)
class Approach:
    """The firsts of a labelled track. A frame is None if it never came to that; a range NaN."""

    source: str
    track: int | str
    name: str
    labelled_frame: int
    labelled_m: float
    published_frame: int | None
    published_m: float
    confirmed_frame: int | None
    confirmed_m: float


def approaches(ranking: Ranking) -> list[Approach]:
    by_track: dict[Track, list[Sighting]] = defaultdict(list)
    for sighting in _sightings(ranking):
        if sighting.track:
            by_track[sighting.track].append(sighting)
    return [_approach(track, own) for track, own in by_track.items()]


def _approach(track: Track, sightings: list[Sighting]) -> Approach:
    first, *_ = sightings = sorted(sightings, key=lambda sighting: sighting.index)
    published = next(((s.index, s.range_m) for s in sightings if s.published), (None, NAN))
    confirmed = next(((s.index, s.range_m) for s in sightings if s.confirmed), (None, NAN))
    return Approach(*track, first.name, first.index, first.true_m, *published, *confirmed)


def range_measure(whole: Ranking) -> Callable[[Ranking], dict[str, float]]:
    """What can be said of these frames, as a function that gives it for any part of them."""
    if not any(any(f.truth.ranges_m) or np.isfinite(f.ranges_m).any() for f in whole.frames):
        return lambda _: {}
    return _track_figures if any(frame.tracks for frame in whole.frames) else _frame_figures


def _track_figures(ranking: Ranking) -> dict[str, float]:
    own = approaches(ranking)
    tracked = any(frame.record and frame.record.tracked for frame in ranking.frames)
    confirmed = [(a.confirmed_frame, a.confirmed_m) for a in own]
    return {
        "tracks": len(own),
        "tracks_published": sum(a.published_frame is not None for a in own),
        "tracks_confirmed": sum(a.confirmed_frame is not None for a in own),
        "first_published_m": _median_first([(a.published_frame, a.published_m) for a in own]),
        "first_confirmed_m": _median_first(confirmed) if tracked else NAN,
    }


def _median_first(firsts: Sequence[tuple[int | None, float]]) -> float:
    """An object that was never found counts as 0 m, or losing the hardest would be a gain."""
    ranges_m = [0.0 if frame is None else range_m for frame, range_m in firsts]
    known = [range_m for range_m in ranges_m if math.isfinite(range_m)]
    return float(np.median(known)) if any(known) or 0 < len(known) == len(firsts) else NAN


def _frame_figures(ranking: Ranking) -> dict[str, float]:
    """For labels with no tracks. Only the labels can tell how far away a missed object was."""
    sightings = [sighting for sighting in _sightings(ranking) if math.isfinite(sighting.range_m)]
    found = [sighting.range_m for sighting in sightings if sighting.published]
    missed = [sighting.range_m for sighting in sightings if not sighting.published]
    return {
        "median_found_m": float(np.median(found)) if found else NAN,
        "farthest_found_m": max(found, default=NAN),
        "nearest_missed_m": min(missed, default=NAN),
    }


def _sightings(ranking: Ranking) -> Iterator[Sighting]:
    finders, among_published = ranking.outcome.finders, np.cumsum(ranking.published) - 1
    confirmed = np.concatenate([frame.confirmed for frame in ranking.frames])
    ranges_m = np.concatenate([frame.ranges_m for frame in ranking.frames])
    for frame, start in zip(ranking.frames, ranking.first_object, strict=True):
        truth, tracks = frame.truth, frame.tracks
        for row, label in enumerate(frame.objects.tolist()):
            if truth.crowd[label]:
                continue
            true_m = truth.ranges_m[label] if truth.ranges_m else None
            found = (finder := finders[start + row]) != UNMATCHED
            own_m = float(ranges_m[among_published[finder]]) if found else NAN
            yield Sighting(
                tracks.get(row),
                truth.classes[label],
                frame.record.index if frame.record else 0,
                NAN if true_m is None else true_m,
                own_m if true_m is None else true_m,
                bool(found),
                bool(found and confirmed[among_published[finder]]),
            )
