"""The tracker's state, and its interface to the compiled loops of `association.py`."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from ovood_ros.config.vehicle import TrackingConfig
from ovood_ros.detections import Detections
from ovood_ros.stored import StoredArray

MAX_TRACKS = 256
USUAL_INTERVAL_S = 0.1
"""The time that is assumed between frames whose stamps do not advance."""
TRACK = np.dtype(
    [
        *((name, float) for name in ("x", "y", "log_width", "log_height", "speed_x", "speed_y")),
        ("approach", float),  # 1 / time to contact.
        ("age_s", float),  # Seconds since it was last seen.
        ("margin", float),  # Its last score less the threshold, in log odds.
        ("evidence", float),
        ("confidence", float),  # A running mean of its scores, each at least the threshold.
        ("label", np.int64),  # The tracker's number for the prompt that found it.
        ("faint", np.int64),  # Its last box was faint: see `association.py`.
        ("faint_s", float),  # Seconds since its last box that was not faint.
        ("hits", np.int64),
        ("row", np.int64),  # The row of its last box in that frame's detections.
        ("id", np.int64),  # 0 until it is confirmed.
    ]
)
"""The record of one track. Lengths are in widths of the frame."""


@dataclass
class Tracker:
    config: TrackingConfig
    tracks: StoredArray = field(default_factory=lambda: np.zeros(0, TRACK))
    """Records of `TRACK`. The first `count` are live, and the rest is room for new ones."""
    count: int = 0
    last_id: int = 0
    threshold: float = 0.0
    """The threshold of the last frame."""
    label_numbers: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # The compiled loops check no bounds, and these fields may come from a file.
        tracks, numbers = self.tracks, sorted(self.label_numbers.values())
        if not (
            (tracks.dtype, tracks.ndim) == (TRACK, 1)
            and 0 <= self.count <= len(tracks)
            and numbers == list(range(len(numbers)))
            and set(tracks["label"][: self.count].tolist()) <= set(numbers)
        ):
            raise ValueError("the stored tracks are damaged")

    def forget(self, labels: Collection[str] | None = None) -> None:
        """Drop the tracks that have these labels, or every track. Ids are not used again."""
        numbers = [
            n for label, n in self.label_numbers.items() if labels is None or label in labels
        ]
        live = self.tracks[: self.count]
        kept = live[~np.isin(live["label"], numbers)]
        self.tracks[: len(kept)], self.count = kept, len(kept)

    def update(
        self, found: Detections, threshold: float, width_px: int, elapsed_s: float | None
    ) -> Detections:
        """Give ids to confirmed tracks, and publish their boxes even under the threshold.

        A box over the threshold stays published, whether or not its track is confirmed.
        `elapsed_s` since the last frame is None where the stamps do not tell.
        """
        from ovood_ros.tracking.association import step  # Here, since numba is slow to import.

        config, step_s = self.config, elapsed_s or USUAL_INTERVAL_S
        # If frames are too far apart to gather evidence, the threshold alone confirms a track.
        can_wait = step_s <= config.memory_s / 2
        if threshold > self.threshold:  # Faint boxes must not prolong what the old one passed.
            self.tracks["faint_s"] = np.inf
        self.threshold = threshold
        rules = (
            float(np.float32(threshold)),  # Rounded as in the filter stage.
            config.weak_margin,
            config.hold_margin,
            config.confident_margin if can_wait else 0.0,
            config.memory_s,
        )
        boxes, scores, raw_scores = (
            np.array(column, np.float32, order="C")
            for column in (found.boxes_xyxy, found.scores, found.raw_scores)
        )
        known = self.label_numbers
        labels = np.array([known.setdefault(name, len(known)) for name in found.labels], np.int64)
        fates, ids = found.fates.copy(), found.track_ids.copy()
        columns = boxes, scores, raw_scores, labels, fates, ids
        if self.count + len(ids) > len(self.tracks):
            # Tracks are in the order in which they were last seen, so the stalest go.
            kept = self.tracks[: self.count][-MAX_TRACKS:]
            self.tracks, self.count = np.resize(kept, MAX_TRACKS + 2 * len(ids)), len(kept)
        self.count, self.last_id = step(
            self.tracks, self.count, self.last_id, columns, width_px, step_s, rules
        )
        texts = np.array(list(known), object)[labels]
        return replace(found, scores=scores, labels=texts, fates=fates, track_ids=ids)
