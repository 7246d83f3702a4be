"""Datasets as downloaded, recognised by their layout."""

from collections.abc import Iterator
from pathlib import Path

from bag_tools.datasets import (
    camvid,
    coco,
    cvat,
    fishyscapes,
    label_studio,
    lost_and_found,
    road_anomaly,
    smiyc,
    voc,
    yolo,
)
from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.files import entries, too_large
from bag_tools.datasets.truth import Kind, Truth
from bag_tools.datasets.unreviewed import without_unreviewed
from ovood_ros.errors import InputError

__all__ = ["ARCHIVES", "Dataset", "Kind", "Sample", "Truth", "find_dataset", "open_dataset"]

MAX_EXTRA_FOLDERS = 3
ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z")
_BENCHMARKS = {
    smiyc.LAYOUT: smiyc.find,
    road_anomaly.LAYOUT: road_anomaly.find,
    fishyscapes.LAYOUT: fishyscapes.find,
    fishyscapes.INSTANCE_LAYOUT: fishyscapes.find_instances,
    lost_and_found.LAYOUT: lost_and_found.find,
    camvid.LAYOUT: camvid.find,
}
_EXPORTS = {module.LAYOUT: module.find for module in (label_studio, coco, cvat, yolo, voc)}
LAYOUTS = _BENCHMARKS | _EXPORTS


def find_dataset(path: Path) -> Dataset | None:
    """A folder whose labels have no images is none, since they may be of a video beside them."""
    return next((dataset for dataset, whole in _datasets(path) if whole), None)


def open_dataset(path: Path | str) -> Dataset:
    """Also one that was unpacked into a folder of its own, and labels without their images."""
    place = path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist")
    bare = []
    for _ in range(MAX_EXTRA_FOLDERS + 1):
        for dataset, whole in _datasets(place):
            if whole:
                return dataset
            bare.append(dataset)
        if len(folders := [entry for entry in entries(place) if entry.is_dir()]) != 1:
            break
        place = folders[0]
    if bare:
        return bare[0]
    if path.suffix.lower() in ARCHIVES:
        raise InputError(f"{path} is an archive; unpack it first")
    raise InputError(f"{path} is no dataset that is known; looked for: {'; '.join(LAYOUTS)}")


def _datasets(path: Path) -> Iterator[tuple[Dataset, bool]]:
    """Each way to read the path, and whether it needs nothing else to be a dataset."""
    for layout, find in LAYOUTS.items():
        try:
            dataset = find(path)
        except MemoryError:
            break
        if dataset and layout in _BENCHMARKS:
            yield dataset, True
        elif dataset:
            if not dataset.samples:
                raise InputError(f"{dataset.root} lists no image")
            whole = path.is_file() or any(sample.has_image for sample in dataset.samples)
            yield without_unreviewed(dataset), whole
    else:
        return
    raise too_large(path)  # Out here, the exception has let go of what was read so far.
