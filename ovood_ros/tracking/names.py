"""One name for each track, although single frames disagree."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from ovood_ros.detections import NO_TRACK, STEP, UNKNOWN, Detections

PATIENCE = 5
"""A track is renamed after this many frames disagree with its name, with none agreeing between."""
MAX_HELD = 1024


def agreed(names: list[str]) -> str:
    """Returns the finest name that more than half of `names` equal or fall under."""
    branches = [name.split(STEP) for name in names]
    votes = Counter(STEP.join(b[: depth + 1]) for b in branches for depth in range(len(b)))
    return max((n for n in votes if 2 * votes[n] > len(names)), key=len, default=UNKNOWN)


@dataclass
class TrackNames:
    held: dict[int, str] = field(default_factory=dict)
    """The name of each track id."""
    dissent: dict[int, list[str]] = field(default_factory=dict)
    """The other names that its recent frames gave."""

    def steady(self, found: Detections) -> Detections:
        """Replaces the name of each tracked box with the name of its track."""
        rows = np.flatnonzero(found.track_ids != NO_TRACK)
        if not len(rows):
            return found
        tracks, said = found.track_ids[rows].tolist(), found.names[rows].tolist()
        if len(self.held) > MAX_HELD:
            self.held = {track: self.held[track] for track in tracks if track in self.held}
            self.dissent = {}
        if not self.dissent and list(map(self.held.get, tracks)) == said:
            return found
        names, before, self.dissent = found.names.copy(), self.dissent, {}
        for row, track, name in zip(rows.tolist(), tracks, said, strict=True):
            # A fallen road user has no name, and must not be given one from an earlier frame.
            if not name or name == (held := self.held.setdefault(track, name)):
                continue
            dissent = before.get(track, [])
            if not held.startswith(name + STEP):  # "animal" does not contradict "dog".
                dissent.append(name)
            if len(dissent) == PATIENCE:
                self.held[track] = agreed(dissent)
            elif dissent:
                self.dissent[track] = dissent
            names[row] = self.held[track]
        return replace(found, names=names)
