"""Puts a mask that spans a box onto the pixels of a frame."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray


def place_mask(
    mask: NDArray[np.bool_], box_xyxy: ArrayLike, size_wh: tuple[int, int]
) -> tuple[tuple[slice, slice], NDArray[np.bool_]]:
    """Returns the rows and columns of the frame that the box covers, and the mask over them.

    The box is rounded to whole pixels. It covers at least one, and is cut at the frame's edge.
    """
    corners = np.asarray(box_xyxy, np.float64).reshape(2, 2).round()
    cells_per_px = mask.shape[::-1] / np.maximum(corners[1] - corners[0], 1)
    low = corners[0].clip(0, np.subtract(size_wh, 1)).astype(int)
    high = corners[1].clip(low + 1, size_wh).astype(int)
    first_cell = (low - corners[0] + 0.5) * cells_per_px - 0.5
    resized = cv2.warpAffine(
        mask.astype(np.uint8) * np.uint8(255),
        np.column_stack([np.diag(cells_per_px), first_cell]),
        (high - low).tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return (slice(low[1], high[1]), slice(low[0], high[0])), resized > 127
