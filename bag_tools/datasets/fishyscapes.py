"""Two further sets of labels for LostAndFound's images: Fishyscapes and OoDIS's instances."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bag_tools.datasets.dataset import Dataset
from bag_tools.datasets.files import by_name, child, ending_in, entries, files_under, read_values
from bag_tools.datasets.lost_and_found import FRAME, IMAGES, frames_in, sample_of
from bag_tools.datasets.truth import Truth, components

LAYOUT = "Fishyscapes L&F (<NNNN>_<id>_labels.png)"
INSTANCE_LAYOUT = "OoDIS instance labels (gtCoarse/ with only *_instanceIds.png)"
ANOMALY = 26
"""OoDIS gives anomalies the id that Cityscapes has for cars."""
IGNORED = (*range(7), 9, 10, 14, 15, 16, 18, 29, 30)
"""The ids that Cityscapes leaves out of its scores."""


def find(root: Path) -> Dataset | None:
    folder = root
    if not child(root, "gtCoarse"):
        folder = child(root, "fishyscapes_lostandfound") or root
    pattern = re.compile(rf"\d{{4}}_({FRAME})_labels\.png", re.IGNORECASE)
    named = ((pattern.fullmatch(path.name), path) for path in files_under(folder))
    masks = by_name((match[1], path) for match, path in named if match)
    return _with_images("Fishyscapes L&F", root, masks, read_truth)


def find_instances(root: Path) -> Dataset | None:
    folder = child(root, "gtCoarse")
    files = files_under(folder, 2) if folder else files_under(root)
    if ending_in(files, "_labelIds.png"):
        return None
    masks = ending_in(files, "_gtCoarse_instanceIds.png")
    return _with_images("OoDIS Fishyscapes", root, masks, read_instances)


def _with_images(
    name: str, root: Path, masks: dict[str, Path], read: Callable[[Path], Truth]
) -> Dataset | None:
    if not masks:
        return None
    above = root.resolve().parent
    places = (child(place, IMAGES) for place in (root, above, *entries(above)))
    folder = next(filter(None, places), root / IMAGES)
    images = frames_in(folder)
    cameras = ending_in(files_under(child(folder.parent, "camera"), 2), "_camera.json")
    samples = (
        sample_of(
            frame,
            images.get(frame, folder / frame),
            labels=mask,
            read_labels=read,
            camera=cameras.get(frame),
        )
        for frame, mask in masks.items()
    )
    missing = len(masks.keys() - images.keys())
    note = f"{missing} images are missing; put LostAndFound, both splits, beside {root}"
    return Dataset.of(name, root, samples, note if missing else "")


def read_truth(path: Path) -> Truth:
    values = read_values(path, (0, 1, 255))
    return Truth.of_masks(components(values == 1), void=values == 255)


def read_instances(path: Path) -> Truth:
    values = read_values(path)
    anomalous = (values // 1000 == ANOMALY) | (values == ANOMALY)
    return Truth.of_masks(values * anomalous, void=np.isin(values, IGNORED))
