"""Tells a frozen feed from a live camera, even one on a standing vehicle.

A frozen picture need not repeat exactly: a clock may run on it, an encoder goes on refining it, and
a driver may hand out a few stale buffers in turn. What it lacks is motion and fresh sensor noise.
A pixel that noise has pushed up comes down again in the next frame, whereas an encoder's
refinements stay, and come in bursts. The *reversal* measures this: the share of the pixels that
undo their last change, less the share that continue it.

The limits were chosen on generated feeds, partly by a grid search and partly by hand, and in doubt
call a feed frozen. docs/trust.md gives what they achieve on other pictures.
"""

from collections import deque
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Pixels
from ovood_ros.health.lines import CELLS, cell_means
from ovood_ros.stored import StoredArray

HISTORY = 32
"""Frames that a new one is compared with. It is the most buffers that a V4L2 driver holds."""

# Motion. A clock, a spinner or a progress bar moves too, but covers few rows or few pixels.
MOVED_LEVELS = 10
"""A cell whose mean changes by more than this has moved."""
SURELY_MOVED_LEVELS = 24
"""No encoder changes many cells of a frozen picture by this much."""
MIN_MOVED_ROWS = 0.3
"""The share of the rows that must have a cell that moved."""
PIXEL_LEVELS = 4
"""A pixel has moved if it changes by more than this, and surely if by `MOVED_LEVELS`."""
MIN_MOVED_PIXELS = 0.05
"""The share of the pixels that must have moved too."""

# Noise, measured by the reversal that the module's docstring describes.
RAW_NOISE_REVERSAL = 0.28
"""Noise that no codec has smoothed has a reversal of a third."""
RAW_NOISE_FRAMES = 3
"""A key frame can reach that too, but not this many frames in a row."""
MIN_SMOOTH_CHANGE = 0.8
"""The mean change in the smoother half of the picture, over that in all of it. Noise has 1."""
ENCODER_REVERSAL = 0.02
ENCODER_REVERSAL_PER_CHANGE = 0.05
"""An encoder's own reversal stays under the constant above, plus this times the changed share."""
B_FRAME_REVERSAL = -0.002
"""A B-frame blends two noisy neighbours, so its pixels keep their course."""

# The verdict, over the frames of twice `frozen_after_s`.
MIN_LIVE_SHARE = 0.5
"""The share of the frames that must show motion or noise."""
MIN_LIVE_SHARE_TO_RECOVER = 0.7
"""It takes more to end a freeze, so that a few key frames in a row do not."""
MIN_LIVE_SHARE_EARLY = 0.15
"""Enough while the frames are still too few to be good evidence."""
EARLY_FACTOR = 1.75
"""They are too few until this multiple of `frozen_after_s`."""
MIN_STEADY_CHANGE = 0.003
"""A steady stream changes at least this share of its pixels in every frame."""
MIN_STEADY_RATIO = 0.25
"""Its quietest frame changes at least this share of what its busiest one does."""
MIN_B_FRAME_SHARE = 0.2
"""A steady stream is live if this share of its frames look like noisy B-frames."""
MAX_ENCODER_CHANGE = 0.3
"""It is also live if every frame changes more than this share of the pixels."""


@dataclass(frozen=True)
class _PastFrame:
    rows: StoredArray
    cells: StoredArray
    signs: StoredArray
    """Of its change from the earlier frame that it was compared with."""
    at_s: float


@dataclass(frozen=True)
class _Change:
    """From one frame to the next, leaving out the cells that moved."""

    at_s: float
    moved: bool = False
    stale: bool = False
    """The frame is an exact copy of one before the last, which no live camera delivers."""
    changed: float = 0.0
    """The share of the pixels."""
    reversal: float = 0.0

    @property
    def has_motion_or_noise(self) -> bool:
        """An encoder's key frame can look like this too, so it takes many frames to convince."""
        refining = ENCODER_REVERSAL + ENCODER_REVERSAL_PER_CHANGE * self.changed
        return self.moved or self.reversal > refining


