"""Identity over time, and the evidence by which a track is published."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ovood_ros.boxes import areas, intersections
from ovood_ros.config.vehicle import TrackingConfig
from ovood_ros.detections import NO_TRACK, Detections, Fate, Floats
from ovood_ros.tracking import motion

EVIDENCE_S = 0.5
"""Evidence is the mean, over about this long, of the log odds by which a score clears the weak
margin; a frame without the object counts 0. So it does not depend on the frame rate."""
ENOUGH = 0.4
"""As a share of the weak margin, or of 1 if that is more: a quarter second at the threshold."""
PART_SHARE = 0.6
"""Of the smaller box: a weak box that overlaps a better one by this much shows the same object."""
MAX_TRACKS = 256
UNPUBLISHED_PENALTY = 3.0
USUAL_INTERVAL_S = 0.1
"""Assumed between frames whose stamps do not tell."""

Flags = NDArray[np.bool_]


@dataclass
class _Track:
    motion: Floats
    is_user: bool
    age_s: float = 0.0
    """Since it was last seen."""
    hits: int = 0
    evidence: float = 0.0
    id: int = NO_TRACK
    """Given when it is first published."""


def _margins_over(threshold: float, scores: Floats) -> Floats:
    """In log odds, which makes a margin mean the same at a threshold of 0.02 as at 0.5."""
    values = np.clip(np.append(scores, threshold), 1e-9, 1 - 1e-9)
    odds = np.log(values / (1 - values))
    return np.asarray(odds[:-1] - odds[-1])


def _weak_parts(boxes_xyxy: Floats, margins: Floats) -> Flags:
    sizes = areas(boxes_xyxy)
    same = intersections(boxes_xyxy, boxes_xyxy) > PART_SHARE * np.minimum(sizes[:, None], sizes)
    return np.asarray((margins < 0) & (same & (margins[:, None] < margins)).any(axis=1))


class Tracker:
    def __init__(self, config: TrackingConfig) -> None:
        self._config = config
        self._tracks: list[_Track] = []
        self._last_id = 0

    def forget(self) -> None:
        """Drop every track. Ids are not used again."""
        self._tracks = []

    def update(
        self,
        found: Detections,
        is_user: Flags,
        threshold: float,
        size_wh: tuple[int, int],
        elapsed_s: float | None,
    ) -> Detections:
        """Give ids, raise what is weak but persistent, and hold back what has only just appeared.

        A road user gets an id at once, and keeps its fate.
        """
        margins = _margins_over(threshold, found.scores)
        margins[is_user] = self._config.confident_margin
        counts = (found.fates == Fate.PUBLISHED) | (found.fates == Fate.BELOW_THRESHOLD)
        counts &= (margins >= -self._config.weak_margin) & ~is_user
        if (margins[counts] < 0).any():
            counts[counts] = ~_weak_parts(found.boxes_xyxy[counts], margins[counts])
        rows = np.flatnonzero((counts | is_user) & (found.scores > 0))
        ids = np.full(len(found), NO_TRACK, np.int64)
        ids[rows] = self._step(
            found.boxes_xyxy[rows] / size_wh[0], margins[rows], is_user[rows], elapsed_s
        )
        fates = found.fates.copy()
        fates[counts & (fates == Fate.PUBLISHED)] = Fate.UNCONFIRMED
        fates[counts & (ids != NO_TRACK)] = Fate.PUBLISHED
        return replace(found, fates=fates, track_ids=ids)

    def _step(
        self, boxes_xyxy: Floats, margins: Floats, is_user: Flags, elapsed_s: float | None
    ) -> list[int]:
        """The id of each box, given in widths of the frame; `NO_TRACK` while it is unproven."""
        config = self._config
        step_s = elapsed_s or USUAL_INTERVAL_S
        # Without stamps, or with frames too far apart to track, waiting could hide it for good.
        cannot_wait = not elapsed_s or elapsed_s > config.memory_s / 2
        kept = math.exp(-step_s / EVIDENCE_S)
        for track in self._tracks:
            track.age_s += step_s
            track.evidence *= kept
        self._tracks = [track for track in self._tracks if self._is_alive(track, step_s)]
        del self._tracks[MAX_TRACKS:]

        ids = []
        for track, margin in zip(
            self._assign(boxes_xyxy, margins, is_user), margins.tolist(), strict=True
        ):
            track.age_s = 0.0
            track.hits += 1
            track.evidence += (1 - kept) * (margin + config.weak_margin)
            sure = margin >= (0 if cannot_wait else config.confident_margin)
            proven = track.hits > 1 and track.evidence >= ENOUGH * max(config.weak_margin, 1)
            if track.id == NO_TRACK and (sure or proven):
                track.id = self._last_id = self._last_id + 1
            ids.append(track.id)
        return ids

    def _is_alive(self, track: _Track, step_s: float) -> bool:
        """An unpublished track goes early, or flickers far apart in time would add up."""
        memory_s = self._config.memory_s
        return track.age_s <= (memory_s if track.id != NO_TRACK else min(memory_s, step_s + 0.3))

    def _assign(self, boxes_xyxy: Floats, margins: Floats, is_user: Flags) -> list[_Track]:
        """The track that each box continues or starts."""
        if not len(boxes_xyxy):
            return []
        seen, tracks = motion.measured(boxes_xyxy), self._tracks
        continued = {}
        if tracks:
            motions = np.array([track.motion for track in tracks])
            facts = np.array([(t.age_s, t.hits, t.is_user, t.id == NO_TRACK) for t in tracks]).T
            ages_s, fresh = facts[0], facts[1] == 1
            penalties = UNPUBLISHED_PENALTY * facts[3, :, None] - np.minimum(margins, 2)
            penalties[facts[2, :, None] != is_user] = np.inf
            rows, boxes = motion.match(motions, ages_s, fresh, seen, penalties)
            moved = motion.advanced(motions[rows], ages_s[rows], fresh[rows], seen[boxes])
            for row, box, new in zip(rows.tolist(), boxes.tolist(), moved, strict=True):
                tracks[row].motion, continued[box] = new, tracks[row]
        for box in range(len(seen)):
            if box not in continued:
                continued[box] = _Track(seen[box], bool(is_user[box]))
                tracks.append(continued[box])
        return [continued[box] for box in range(len(seen))]
