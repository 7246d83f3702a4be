"""Masks in COCO's compressed run-length encoding, which `pycocotools.mask.decode` reads.

Runs go down the columns and start with a run of zeros. From the fourth on, a length is stored as
its difference from the last run of the same value, five bits to a character, lowest bits first.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ovood_ros.frames import MAX_PIXELS
from ovood_ros.geometry.box_masks import place_mask

Rle = dict[str, Any]
"""`size` is [height, width], and `counts` is the text."""

_FIRST_CHARACTER, _SIGN, _MORE = ord("0"), 0x10, 0x20


def encode(mask: NDArray[np.bool_]) -> Rle:
    return _of_columns(mask, 0, mask.shape[1])


def segmentation(
    mask: NDArray[np.bool_] | None, box_xyxy: ArrayLike, size_wh: tuple[int, int]
) -> dict[str, Rle]:
    """The field of a COCO result for a mask that spans its box. Without a mask it is empty."""
    if mask is None:
        return {}
    (rows, columns), inside = place_mask(mask, box_xyxy, size_wh)
    strip = np.zeros((size_wh[1], inside.shape[1]), bool)
    strip[rows] = inside
    return {"segmentation": _of_columns(strip, columns.start, size_wh[0])}


def decode(rle: Rle) -> NDArray[np.bool_]:
    """Raises ValueError if the runs do not fill the size."""
    runs: list[int] = []
    value = bits = 0
    for character in rle["counts"]:
        code = ord(character) - _FIRST_CHARACTER
        value, bits = value | (code % _MORE) << bits, bits + 5
        if not code & _MORE:
            value -= (1 << bits) if code & _SIGN else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = bits = 0
    height, width = rle["size"]
    if not 0 < sum(runs) == height * width <= MAX_PIXELS or min(runs) < 0:
        raise ValueError(f"the runs of a mask do not fill its {width}x{height} pixels")
    ones: NDArray[np.bool_] = np.arange(len(runs)) % 2 == 1
    return ones.repeat(runs).reshape(width, height).T


def _of_columns(strip: NDArray[np.bool_], left: int, width: int) -> Rle:
    """Encodes a mask that is `width` wide, and empty but for the strip that starts at `left`."""
    height = len(strip)
    changes = np.flatnonzero(np.diff(strip.T.astype(bool).ravel(), prepend=False, append=False))
    runs = np.diff(np.union1d(changes + left * height, [height * width]), prepend=0)
    runs[3:] = runs[3:] - runs[1:-2]
    characters = []
    for value in runs.tolist():
        while not -_SIGN <= value < _SIGN:
            characters.append(chr(_FIRST_CHARACTER + _MORE + value % _MORE))
            value >>= 5
        characters.append(chr(_FIRST_CHARACTER + value % _MORE))
    return {"size": [height, width], "counts": "".join(characters)}
