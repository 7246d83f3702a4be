"""Tells a frozen feed from a live camera, even one on a standing vehicle.

A frozen picture need not repeat exactly: a clock may run on it, an encoder goes on refining it, and
a driver may hand out a few stale buffers in turn. What it lacks is motion and fresh sensor noise.
A pixel that noise has pushed up comes down again in the next frame, whereas an encoder's
refinements stay.

`benchmarks/frozen.py` measures these rules on frozen and live feeds through several codecs.
"""

from collections import deque
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Pixels
from ovood_ros.health.lines import cell_means

HISTORY = 32
"""Frames that a new one is compared with. It is the most buffers that a V4L2 driver holds."""
MOVED_LEVELS, SURELY_MOVED_LEVELS = 10, 24
"""A cell whose mean changes by this much shows motion, or the digits of a clock."""
MAX_OVERLAY = 0.22
"""The share of the rows that a clock and other running text may cover."""
# The reversal is the share of pixels that undo their last change, less the share that continue it.
# The next three limits are those at which no generated frozen feed passed, and most live ones did.
REFINING_REVERSAL, REFINING_REVERSAL_PER_CHANGE = 0.01, 0.05
"""An encoder that refines a frozen picture stays under the first, plus the second times the share
of the pixels that changed."""
DRIFT_REVERSAL = -0.002
"""Under this, pixels keep their course: the scene creeps, or B-frames blend noisy neighbours."""
MIN_LIVE_SHARE, THAWING_SHARE = 0.6, 0.8
"""Of the recent frames, that must show some life for a feed to stay live, or to end a freeze."""
RAW_NOISE_REVERSAL, RAW_NOISE_FRAMES = 0.28, 3
"""Noise that no codec has smoothed reaches a third. A key frame can too, but not thrice running."""


class Life(IntEnum):
    """How much one frame speaks for a live camera."""

    NONE = 0
    SOME = 1
    """An encoder's key frame can look like this too, so it takes most frames to convince."""
    SURE = 2


@dataclass(frozen=True)
class _Seen:
    rows: Pixels
    cells: Pixels
    signs: NDArray[np.int8]
    """Of its change from the earlier frame that it was compared with."""
    at_s: float


class FreezeDetector:
    def __init__(self, after_s: float) -> None:
        self._after_s = after_s
        self._history: deque[_Seen] = deque(maxlen=HISTORY)
        self._votes: deque[tuple[float, Life]] = deque()
        """The time and the verdict of the recent frames since the last sure sign of life."""
        self._now_s = self._alive_at_s = 0.0
        self._last_lag = self._noisy_frames = 0
        self._frozen = False

    def update(self, rows: Pixels, elapsed_s: float | None) -> bool:
        """Whether the feed is frozen. Without stamps, two frames in a row decide."""
        self._now_s += elapsed_s or self._after_s
        if self._history and self._history[-1].rows.shape != rows.shape:
            self._history.clear()
        life = self._compare(rows)
        if life == Life.SURE:
            self._alive_at_s = self._now_s
            self._votes.clear()
            self._frozen = False
            return False
        votes = self._votes
        votes.append((self._now_s, life))
        while len(votes) > 3 and votes[0][0] <= self._now_s - 2 * self._after_s + 1e-6:
            votes.popleft()
        # One repeat is usual where a frame rate was converted.
        long_enough = len(votes) >= 2 and self._now_s - self._alive_at_s >= self._after_s - 1e-6
        needed = (THAWING_SHARE if self._frozen else MIN_LIVE_SHARE) * len(votes)
        self._frozen = long_enough and sum(vote for _, vote in votes) < needed
        return self._frozen

    def _compare(self, rows: Pixels) -> Life:
        """Judges the frame against the earlier one that it resembles, and remembers it."""
        cells = cell_means(rows)
        if not self._history:
            self._history.append(_Seen(rows, cells, np.zeros(rows.shape, np.int8), self._now_s))
            return Life.SURE
        lag = self._lag(rows)
        match = self._history[-lag]
        in_turn, self._last_lag = lag == self._last_lag > 1, lag
        signs = (rows > match.rows).view(np.int8) - (rows < match.rows).view(np.int8)
        # An exact repeat passes its signs on, so that the noise of the next new frame is noticed.
        self._history.append(_Seen(rows, cells, signs if signs.any() else match.signs, self._now_s))

        motion = cv2.absdiff(cells, match.cells).max(axis=1)
        if np.mean(motion > SURELY_MOVED_LEVELS) > MAX_OVERLAY:
            return Life.SURE
        moved = motion > MOVED_LEVELS
        calm = np.convolve(moved, [1, 1, 1], "same") == 0
        size = max(signs[calm].size, 1)
        reversal = -int((signs * match.signs)[calm].sum(dtype=np.int32)) / size
        if signs.any():
            self._noisy_frames = self._noisy_frames + 1 if reversal > RAW_NOISE_REVERSAL else 0
            if self._noisy_frames >= RAW_NOISE_FRAMES:
                return Life.SURE
        if in_turn:  # Nothing has been new since the buffer was first seen.
            self._alive_at_s = min(self._alive_at_s, match.at_s)
            return Life.NONE
        changed = np.count_nonzero(signs[calm]) / size
        refining = REFINING_REVERSAL + REFINING_REVERSAL_PER_CHANGE * changed
        noisy = lag == 1 and not DRIFT_REVERSAL <= reversal <= refining
        return Life.SOME if noisy or moved.mean() > MAX_OVERLAY else Life.NONE

    def _lag(self, rows: Pixels) -> int:
        """How many frames back the latest one is that is about as similar as any."""
        distances = [cv2.norm(rows, seen.rows, cv2.NORM_L1) for seen in reversed(self._history)]
        enough = 2 * min(distances)
        return next(lag for lag, distance in enumerate(distances, 1) if distance <= enough)
