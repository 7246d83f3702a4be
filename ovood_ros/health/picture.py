"""Faults that a single frame shows."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Floats, Pixels
from ovood_ros.frames import Fault
from ovood_ros.health.lines import Lines, cell_means

BLACK_LEVEL = 24
"""A level under this is black. Video black is 16, and 12 bits that are read as 16 reach 16 too."""
MIN_CONTRAST = 12
MAX_TEXT = 0.08
"""The share of a black or blank picture that a clock or a message such as "NO SIGNAL" may cover."""
MIN_CORRELATION = 0.3
"""Neighbouring pixels that correlate less than this are noise. Real frames have over 0.65."""
NOISY_ROW_LEVELS = 60
"""One row is noise only with this standard deviation: sunlit gravel has 49, random bytes 74."""
FLAT_LEVELS = 3
"""An area is flat if it stays within this many levels, which allows for compression."""
MAX_FILLED = 0.09
"""A frame is torn if more of its rows are one flat colour. A thin status bar stays under this."""
MAX_MASKED = 0.3
"""The same for black, white and most greys, which letterboxing or a masked bonnet also gives."""
MAX_GARBLED = 0.15
"""The share of the rows that may be a copy of the row above, or be noise."""
MIN_SHARPNESS = 0.2
"""The least ratio of an edge's second difference over one sample to that over four. A step has 1,
real frames have 0.35 or more, and blur tends to 0."""
NOISE_PEAK = 4.6
"""The ratio of the largest to the mean second difference in a line of pure noise."""
MAX_NOISE = 38
"""A second difference over this is texture, not the sensor's noise."""


def picture_fault(lines: Lines) -> Fault | None:
    """Returns the fault if the frame is black, blank, noise, a test pattern or torn."""
    cells = np.sort(cell_means(lines.rows), axis=None)
    text = int(MAX_TEXT * len(cells))
    if cells[-1 - text] < BLACK_LEVEL and lines.colours.mean() < 2 * BLACK_LEVEL:
        return Fault.BLACK
    # The narrowest range of levels that holds all cells but those of some text.
    if (cells[-1 - text :] - cells[: text + 1]).min() < MIN_CONTRAST:
        return Fault.BLANK
    noisy_rows, all_noise = _noise(lines)
    if all_noise:
        return Fault.NOISE
    repeated = _repeated_rows(lines)
    if repeated[: len(repeated) // 2].mean() > 0.5:
        return Fault.TEST_PATTERN
    # Higher up, a pole against a white sky repeats from row to row too.
    streaks = (repeated & ~lines.ignored[1:])[lines.below_sky]
    if max(streaks.sum(), noisy_rows.sum()) > MAX_GARBLED * len(lines.rows) or _lacks_data(lines):
        return Fault.TORN
    return None


def _noise(lines: Lines) -> tuple[NDArray[np.bool_], bool]:
    """Which rows are strong noise, and whether the picture as a whole is mostly noise."""
    rows = lines.rows.astype(np.float32)
    variances, means = rows.var(axis=1), rows.mean(axis=1)
    noise = np.square(rows - lines.neighbours).mean(axis=1) / 2
    noisy_rows = (noise > (1 - MIN_CORRELATION) * variances) & (variances > NOISY_ROW_LEVELS**2)
    return noisy_rows, noise.mean() > (1 - MIN_CORRELATION) * (variances.mean() + means.var())


def _repeated_rows(lines: Lines) -> NDArray[np.bool_]:
    """Rows with contrast that equal the one above, as in colour bars or a decoder's streaks."""
    rows = lines.rows
    same = (cv2.absdiff(rows[1:], rows[:-1]) <= FLAT_LEVELS).mean(axis=1) > 0.97
    return np.asarray(same & (rows[1:].std(axis=1) > MIN_CONTRAST))


def _lacks_data(lines: Lines) -> bool:
    """Whether rows below the sky have the colour that missing data decodes to.

    Zeros in YUV are green, stale memory has any colour, and a JPEG decoder fills in mid grey.
    Other greys may be a simulator's plain road, unless they come in bands or below a photograph.
    """
    count = len(lines.rows)
    is_flat = (np.ptp(lines.rows, axis=1) <= FLAT_LEVELS) & ~lines.ignored
    flat = lines.colours[lines.below_sky, 0][is_flat[lines.below_sky]]
    low, high = flat.min(axis=1), flat.max(axis=1)
    mid_grey = (low >= 128 - FLAT_LEVELS) & (high <= 128 + FLAT_LEVELS)
    if np.count_nonzero(mid_grey | (high - low > BLACK_LEVEL)) > MAX_FILLED * count:
        return True

    black_or_white = (high <= BLACK_LEVEL) | (low >= 255 - FLAT_LEVELS)
    greys = high[~black_or_white].astype(int)
    band_edges = np.count_nonzero(np.abs(np.diff(greys)) > MIN_CONTRAST)
    if len(greys) > MAX_GARBLED * count and band_edges >= 2:
        return True

    # In a photograph most pixels differ from their neighbours; in a plain rendering few do.
    differs = lines.rows[~is_flat] != lines.neighbours[~is_flat]
    is_photograph = 2 * np.count_nonzero(differs) > differs.size
    missing = len(flat) if is_photograph else np.count_nonzero(black_or_white)
    return bool(missing > MAX_MASKED * count)


def is_smeared(lines: Lines) -> bool:
    return _is_soft(lines.rows[::2]) or _is_soft(lines.columns)


def _is_soft(samples: Pixels) -> bool:
    """Whether the sharpest edge of a typical line is spread over several samples."""
    if samples.shape[1] <= 8:
        return False
    lines = samples.astype(np.int16)
    twice = lines + lines
    fine, coarse = (np.abs(lines[:, 2 * d :] + lines[:, : -2 * d] - twice[:, d:-d]) for d in (1, 4))
    # The quietest line gives the level of the noise, which adds to an edge in quadrature.
    noise = min(NOISE_PEAK * fine.sum(axis=1, dtype=np.int32).min() / fine.shape[1], MAX_NOISE)
    sharpest = np.sqrt((fine.max(axis=1).astype(float) ** 2 - noise**2).clip(0)).sum()
    return bool(sharpest < MIN_SHARPNESS * coarse.max(axis=1).sum())


def featureless(rgb: Pixels, boxes_xyxy: Floats) -> NDArray[np.bool_]:
    """Returns which boxes have no contrast, within them or against their surroundings."""
    margins = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]) / 4 + 1
    around = np.hstack([boxes_xyxy[:, :2] - margins, boxes_xyxy[:, 2:] + margins])
    contrasts = []
    for x1, y1, x2, y2 in np.clip(around, 0, np.subtract(rgb.shape[1::-1] * 2, 1)).astype(int):
        crop = rgb[y1 : y2 + 1 : (y2 - y1) // 32 + 1, x1 : x2 + 1 : (x2 - x1) // 32 + 1]
        cells = cv2.resize(crop, (4, 4), interpolation=cv2.INTER_AREA)
        contrasts.append(np.ptp(cells, axis=(0, 1)).max())
    return np.array(contrasts) < MIN_CONTRAST
