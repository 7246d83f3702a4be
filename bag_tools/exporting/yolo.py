"""YOLO labels. The folders are flat, since Label Studio's converter does not look into splits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from bag_tools.exporting.dataset import CLASSES, Picture, class_index
from bag_tools.exporting.marks import Mark


@contextmanager
def yolo_layout(folder: Path) -> Iterator[Callable[[Picture], None]]:
    images, labels = folder / "images", folder / "labels"
    images.mkdir()
    labels.mkdir()
    settings = {"train": images.name, "names": dict(enumerate(CLASSES))}
    (folder / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    (folder / "classes.txt").write_text("".join(f"{name}\n" for name in CLASSES))

    def add(picture: Picture) -> None:
        (images / f"{picture.stem}.jpg").write_bytes(picture.jpeg)
        lines = (_line(mark, *picture.record.size_wh) for mark in picture.marks)
        (labels / f"{picture.stem}.txt").write_text("".join(lines))

    yield add


def _line(mark: Mark, width: int, height: int) -> str:
    x1, y1, x2, y2 = mark.box_xyxy
    shares = (x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (x2 - x1) / width, (y2 - y1) / height
    return f"{class_index(mark)} {' '.join(f'{share:.7f}' for share in shares)}\n"
