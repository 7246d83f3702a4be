"""Ground truth in COCO JSON, which covers CODA and what labelling tools export."""

from collections import defaultdict
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import Field, FiniteFloat, TypeAdapter
from typing_extensions import NotRequired, TypedDict

from bag_tools.datasets.classes import ROAD_USERS, class_of
from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.files import child, files_under, images_in, read_as, read_json
from bag_tools.datasets.truth import Kind, Truth
from ovood_ros.errors import InputError
from ovood_ros.wire.images import IMAGE_SUFFIXES

LAYOUT = "COCO JSON, such as CODA's (a .json with images and annotations)"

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


class _Category(TypedDict):
    id: Id
    name: str


class _File(TypedDict):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: NotRequired[list[_Category]]


def stem_of(file_name: str) -> str:
    """Ids may hold dots, so only an image's suffix goes."""
    name = PurePosixPath(file_name.replace("\\", "/"))
    return name.stem if name.suffix.lower() in IMAGE_SUFFIXES else name.name


def find(path: Path) -> Dataset | None:
    if path.is_file():
        return read(path) if path.suffix.lower() == ".json" else None
    files = [*files_under(path), *files_under(child(path, "annotations"))]
    found = [file for file in files if file.suffix.lower() == ".json" and _is_coco(file)]
    if len(found) > 1:
        raise InputError(
            f"{path} holds several COCO files ({found[0].name}, {found[1].name}); name one"
        )
    dataset = read(found[0]) if found else None  # Without images, it may label a video beside it.
    return dataset if dataset and any(s.image.is_file() for s in dataset.samples) else None


def _is_coco(path: Path) -> bool:
    """Other JSON may lie among images. A broken file that starts like COCO is an error."""
    with path.open("rb") as file:
        start = file.read(1 << 16)
    if b'"images"' not in start and b'"annotations"' not in start:
        return False
    tree = read_json(path)
    return isinstance(tree, dict) and {"images", "annotations"} <= tree.keys()


def read(path: Path) -> Dataset:
    coco = read_as(TypeAdapter(_File), path, "COCO ground truth")
    names = {str(category["id"]): category["name"] for category in coco.get("categories", [])}
    by_image: dict[str, list[_Annotation]] = defaultdict(list)
    for annotation in coco["annotations"]:
        by_image[str(annotation["image_id"])].append(annotation)
    ids = {str(image["id"]) for image in coco["images"]}
    if len(ids) < len(coco["images"]):
        raise InputError(f"{path} gives two images the same id")
    if stray := by_image.keys() - ids:
        raise InputError(f"{path} has an annotation for image {min(stray)}, which it does not list")
    files = [i.get("file_name", str(i["id"])).replace("\\", "/") for i in coco["images"]]
    folder = _image_folder(path, files)
    on_disk = images_in(folder)
    samples = [
        Sample(
            stem_of(file),
            _image_path(folder, file, on_disk),
            image.get("subset") or image.get("period") or "",
            path,
            partial(_truth, image, by_image[str(image["id"])], names),
            coco_id=image["id"],
        )
        for image, file in zip(coco["images"], files, strict=True)
    ]
    # In the order of pycocotools, which decides between boxes of equal score.
    samples.sort(key=lambda sample: (isinstance(sample.coco_id, str), sample.coco_id))
    listed = {sample.id for sample in samples}
    if listed & on_disk.keys():
        samples += [Sample(stem, file) for stem, file in on_disk.items() if stem not in listed]
    return Dataset("COCO", path, samples)


def _image_path(folder: Path, file: str, on_disk: dict[str, Path]) -> Path:
    """Always an image's name, so that a label file cannot get other files copied into a bag."""
    named = folder / (file if Path(file).suffix.lower() in IMAGE_SUFFIXES else f"{file}.png")
    return named if "/" in file and named.is_file() else on_disk.get(stem_of(file), named)


def _image_folder(path: Path, files: list[str]) -> Path:
    """Beside the file, or beside its `annotations` folder."""
    here = path.parent
    homes = (
        [here, here.resolve().parent] if here.resolve().name.lower() == "annotations" else [here]
    )
    split = path.stem.removeprefix("instances_")
    stems = set(map(stem_of, files))
    for home in homes:
        images = child(home, "images")
        for folder in filter(None, (child(images, split), images, child(home, split), home)):
            here_by_stem = stems & {file.stem for file in files_under(folder)} - {path.stem}
            if here_by_stem or any((folder / file).is_file() for file in files if "/" in file):
                return folder
    return here / "images"


def _truth(image: _Image, objects: list[_Annotation], names: dict[str, str], _: Any) -> Truth:
    boxes = [entry["bbox"] for entry in objects]
    classes = [names.get(str(entry.get("category_id")), "hazard") for entry in objects]
    return Truth.of(
        [(x, y, x + width, y + height) for x, y, width, height in boxes],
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
    )
