"""Recall by size, where an object's size is the square root of its box's area."""

from typing import NamedTuple

import numpy as np

from bag_tools.scoring.ranking import Ranking, ratio
from ovood_ros.geometry.boxes import areas


class Band(NamedTuple):
    key: str
    """It ends the names of the band's figures."""
    words: str
    from_px: int


BANDS = (
    Band("under_12", "under 12 px", 0),
    Band("12_20", "12 to 20 px", 12),
    Band("20_32", "20 to 32 px", 20),
    Band("32_64", "32 to 64 px", 32),
    Band("from_64", "from 64 px", 64),
)


def size_figures(ranking: Ranking) -> dict[str, float]:
    """For each band, the number of objects and the share of them that was published."""
    boxes = np.concatenate([frame.truth.boxes_xyxy[frame.objects] for frame in ranking.frames])
    bands = np.digitize(areas(boxes), [band.from_px**2 for band in BANDS[1:]])
    figures: dict[str, float] = {}
    for number, band in enumerate(BANDS):
        found = ranking.outcome.found[(bands == number) & ~ranking.crowd]
        figures[f"recall_{band.key}"] = ratio(found.sum(), len(found))
        figures[f"objects_{band.key}"] = len(found)
    return figures
