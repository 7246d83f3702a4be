"""CamVid in SegNet's 11 classes: ordinary streets with a road label and no hazard."""

import re
from pathlib import Path

import numpy as np

from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.files import child, ending_in, files_under, images_in, read_values
from bag_tools.datasets.truth import Truth

LAYOUT = "CamVid (images/<drive>_<frame>, labels/)"
NAME = re.compile(r"(0001TP|0006R0|0016E5|Seq05VD)_f?\d+", re.IGNORECASE)
ROAD, VOID = 3, 11


def find(root: Path) -> Dataset | None:
    masks = ending_in(files_under(child(root, "labels")), ".png")
    if not masks or not all(map(NAME.fullmatch, masks)):
        return None
    images = images_in(child(root, "images"))
    samples = (
        Sample(
            name,
            images.get(name, root / "images" / name),
            name.partition("_")[0],
            masks.get(name),
            read_truth,
        )
        for name in images | masks
    )
    return Dataset.of("CamVid", root, samples)


def read_truth(path: Path) -> Truth:
    values = read_values(path, range(VOID + 1))
    return Truth.of_masks(np.zeros_like(values), values == ROAD, values == VOID)
