"""Tells a frozen feed from a live camera, even one on a standing vehicle.

A frozen picture need not repeat exactly: a clock may run on it, an encoder goes on refining it, and
a driver may hand out a few stale buffers in turn. What it lacks is motion and fresh sensor noise.
A pixel that noise has pushed up comes down again in the next frame, whereas an encoder's
refinements stay, and come in bursts.

The limits on noise are those at which no generated frozen feed passed, and most live ones did.
`benchmarks/frozen.py` measures them on other pictures.
"""

from collections import deque
from dataclasses import dataclass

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
RAW_NOISE_REVERSAL, RAW_NOISE_FRAMES = 0.28, 3
"""Noise that no codec has smoothed reaches a third. A key frame can too, but not thrice running."""
MIN_EVENNESS = 0.8
"""The change in the smoother half of the picture, over that in all of it. Noise has about 1."""
REFINING_REVERSAL, REFINING_REVERSAL_PER_CHANGE = 0.02, 0.05
"""An encoder that refines a frozen picture stays under the first, plus the second times the share
of the pixels that changed."""
MIN_LIVE_SHARE, THAWING_SHARE = 0.5, 0.7
"""Of the recent frames, that must show noise or motion to keep a feed live, or to end a freeze."""
EARLY_SHARE, FULL_VERDICT = 0.15, 1.75
"""The first is enough until the second times `frozen_after_s`, as few frames are poor evidence."""
BLENDED_REVERSAL, MIN_BLENDED_SHARE = -0.002, 0.2
"""B-frames blend their neighbours, so in this share of the frames pixels keep their course."""
MIN_CHANGED, MIN_STEADINESS = 0.003, 0.2
"""A steady stream changes this share of its pixels in every frame, and this share of its most."""
MAX_REFINED = 0.3
"""No encoder went on refining this share of the pixels in every frame for a second."""


@dataclass(frozen=True)
class _Seen:
    rows: Pixels
    cells: Pixels
    signs: NDArray[np.int8]
    """Of its change from the earlier frame that it was compared with."""
    at_s: float


@dataclass(frozen=True)
class _Change:
    """From one frame to the next, leaving out the rows of a clock."""

    at_s: float
    moved: bool = False
    changed: float = 0.0
    """The share of the pixels."""
    reversal: float = 0.0
    """The share of the pixels that undo their last change, less the share that continue it."""

    @property
    def shows_life(self) -> bool:
        """An encoder's key frame can look like this too, so it takes many frames to convince."""
        refining = REFINING_REVERSAL + REFINING_REVERSAL_PER_CHANGE * self.changed
        return self.moved or self.reversal > refining


class FreezeDetector:
    def __init__(self, after_s: float) -> None:
        self._after_s = after_s
        self._history: deque[_Seen] = deque(maxlen=HISTORY)
        self._changes: deque[_Change] = deque()
        """The recent ones since the last sure sign of life."""
        self._now_s = self._alive_at_s = 0.0
        self._last_lag = self._noisy_frames = 0
        self._frozen = False

    def update(self, rows: Pixels, elapsed_s: float | None) -> bool:
        """Whether the feed is frozen. Without stamps, two frames in a row decide."""
        self._now_s += elapsed_s or self._after_s
        if self._history and self._history[-1].rows.shape != rows.shape:
            self._history.clear()
        changes = self._changes
        if (change := self._compare(rows)) is None:
            self._alive_at_s = self._now_s
            changes.clear()
        else:
            changes.append(change)
        while len(changes) > 3 and changes[0].at_s <= self._now_s - 2 * self._after_s + 1e-6:
            changes.popleft()
        # One repeat is usual where a frame rate was converted.
        long_enough = len(changes) >= 2 and self._now_s - self._alive_at_s >= self._after_s - 1e-6
        self._frozen = long_enough and not self._is_live()
        return self._frozen

    def _is_live(self) -> bool:
        changes = self._changes
        early = self._now_s - self._alive_at_s < FULL_VERDICT * self._after_s
        needed = THAWING_SHARE if self._frozen else EARLY_SHARE if early else MIN_LIVE_SHARE
        if sum(change.shows_life for change in changes) >= needed * len(changes):
            return True
        # Where B-frames hide the noise, it still makes the picture change at a steady rate.
        shares = [change.changed for change in changes]
        steady = min(shares) > max(MIN_CHANGED, MIN_STEADINESS * max(shares))
        blended = sum(change.reversal < BLENDED_REVERSAL for change in changes)
        return steady and (blended >= MIN_BLENDED_SHARE * len(changes) or min(shares) > MAX_REFINED)

    def _compare(self, rows: Pixels) -> _Change | None:
        """Remembers the frame, and compares it with the earlier one that it resembles.

        None if the camera is surely alive.
        """
        cells = cell_means(rows)
        if not self._history:
            self._history.append(_Seen(rows, cells, np.zeros(rows.shape, np.int8), self._now_s))
            return None
        lag = self._lag(rows)
        match = self._history[-lag]
        in_turn, self._last_lag = lag == self._last_lag > 1, lag
        signs = (rows > match.rows).view(np.int8) - (rows < match.rows).view(np.int8)
        # An exact repeat passes its signs on, so that the noise of the next new frame is noticed.
        self._history.append(_Seen(rows, cells, signs if signs.any() else match.signs, self._now_s))

        motion = cv2.absdiff(cells, match.cells).max(axis=1)
        if np.mean(motion > SURELY_MOVED_LEVELS) > MAX_OVERLAY:
            return None
        calm = np.convolve(motion > MOVED_LEVELS, [1, 1, 1], "same") == 0
        size = max(signs[calm].size, 1)
        reversal = -int((signs * match.signs)[calm].sum(dtype=np.int32)) / size
        if signs.any():
            raw = reversal > RAW_NOISE_REVERSAL and (lag == 1 or _is_even(rows, match.rows))
            self._noisy_frames = self._noisy_frames + 1 if raw else 0
            if self._noisy_frames >= RAW_NOISE_FRAMES:
                return None
        if in_turn:  # Nothing has been new since the buffer was first seen.
            self._alive_at_s = min(self._alive_at_s, match.at_s)
            return _Change(self._now_s)
        moved = bool(np.mean(motion > MOVED_LEVELS) > MAX_OVERLAY)
        if lag > 1:
            return _Change(self._now_s, moved)
        return _Change(self._now_s, moved, np.count_nonzero(signs[calm]) / size, reversal)

    def _lag(self, rows: Pixels) -> int:
        """How many frames back the latest one is that is about as similar as any."""
        distances = [cv2.norm(rows, seen.rows, cv2.NORM_L1) for seen in reversed(self._history)]
        enough = 2 * min(distances)
        return next(lag for lag, distance in enumerate(distances, 1) if distance <= enough)


def _is_even(rows: Pixels, earlier: Pixels) -> bool:
    """Whether smooth parts change about as much as detailed ones.

    That tells a vibrating camera from stale buffers that are compressed anew each time.
    """
    change = cell_means(cv2.absdiff(rows, earlier).astype(np.float32))
    detail = cell_means(cv2.absdiff(rows[:, 1:], rows[:, :-1]).astype(np.float32))
    smooth = detail <= np.median(detail)
    return bool(change[smooth].mean() > MIN_EVENNESS * change.mean())
