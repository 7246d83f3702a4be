"""The two tracks of SegmentMeIfYouCan: RoadObstacle21 and RoadAnomaly21."""

import re
from functools import partial
from pathlib import Path

from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.files import child, ending_in, files_under, images_in, read_values
from bag_tools.datasets.truth import Truth, components

LAYOUT = "RoadObstacle21 or RoadAnomaly21 (images/, labels_masks/)"
MASK_SUFFIX = "_labels_semantic.png"
PLACES = {
    f"validation_{number}": f"place{place}"
    for place, (first, last) in enumerate([(1, 11), (12, 18), (19, 25), (26, 30)], 1)
    for number in range(first, last + 1)
}
"""RoadObstacle21's validation frames, in the edition that numbers them 1 to 30."""


def find(root: Path) -> Dataset | None:
    folder = child(root, "labels_masks")
    track = re.search("obstacle(?:track|21)|anomaly(?:track|21)", root.resolve().name.lower())
    images = images_in(child(root, "images")) if folder or track else {}
    if not images:
        return None
    masks = ending_in(files_under(folder), MASK_SUFFIX)
    if track:
        obstacles = track[0].startswith("obstacle")
    else:
        obstacles = not any(re.fullmatch(r"validation\d{4}", name) for name in images)
    places = PLACES if masks.keys() == PLACES.keys() else {}
    samples = (
        Sample(
            name,
            images.get(name, root / "images" / name),
            places.get(name, name.partition("_")[0]) if obstacles and "_" in name else "",
            masks.get(name),
            partial(read_truth, obstacles=obstacles),
        )
        for name in images | masks
    )
    return Dataset.of("RoadObstacle21" if obstacles else "RoadAnomaly21", root, samples)


def read_truth(path: Path, obstacles: bool) -> Truth:
    """0 is the road in the obstacle track, and anything normal in the other."""
    values = read_values(path, (0, 1, 255))
    road = values == 0 if obstacles else None
    return Truth.of_masks(components(values == 1), road, values == 255, 10 if obstacles else 100)
