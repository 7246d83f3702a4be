"""Datasets as downloaded, recognised by their layout."""

from pathlib import Path

from bag_tools.datasets import camvid, coco, fishyscapes, lost_and_found, road_anomaly, smiyc
from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.files import entries, images_in
from bag_tools.datasets.truth import Kind, Truth
from ovood_ros.errors import InputError

__all__ = ["Dataset", "Kind", "Sample", "Truth", "find_dataset", "open_dataset"]

LAYOUTS = {
    smiyc.LAYOUT: smiyc.find,
    road_anomaly.LAYOUT: road_anomaly.find,
    fishyscapes.LAYOUT: fishyscapes.find,
    fishyscapes.INSTANCE_LAYOUT: fishyscapes.find_instances,
    lost_and_found.LAYOUT: lost_and_found.find,
    camvid.LAYOUT: camvid.find,
    coco.LAYOUT: coco.find,
}


def find_dataset(path: Path, depth: int = 3) -> Dataset | None:
    """Also one that was unpacked into a folder of its own."""
    for find in LAYOUTS.values():
        if dataset := find(path):
            return dataset
    folders = [entry for entry in entries(path) if entry.is_dir()]
    if depth and len(folders) == 1 and not images_in(path):
        return find_dataset(folders[0], depth - 1)
    return None


def open_dataset(path: Path | str) -> Dataset:
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if dataset := find_dataset(path):
        return dataset
    raise InputError(f"{path} is no dataset that is known; looked for: {'; '.join(LAYOUTS)}")
