"""How much of the road is hidden from the camera, and which part."""

import numpy as np

from ovood_ros.detections import Floats
from ovood_ros.frames import Segmentation


def _hidden_road(segmentation: Segmentation, road: Floats) -> Floats:
    """Each hidden cell's share of the road. It sums to 1 where all of the road is hidden.

    Every row of the road counts the same, since a few far pixels cover as many metres of its width
    as many near ones do.
    """
    on_road = road > 0.5
    widths = on_road.sum(axis=1, keepdims=True)
    hidden = on_road & (segmentation.hidden > 0.5)
    return np.asarray(hidden / np.maximum(widths, 1) / max(np.count_nonzero(widths), 1))


def hidden_share(segmentation: Segmentation, road: Floats) -> float:
    """`road` has the resolution of `segmentation.hidden`."""
    return float(_hidden_road(segmentation, road).sum())


def hidden_part(segmentation: Segmentation, road: Floats) -> str:
    """In words: `most`, or the third of the road in each direction, such as `far left`."""
    hidden, on_road = _hidden_road(segmentation, road), road > 0.5
    if hidden.sum() > 0.5:
        return "most"
    across = (on_road.cumsum(axis=1) - 0.5) / np.maximum(on_road.sum(axis=1, keepdims=True), 1)
    rows = on_road.any(axis=1, keepdims=True)
    down = (rows.cumsum(axis=0) - 0.5) / rows.sum()
    row, column = (int(3 * (own * hidden).sum() / hidden.sum()) for own in (down, across))
    return f"{('far', 'middle', 'near')[row]} {('left', 'centre', 'right')[column]}"
