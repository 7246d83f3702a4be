"""Pascal VOC XML, one file for each image, as labelling tools export it."""

import re
from pathlib import Path

from bag_tools.datasets.dataset import Dataset
from bag_tools.datasets.exports import (
    Listed,
    box_around,
    samples_of,
    split_folders,
    truth_of,
    with_images,
)
from bag_tools.datasets.files import child, files_under, read_text, read_xml, start_of
from bag_tools.datasets.names import SPLITS
from bag_tools.datasets.truth import Truth
from ovood_ros.errors import InputError

LAYOUT = "Pascal VOC (an .xml for each image, in Annotations/ or beside the images)"
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def find(path: Path) -> Dataset | None:
    lists = files_under(child(child(path, "ImageSets"), "Main"))
    lists = [file for file in lists if file.stem.lower() in SPLITS]
    splits = {name.strip(): file.stem for file in lists for name in read_text(file).splitlines()}
    listed = _listed(child(path, "Annotations"), 3, splits) or _listed(path, 0, splits)
    listed = listed or [e for f in split_folders(path) for e in _listed(f, 0, {}, f.name)]
    return Dataset.of("Pascal VOC", path, samples_of(listed)) if listed else None


def _listed(
    folder: Path | None, depth: int, splits: dict[str, str], split: str = ""
) -> list[Listed]:
    files = [file for file in files_under(folder, depth) if file.suffix.lower() == ".xml"]
    files = [file for file in files if re.search(rb"<annotation[\s>]", start_of(file))]
    if not (folder and files):
        return []
    # The `filename` inside is often out of date, so an image is found by the name of its labels.
    names = [file.relative_to(folder).with_suffix("").as_posix() for file in files]
    listed = [
        Listed.of(f"{name}.jpg", file, _truth, splits.get(name, split))
        for name, file in zip(names, files, strict=True)
    ]
    return with_images(listed, folder / files[0].name)


def _truth(path: Path) -> Truth:
    root = read_xml(path)
    objects = [entry for entry in root.findall("object") if entry.find("bndbox") is not None]
    try:
        boxes = [
            box_around([float(o.findtext(f"bndbox/{c}", "")) for c in _CORNERS]) for o in objects
        ]
        width, height = (int(float(root.findtext(f"size/{s}") or 0)) for s in ("width", "height"))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} is not Pascal VOC: {error}") from None
    names = [entry.findtext("name", "hazard").strip() for entry in objects]
    difficult = [entry.findtext("difficult", "").strip() == "1" for entry in objects]
    return truth_of(list(zip(names, boxes, strict=True)), (width, height), crowd=difficult)
