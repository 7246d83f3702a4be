"""LostAndFound, as its zips unpack side by side."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.files import child, ending_in, files_under, images_in, read_values
from bag_tools.datasets.truth import Kind, Truth, components
from ovood_ros.errors import InputError

LAYOUT = "LostAndFound (leftImg8bit/, gtCoarse/)"
IMAGES = "leftImg8bit"
FRAME = r"\d\d_.+_\d{6}_\d{6}"
"""`<location>_<sequence>_<frame>`. The cities of Cityscapes do not start with a number."""
LABEL_IDS = range(44)
NON_HAZARDS = {31, 33, 34, 36, 37, 38, 39}
PER_LABEL = 1 << 24


def find(path: Path) -> Dataset | None:
    """The root means the test split. `leftImg8bit`, or a folder in it, means all that it holds."""
    place = path.resolve()
    inside = [p for p in [place, *place.parents][:3] if p.name.lower() == IMAGES.lower()]
    root = inside[0].parent if inside else place
    folder = place if inside else child(root, IMAGES)
    note = ""
    if not inside and (test := child(folder, "test")) and child(folder, "train"):
        note = f"only the test split is read; name {folder} for both splits"
        folder = test
    images = frames_in(folder)
    if folder is None or not images:
        return None
    part = folder.relative_to(child(root, IMAGES) or root)
    files = files_under(child(root, "gtCoarse"), 2)
    labels = ending_in(files, "_gtCoarse_labelIds.png")
    instances = ending_in(files, "_gtCoarse_instanceIds.png")
    cameras = ending_in(files_under(child(root, "camera"), 2), "_camera.json")
    wanted = str(part).lower()
    own = {
        name: label
        for name, label in labels.items()
        if Path(*label.parts[-3:-1]).as_posix().lower().startswith(wanted.strip("."))
    }
    samples = (
        sample_of(
            name,
            images.get(name, folder / name),
            labels=labels.get(name),
            read_labels=partial(read_truth, instances=instances.get(name)),
            camera=cameras.get(name),
        )
        for name in images | own
    )
    return Dataset.of("LostAndFound", path, samples, note)


def frames_in(folder: Path | None) -> dict[str, Path]:
    """The images at any depth of `leftImg8bit`, by `FRAME`."""
    pattern = re.compile(f"({FRAME})_{IMAGES}", re.IGNORECASE)
    images = images_in(folder, 2).items()
    return {match[1]: path for stem, path in images if (match := pattern.fullmatch(stem))}


def sample_of(frame: str, image: Path, **more: Any) -> Sample:
    return Sample(f"{frame}_{IMAGES}", image, frame.rsplit("_", 2)[0], **more)


def read_truth(path: Path, instances: Path | None) -> Truth:
    """0 is void, 1 the road, and every higher label id an object."""
    labels = read_values(path, LABEL_IDS)
    objects = labels >= 2
    numbers = read_values(instances) if instances else components(objects)
    if numbers.shape != labels.shape:
        raise InputError(f"{instances} and {path} differ in size")
    keys = np.zeros(labels.shape, np.int32)
    keys[objects] = (
        labels[objects].astype(np.int32) * PER_LABEL + numbers[objects].astype(np.int32) % PER_LABEL
    )
    return Truth.of_masks(keys, labels == 1, labels == 0, describe=_describe)


def _describe(key: int) -> tuple[str, Kind]:
    label = key // PER_LABEL
    return f"label {label}", Kind.NON_HAZARD if label in NON_HAZARDS else Kind.HAZARD
