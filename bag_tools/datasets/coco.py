"""Ground truth in COCO JSON, which covers CODA and what labelling tools export."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, FiniteFloat, TypeAdapter
from typing_extensions import NotRequired, TypedDict

from bag_tools.datasets.classes import ROAD_USERS, class_of
from bag_tools.datasets.dataset import Dataset
from bag_tools.datasets.exports import (
    Listed,
    metres_of,
    samples_of,
    split_folders,
    track_of,
    turned,
    unlisted,
    with_images,
)
from bag_tools.datasets.files import child, files_under, read_json, start_of, validated
from bag_tools.datasets.names import SPLITS, path_of
from bag_tools.datasets.truth import Kind, Truth
from ovood_ros.errors import FrameError, InputError
from ovood_ros.wire.images import image_size

LAYOUT = "COCO JSON, such as CODA's (a .json with images and annotations)"
_WHAT = "COCO ground truth"
_INSTANCES = "instances_"

Id = int | str
Side = Annotated[FiniteFloat, Field(ge=0)]
BoxXywh = tuple[FiniteFloat, FiniteFloat, Side, Side]


class _Image(TypedDict):
    id: Id
    file_name: NotRequired[str]
    width: NotRequired[int | None]
    height: NotRequired[int | None]
    subset: NotRequired[str]
    period: NotRequired[str | None]


class _Annotation(TypedDict):
    image_id: Id
    bbox: BoxXywh
    category_id: NotRequired[Id]
    area: NotRequired[FiniteFloat | None]
    iscrowd: NotRequired[bool | None]
    ignore: NotRequired[bool | None]
    corner_case: NotRequired[bool | None]
    rotation: NotRequired[FiniteFloat]
    polygon: NotRequired[bool]
    track_id: NotRequired[Any]
    range_m: NotRequired[Any]


class _Category(TypedDict):
    id: Id
    name: str


class _File(TypedDict):
    images: list[_Image]
    annotations: list[Any]
    categories: NotRequired[list[_Category]]


_FILE, _ANNOTATION = TypeAdapter(_File), TypeAdapter(_Annotation)


def find(path: Path) -> Dataset | None:
    if path.is_file():
        return _read([(path, _load(path))]) if path.suffix.lower() == ".json" else None
    found = _files_in(path, child(path, "annotations"))
    # Beside `instances_*`, COCO and CVAT keep captions and key points for the same images.
    found = [pair for pair in found if pair[0].stem.startswith(_INSTANCES)] or found
    if len(found) > 1 and not all(_split_of(file) for file, _ in found):
        raise InputError(
            f"{path} holds several COCO files ({found[0][0].name}, {found[1][0].name}); name one"
        )
    found = found or _files_in(*split_folders(path))
    return _read(found, path) if found else None


def _files_in(*folders: Path | None) -> list[tuple[Path, Any]]:
    """Other JSON may lie among images. A broken file that starts like COCO is an error."""
    files = [f for folder in folders for f in files_under(folder) if f.suffix.lower() == ".json"]
    starts = ((file, start_of(file)) for file in files)
    likely = (f for f, text in starts if b'"images"' in text or b'"annotations"' in text)
    trees = ((file, _load(file)) for file in likely)
    return [(f, t) for f, t in trees if isinstance(t, dict) and {"images", "annotations"} <= set(t)]


def _load(path: Path) -> Any:
    return read_json(path, _without_outlines)


def _without_outlines(entry: dict[str, Any]) -> dict[str, Any]:
    """Outlines are most of a large file, so they are dropped while it is parsed."""
    if "bbox" in entry:
        if entry.pop("segmentation", None):
            entry["polygon"] = True
        attributes = entry.pop("attributes", None)
        entry.pop("rotation", None)
        if isinstance(attributes, dict) and isinstance(attributes.get("rotation"), int | float):
            entry["rotation"] = attributes["rotation"]  # CVAT's `bbox` is the box before its turn.
        if isinstance(attributes, dict):
            entry |= {key: attributes[key] for key in ("track_id", "range_m") if key in attributes}
    return entry


def _split_of(file: Path) -> str:
    """From `instances_val.json`, `val.json` or `val/_annotations.coco.json`; empty if none."""
    if file.stem.startswith(_INSTANCES) or file.stem.lower() in SPLITS:
        return file.stem.removeprefix(_INSTANCES)
    return file.parent.name if file.parent.name.lower() in SPLITS else ""


def _read(files: Sequence[tuple[Path, Any]], root: Path | None = None) -> Dataset:
    if len(files) == 1:
        listed = _listed(*files[0], "")
        return Dataset("COCO", files[0][0], samples_of(listed) + unlisted(listed))
    # Each split numbers its images anew, so the ids tell nothing about the whole.
    listed = [e.but(coco_id=None) for f, tree in files for e in _listed(f, tree, _split_of(f))]
    return Dataset("COCO", root or files[0][0], samples_of(listed))


def _listed(path: Path, tree: Any, split: str) -> list[Listed]:
    if isinstance(tree, list):
        raise InputError(
            f"{path} is a list, as detections are; labels are COCO ground truth, or a JSON export "
            "of Label Studio"
        )
    coco = validated(_FILE, tree, path, _WHAT)
    info = tree.get("info")
    label_studio = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    tree.clear()
    names = {str(category["id"]): category["name"] for category in coco.get("categories", [])}
    by_image: dict[str, list[_Annotation]] = defaultdict(list)
    for row, entry in enumerate(coco["annotations"]):
        coco["annotations"][row] = None  # One by one, so that a large file is not held twice.
        annotation = validated(_ANNOTATION, entry, path, _WHAT, ("annotations", row))
        by_image[str(annotation["image_id"])].append(annotation)
    ids = {str(image["id"]) for image in coco["images"]}
    if len(ids) < len(coco["images"]):
        raise InputError(f"{path} gives two images the same id")
    if stray := by_image.keys() - ids:
        raise InputError(f"{path} has an annotation for image {min(stray)}, which it does not list")
    # In the order of pycocotools, which decides between boxes of equal score.
    images = sorted(coco["images"], key=lambda image: (isinstance(image["id"], str), image["id"]))
    files = [path_of(image.get("file_name", str(image["id"]))) for image in images]
    listed = [Listed.of(file, path, None, split) for file in files]
    listed = with_images(listed, path, path.stem.removeprefix(_INSTANCES))
    return [
        entry.but(
            subset=image.get("subset") or image.get("period") or split,
            coco_id=image["id"],
            read_labels=partial(
                partial(_label_studio_truth, entry.sample.image) if label_studio else _truth,
                image,
                by_image[str(image["id"])],
                names,
            ),
        )
        for entry, image in zip(listed, images, strict=True)
    ]


def _label_studio_truth(
    file: Path, image: _Image, objects: list[_Annotation], names: dict[str, str], path: Path
) -> Truth:
    """Of a photo that EXIF turns, Label Studio gives the stored size, but upright rectangles.

    It scales polygons by that wrong size.
    """
    truth = _truth(image, objects, names, path)
    try:
        width, height = image_size(file)
    except FrameError:  # Without the image, the size that it states is not to be relied on.
        return replace(truth, size_wh=(0, 0))
    if truth.size_wh == (height, width):
        polygons = [row for row, entry in enumerate(objects) if entry.get("polygon")]
        truth.boxes_xyxy[polygons] *= [width / height, height / width] * 2
        return replace(truth, size_wh=(width, height))
    return truth


def _truth(image: _Image, objects: list[_Annotation], names: dict[str, str], _: Path) -> Truth:
    boxes = [
        turned((x, y, x + width, y + height), entry["rotation"])
        if entry.get("rotation")
        else (x, y, x + width, y + height)
        for entry in objects
        for x, y, width, height in [entry["bbox"]]
    ]
    classes = [names.get(str(entry.get("category_id")), "hazard") for entry in objects]
    return Truth.of(
        boxes,
        (image.get("width") or 0, image.get("height") or 0),
        areas=[entry.get("area") or entry["bbox"][2] * entry["bbox"][3] for entry in objects],
        classes=classes,
        kinds=[
            Kind.HAZARD
            if entry.get("corner_case") or class_of(name) not in ROAD_USERS
            else Kind.ROAD_USER
            for entry, name in zip(objects, classes, strict=True)
        ],
        crowd=[bool(entry.get("iscrowd") or entry.get("ignore")) for entry in objects],
        tracks=tuple(track_of(entry.get("track_id")) for entry in objects),
        ranges_m=tuple(metres_of(entry.get("range_m")) for entry in objects),
    )
