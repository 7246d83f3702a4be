"""YOLO text labels, as Ultralytics, Darknet, CVAT, Label Studio and Roboflow lay them out."""

import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import yaml

from bag_tools.datasets.dataset import Dataset
from bag_tools.datasets.exports import Listed, Object, box_around, samples_of, truth_of
from bag_tools.datasets.files import child, entries, files_under, read_text, start_of
from bag_tools.datasets.names import CVAT_FRAME, SPLITS, stem_of
from bag_tools.datasets.truth import Truth
from ovood_ros.errors import InputError
from ovood_ros.wire.images import IMAGE_SUFFIXES

LAYOUT = "YOLO (a .txt for each image, in labels/ or beside the images)"
MAX_SHARE = 2
"""A box may reach out of its frame, but a larger coordinate must be in pixels."""
_NAME_LISTS = ("classes.txt", "obj.names", "_darknet.labels", "classes.names")
_SETTINGS = (".yaml", ".yml")
_DARKNET_SPLIT = re.compile(r"obj_(.+)_data")
_LABEL_LINE = re.compile(rb"\W*\d+(\.0*)?([ \t]+[-+\d.,eE]+){4,}\s")
_MAX_DEPTH = 3


@dataclass(frozen=True)
class _Classes:
    names: dict[int, str]
    file: Path | None = None
    key_points: bool = False


def find(path: Path) -> Dataset | None:
    """The path is the dataset's root, its YAML file, or the folder of one split."""
    if path.is_file() and path.suffix.lower() not in _SETTINGS:
        return None
    root = path.parent if path.is_file() else path
    if not (places := _places(root)):
        return None
    classes = _classes_in(path) if path.is_file() else _classes_near(root, places[0][0])
    if classes is None:
        return None
    listed = [entry for place in places for entry in _listed(*place, classes, root)]
    notes = []
    if background := sum(entry.sample.labels == root for entry in listed):
        notes.append(f"as in YOLO, images with no label file have no object ({background} of them)")
    if not classes.file:
        notes.append("no data.yaml or classes.txt names the classes, so every class is a hazard")
    return Dataset.of("YOLO", path, samples_of(listed), "; ".join(notes))


def _places(root: Path) -> list[tuple[Path, Path, str]]:
    """For each split, the folder of its labels, that of its images, and its name."""
    places = [(root, root, "")]
    whole = Path(os.path.abspath(root))  # noqa: PTH100
    for folder in (whole, whole.parent):
        if folder.name.lower() in ("images", "labels"):
            below = whole.relative_to(folder)
            labels, images = _pair_in(folder.parent)
            places = [(labels / below, images / below, ""), *places]
    labels, images = _pair_in(root)
    if labels.is_dir():
        splits = {p.name for folder in (labels, images) for p in entries(folder) if p.is_dir()}
        places = [(labels / name, images / name, name) for name in sorted(splits)]
        if not any(_holds_labels(place[0]) for place in places) or _holds_labels(labels, 0):
            places = [(labels, images, "")]
    elif not any(_holds_labels(place[0], _depth(*place[:2])) for place in places):
        places = []
        for folder in filter(Path.is_dir, entries(root)):
            darknet = _DARKNET_SPLIT.fullmatch(folder.name)
            if darknet or folder.name.lower() in SPLITS:
                pair = _pair_in(folder)
                pair = pair if any(map(Path.is_dir, pair)) else (folder, folder)
                places.append((*pair, darknet[1] if darknet else folder.name))
    else:
        places = [next(p for p in places if _holds_labels(p[0], _depth(*p[:2])))]
    return places if any(_holds_labels(place[0]) for place in places) else []


def _pair_in(folder: Path) -> tuple[Path, Path]:
    labels, images = (child(folder, name) or folder / name for name in ("labels", "images"))
    return labels, images


def _depth(labels: Path, images: Path) -> int:
    """A plain folder is no dataset just because one lies somewhere below it."""
    return 0 if labels == images else _MAX_DEPTH


def _label_files(folder: Path, depth: int = _MAX_DEPTH) -> list[Path]:
    files = (file for file in files_under(folder, depth) if file.suffix.lower() == ".txt")
    return [
        file
        for file in files
        if file.name.lower() not in _NAME_LISTS
        and file.stem.lower() not in SPLITS
        and not file.name.startswith("README")
    ]


