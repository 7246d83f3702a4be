"""Datasets as downloaded, recognised by their layout."""

from pathlib import Path

from bag_tools.datasets import camvid, coco, fishyscapes, lost_and_found, road_anomaly, smiyc
from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.files import entries
from bag_tools.datasets.truth import Kind, Truth
from ovood_ros.errors import InputError

__all__ = ["Dataset", "Kind", "Sample", "Truth", "find_dataset", "open_dataset"]

MAX_EXTRA_FOLDERS = 3
LAYOUTS = {
    smiyc.LAYOUT: smiyc.find,
    road_anomaly.LAYOUT: road_anomaly.find,
    fishyscapes.LAYOUT: fishyscapes.find,
    fishyscapes.INSTANCE_LAYOUT: fishyscapes.find_instances,
    lost_and_found.LAYOUT: lost_and_found.find,
    camvid.LAYOUT: camvid.find,
    coco.LAYOUT: coco.find,
}


def find_dataset(path: Path) -> Dataset | None:
    return next(filter(None, (find(path) for find in LAYOUTS.values())), None)


def open_dataset(path: Path | str) -> Dataset:
    """Also one that was unpacked into a folder of its own."""
    place = path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist")
    for _ in range(MAX_EXTRA_FOLDERS + 1):
        if dataset := find_dataset(place):
            return dataset
        if len(folders := [entry for entry in entries(place) if entry.is_dir()]) != 1:
            break
        place = folders[0]
    raise InputError(f"{path} is no dataset that is known; looked for: {'; '.join(LAYOUTS)}")
