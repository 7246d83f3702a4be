"""What the exports of all labelling tools share: splits, the search for images, and ids."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import ArrayLike

from bag_tools.datasets.classes import ROAD_USERS, class_of
from bag_tools.datasets.dataset import Sample
from bag_tools.datasets.files import child, entries, files_under, images_in, is_file
from bag_tools.datasets.names import SPLITS, originals, plain, stem_of
from bag_tools.datasets.truth import Kind, Truth
from ovood_ros.errors import InputError
from ovood_ros.wire.images import IMAGE_SUFFIXES

Box = tuple[float, float, float, float]
Object = tuple[str, Box]
"""A class and its box, as xyxy."""


@dataclass(frozen=True)
class Listed:
    """An image that an export lists. Its sample still lacks a final id and image."""

    file: str
    """As the export names it, with forward slashes."""
    sample: Sample
    split: str = ""

    @classmethod
    def of(
        cls, file: str, labels: Path | None, read: Callable[[Path], Truth] | None, split: str = ""
    ) -> Listed:
        return cls(file, Sample(stem_of(file), Path(file), split, labels, read), split)

    def but(self, **fields: object) -> Listed:
        """With other fields of its sample."""
        return replace(self, sample=replace(self.sample, **fields))  # type: ignore[arg-type]


def truth_of(objects: Sequence[Object], size_wh: tuple[int, int] = (0, 0), **more: object) -> Truth:
    classes = [name for name, _ in objects]
    kinds = [Kind.ROAD_USER if class_of(name) in ROAD_USERS else Kind.HAZARD for name in classes]
    return Truth.of([box for _, box in objects], size_wh, classes=classes, kinds=kinds, **more)


def track_of(value: object) -> int | str | None:
    """Tools give an object on no track a negative id, an empty one, or none."""
    if isinstance(value, int):
        return value if value >= 0 else None
    return value if isinstance(value, str) and value else None


def metres_of(value: object) -> float | None:
    """None unless it is a distance. CVAT stores numbers as text, and 0 where nobody gave one."""
    with suppress(ValueError):
        return metres if 0 < (metres := float(str(value))) < math.inf else None
    return None


def constant(truth: Truth) -> Callable[[Path], Truth]:
    """For labels that have been read already."""
    return functools.partial(_same, truth)


def _same(truth: Truth, _: Path) -> Truth:
    return truth


def box_around(points_xy: ArrayLike) -> Box:
    """It raises ValueError unless these are pairs of finite numbers."""
    points = np.asarray(points_xy, float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("a coordinate is not finite")
    (x1, y1), (x2, y2) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return x1, y1, x2, y2


def turned(box: Box, degrees: float, pivot_xy: tuple[float, float] | None = None) -> Box:
    """The upright box around one that is turned clockwise, by default about its centre."""
    x1, y1, x2, y2 = box
    if not degrees:
        return box_around(box)
    pivot = np.array(pivot_xy or ((x1 + x2) / 2, (y1 + y2) / 2))
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]) - pivot
    return box_around(corners @ [[cos, sin], [-sin, cos]] + pivot)


def left_out(kinds: Counter[str]) -> str:
    """A note on the shapes that have no box."""
    shapes = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    return f"shapes with no box are left out: {shapes}" if kinds else ""


def split_folders(root: Path) -> list[Path]:
    return [path for path in entries(root) if path.name.lower() in SPLITS and path.is_dir()]


def with_images(listed: Sequence[Listed], labels: Path, split: str = "") -> list[Listed]:
    """Finds the images of a label file: beside it, or beside its `annotations` folder."""
    here = labels.parent
    homes = [here]
    if here.resolve().name.lower() == "annotations":
        homes.append(here.resolve().parent)
    uses = Counter(entry.sample.id for entry in listed)
    for home in homes:
        images = child(home, "images") or child(home, "JPEGImages")
        folders = (child(images, split), images, child(home, split), home)
        for folder in filter(None, folders):
            find = _finder(folder)
            found = [find(entry.file, uses[entry.sample.id] == 1) for entry in listed]
            if any(found):
                pairs = zip(listed, found, strict=True)
                return [e.but(image=path or _image_path(folder, e.file)) for e, path in pairs]
    return [entry.but(image=_image_path(here / "images", entry.file)) for entry in listed]


def _image_path(folder: Path, file: str) -> Path:
    """Always an image's name, so that a label file cannot get other files copied into a bag."""
    return folder / (file if Path(file).suffix.lower() in IMAGE_SUFFIXES else f"{file}.png")


def _finder(folder: Path) -> Callable[[str, bool], Path | None]:
    by_stem: dict[str, list[Path]] = {}
    by_plain: dict[str, list[Path]] = {}
    for path in files_under(folder):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            by_stem.setdefault(path.stem, []).append(path)
            by_plain.setdefault(plain(path.stem), []).append(path)

    def find(file: str, unique: bool) -> Path | None:
        """By the longest end of its path that exists. A stem will do if no other image has it."""
        parts = PurePosixPath(file).parts
        for start in range(len(parts) - (len(parts) > 1 and not unique)):
            if is_file(path := _image_path(folder, str(PurePosixPath(*parts[start:])))):
                return path
        stem = stem_of(file)
        alike = by_stem.get(stem) or [p for name in originals(stem) for p in by_plain.get(name, ())]
        if unique and len(alike) > 1:
            raise InputError(
                f"both {alike[0]} and {alike[1]} may be the image '{file}'; remove one"
            )
        return alike[0] if unique and alike else None

    return find


def unlisted(listed: Sequence[Listed]) -> list[Sample]:
    """The images that lie among the listed ones, if those are all in one folder."""
    images = {entry.sample.image for entry in listed}
    folders = {image.parent for image in images if is_file(image)}
    if len(folders) != 1:
        return []
    stems = {entry.sample.id for entry in listed} | {image.stem for image in images}
    return [
        Sample(stem, path) for stem, path in images_in(min(folders)).items() if stem not in stems
    ]


def samples_of(listed: Iterable[Listed]) -> list[Sample]:
    """An id is the image's stem, with as much of its split and folders as tells it from others."""
    listed = list(listed)
    names = [
        (*filter(None, [e.split]), *PurePosixPath(e.file).parts[:-1], e.sample.id) for e in listed
    ]
    depths = [1] * len(listed)
    while True:
        ids = ["/".join(name[-depth:]) for name, depth in zip(names, depths, strict=True)]
        uses = Counter(ids)
        if not (alike := [row for row, name in enumerate(ids) if uses[name] > 1]):
            return [replace(e.sample, id=name) for e, name in zip(listed, ids, strict=True)]
        if not (deeper := [row for row in alike if depths[row] < len(names[row])]):
            entry = listed[alike[0]]
            raise InputError(
                f"{entry.sample.labels or entry.sample.image} lists '{entry.file}' twice, or two "
                "images of that stem; keep one annotation for each image"
            )
        for row in deeper:
            depths[row] += 1