@dataclass
class FreezeDetector:
    after_s: float
    """As `health.frozen_after_s`."""
    history: deque[_PastFrame] = field(default_factory=deque)
    changes: deque[_Change] = field(default_factory=deque)
    """The recent ones since the last sure sign of life."""
    now_s: float = 0.0
    alive_at_s: float = 0.0
    last_lag: int = 0
    noisy_frames: int = 0
    frozen: bool = False

    def __post_init__(self) -> None:
        # The history may come from a file, and each new frame is compared with all of it.
        for past in self.history:
            shape = self.history[0].rows.shape
            wanted = [("uint8", shape), ("uint8", (*shape[:1], CELLS)), ("int8", shape)]
            found = [(own.dtype.name, own.shape) for own in (past.rows, past.cells, past.signs)]
            if len(shape) != 2 or found != wanted:
                raise ValueError("the stored frames are damaged")

    def update(self, rows: Pixels, elapsed_s: float | None) -> bool:
        """Whether the feed is frozen. Without stamps, two frames in a row decide."""
        if not self.after_s:
            return False
        self.now_s += elapsed_s or self.after_s
        if self.history and self.history[-1].rows.shape != rows.shape:
            self.history.clear()
        changes = self.changes
        change = self._compare(rows)
        if len(self.history) > HISTORY:
            self.history.popleft()
        if change is None:
            self.alive_at_s = self.now_s
            changes.clear()
        else:
            changes.append(change)
        while len(changes) > 3 and changes[0].at_s <= self.now_s - 2 * self.after_s + 1e-6:
            changes.popleft()
        # One repeat is usual where a frame rate was converted.
        long_enough = len(changes) >= 2 and self.now_s - self.alive_at_s >= self.after_s - 1e-6
        self.frozen = long_enough and not self._is_live()
        return self.frozen

    def _is_live(self) -> bool:
        changes = self.changes
        if any(change.stale for change in changes):
            return False
        early = self.now_s - self.alive_at_s < EARLY_FACTOR * self.after_s
        needed = MIN_LIVE_SHARE_EARLY if early else MIN_LIVE_SHARE
        if self.frozen:
            needed = MIN_LIVE_SHARE_TO_RECOVER
        if sum(change.has_motion_or_noise for change in changes) >= needed * len(changes):
            return True
        # Where B-frames hide the noise, it still makes the picture change at a steady rate.
        shares = [change.changed for change in changes]
        steady = min(shares) > max(MIN_STEADY_CHANGE, MIN_STEADY_RATIO * max(shares))
        blended = sum(change.reversal < B_FRAME_REVERSAL for change in changes)
        return steady and (
            blended >= MIN_B_FRAME_SHARE * len(changes) or min(shares) > MAX_ENCODER_CHANGE
        )

    def _compare(self, rows: Pixels) -> _Change | None:
        """Remembers the frame, and compares it with the earlier one that it resembles.

        None if the camera is surely alive.
        """
        cells = cell_means(rows)
        if not self.history:
            self.history.append(_PastFrame(rows, cells, np.zeros(rows.shape, np.int8), self.now_s))
            return None
        lag = self._lag(rows)
        match = self.history[-lag]
        # Stale buffers come round at the same distance each time.
        cycling = lag > 1 and lag == self.last_lag
        self.last_lag = lag
        signs = (rows > match.rows).view(np.int8) - (rows < match.rows).view(np.int8)
        # An exact repeat passes its signs on, so that the noise of the next new frame is noticed.
        self.history.append(
            _PastFrame(rows, cells, signs if signs.any() else match.signs, self.now_s)
        )

        motion = cv2.absdiff(cells, match.cells)
        difference = cv2.absdiff(rows, match.rows)
        if _has_moved(motion > SURELY_MOVED_LEVELS, difference > MOVED_LEVELS):
            return None
        near_motion = cv2.dilate((motion > MOVED_LEVELS).view(np.uint8), np.ones((3, 5), np.uint8))
        calm = cv2.resize(near_motion, rows.shape[::-1], interpolation=cv2.INTER_NEAREST) == 0
        size = max(signs[calm].size, 1)
        reversal = -int((signs * match.signs)[calm].sum(dtype=np.int32)) / size
        if signs.any():
            raw = reversal > RAW_NOISE_REVERSAL and (lag == 1 or _is_even(rows, match.rows))
            self.noisy_frames = self.noisy_frames + 1 if raw else 0
            if self.noisy_frames >= RAW_NOISE_FRAMES:
                return None
        if cycling:  # Nothing has been new since the buffer was first seen.
            self.alive_at_s = min(self.alive_at_s, match.at_s)
            return _Change(self.now_s, stale=not signs.any())
        moved = _has_moved(motion > MOVED_LEVELS, difference > PIXEL_LEVELS)
        if lag > 1:
            return _Change(self.now_s, moved, stale=not signs.any())
        changed = np.count_nonzero(signs[calm]) / size
        return _Change(self.now_s, moved, changed=changed, reversal=reversal)

    def _lag(self, rows: Pixels) -> int:
        """How many frames back the latest one is that is about as similar as any."""
        distances = [cv2.norm(rows, seen.rows, cv2.NORM_L1) for seen in reversed(self.history)]
        enough = 2 * min(distances)
        return next(lag for lag, distance in enumerate(distances, 1) if distance <= enough)


def _has_moved(cells: NDArray[np.bool_], pixels: NDArray[np.bool_]) -> bool:
    """Whether what has changed is both tall and broad."""
    return bool(cells.any(axis=1).mean() > MIN_MOVED_ROWS and pixels.mean() > MIN_MOVED_PIXELS)


def _is_even(rows: Pixels, earlier: Pixels) -> bool:
    """Whether smooth parts change about as much as detailed ones.

    That tells a vibrating camera from stale buffers that are compressed anew each time.
    """
    change = cell_means(cv2.absdiff(rows, earlier).astype(np.float32))
    detail = cell_means(cv2.absdiff(rows[:, 1:], rows[:, :-1]).astype(np.float32))
    smooth = detail <= np.median(detail)
    return bool(change[smooth].mean() > MIN_SMOOTH_CHANGE * change.mean())