def _holds_labels(folder: Path, depth: int = _MAX_DEPTH) -> bool:
    """By the first lines of its text files. A set with no object at all has only empty ones."""
    files = _label_files(folder, depth)
    if filled := [file for file in files if file.is_file() and file.stat().st_size][:10]:
        fitting = sum(bool(_LABEL_LINE.match(start_of(file) + b"\n")) for file in filled)
        return 2 * fitting >= len(filled)
    return bool(files) and "labels" in (folder.name.lower(), folder.parent.name.lower())


def _classes_near(root: Path, labels: Path) -> _Classes:
    folders = (root, labels, *root.resolve().parents[: 2 * _is_part(root)])
    for file in (file for folder in folders for file in files_under(folder)):
        likely = file.suffix.lower() in _SETTINGS and b"names" in start_of(file)
        if likely and (classes := _classes_in(file)):
            return classes
    for name_list in (child(folder, name) for folder in folders for name in _NAME_LISTS):
        if name_list:
            names = [line.strip() for line in read_text(name_list).strip().splitlines()]
            return _Classes(dict(enumerate(names)), name_list)
    return _Classes({})


def _is_part(folder: Path) -> bool:
    """Whether the folder is a split, or the images or labels, of a dataset above it."""
    names = {folder.resolve().name.lower(), folder.resolve().parent.name.lower()}
    darknet = _DARKNET_SPLIT.fullmatch(folder.resolve().name)
    return bool(darknet or names & {*SPLITS, "images", "labels"})


def _classes_in(file: Path) -> _Classes | None:
    try:
        settings = yaml.load(read_text(file), yaml.BaseLoader)  # It keeps a class `no` as text.
        if not (isinstance(settings, dict) and "names" in settings):
            return None
        names = settings["names"]
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return _Classes({int(k): str(name) for k, name in pairs}, file, "kpt_shape" in settings)
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    except (ValueError, AttributeError):
        raise InputError(f"{file}: names must be a list, or map numbers to names") from None


def _listed(labels: Path, images: Path, split: str, classes: _Classes, root: Path) -> list[Listed]:
    def by_name(folder: Path, files: list[Path]) -> dict[str, Path]:
        return {(f.parent.relative_to(folder) / f.stem).as_posix(): f for f in files}

    depth = _depth(labels, images) or _MAX_DEPTH * bool(split)
    texts = by_name(labels, _label_files(labels, depth))
    files = [f for f in files_under(images, depth) if f.suffix.lower() in IMAGE_SUFFIXES]
    if labels == images and files:  # Notes may lie among the images.
        stems = by_name(images, files)
        texts = {n: f for n, f in texts.items() if n in stems or _LABEL_LINE.match(start_of(f))}
    pictures = [(name, file) for file in files for name in by_name(images, [file])]
    # Of a video that was exported without images, only the split's list has the empty frames.
    lines = read_text(own).splitlines() if (own := child(root, f"{split}.txt")) else []
    frames = [stem for stem in map(stem_of, lines) if CVAT_FRAME.fullmatch(stem)]
    lacking = {*texts, *frames} - {name for name, _ in pictures}
    pictures += [(name, images / f"{name}.png") for name in sorted(lacking)]
    read = partial(_truth, classes)
    return [
        Listed.of(
            f"{name}.png",
            texts.get(name, root) if texts else None,
            read if name in texts else _no_objects,
            split,
        ).but(image=file)
        for name, file in pictures
    ]


def _no_objects(_: Path) -> Truth:
    return Truth.of([], in_shares=True)


def _truth(classes: _Classes, path: Path) -> Truth:
    objects = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            objects += [_object(line.split(), classes)] if line.strip() else []
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    return truth_of(objects, in_shares=True)


def _object(words: list[str], classes: _Classes) -> Object:
    """A box, which a track's id or key points may follow, or the points of a polygon."""
    try:
        index, *values = map(float, words)
    except ValueError:
        raise ValueError(f"'{' '.join(words)[:60]}' is not numbers with decimal points") from None
    if len(values) < 4 or not index.is_integer():
        raise ValueError("a line has a class number, and the centre, width and height of a box")
    if len(values) < 6 or classes.key_points:
        x, y, width, height = values[:4]
        if min(width, height) < 0:
            raise ValueError("the box has a negative size")
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    box = box_around(values[: len(values) // 2 * 2])
    if max(map(abs, box)) > MAX_SHARE:
        raise ValueError("the box seems to be in pixels; YOLO has shares of the image, from 0 to 1")
    if classes.file and index not in classes.names:
        raise ValueError(f"the class {index:g} is not in {classes.file}, which counts from 0")
    return classes.names.get(int(index), f"class {index:g}"), box
