"""COCO instances, in the folders that CVAT imports."""

import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from bag_tools.exporting.dataset import CLASSES, Picture, class_index
from bag_tools.exporting.marks import Mark
from ovood_ros import __version__

IMAGES = "images/default"
ANNOTATIONS = "annotations/instances_default.json"


@contextmanager
def coco_layout(folder: Path) -> Iterator[Callable[[Picture], None]]:
    """Both lists grow on disk: the images in their place, the annotations in a spare file."""
    (folder / IMAGES).mkdir(parents=True)
    (folder / ANNOTATIONS).parent.mkdir()
    image_ids, annotation_ids = itertools.count(1), itertools.count(1)
    head = {
        "info": {"description": f"Exported by ovood {__version__}"},
        "licenses": [],
        "categories": [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)],
    }
    with (folder / ANNOTATIONS).open("wb") as file, tempfile.TemporaryFile(dir=folder) as spare:

        def add(picture: Picture) -> None:
            (folder / IMAGES / f"{picture.stem}.jpg").write_bytes(picture.jpeg)
            image_id = next(image_ids)
            file.write(_entry(image_id, _image(picture)))
            for mark in picture.marks:
                spare.write(_entry(next(annotation_ids), _annotation(image_id, mark)))

        file.write(to_json(head).removesuffix(b"}") + b',\n"images":[')
        yield add
        file.write(b'\n],\n"annotations":[')
        spare.seek(0)
        shutil.copyfileobj(spare, file)
        file.write(b"\n]}\n")


def _entry(number: int, fields: dict[str, Any]) -> bytes:
    return (b"\n" if number == 1 else b",\n") + to_json({"id": number, **fields})


def _image(picture: Picture) -> dict[str, Any]:
    record = picture.record
    width, height = record.size_wh
    origin = {"source": record.source, "frame": record.image_id}
    return {"file_name": f"{picture.stem}.jpg", "width": width, "height": height, **origin}


def _annotation(image_id: int, mark: Mark) -> dict[str, Any]:
    """With a mask, CVAT would drop the box, and Label Studio's converter would fail."""
    x1, y1, x2, y2 = mark.box_xyxy
    found = {"event": mark.event, "name": mark.name, "score": mark.score and round(mark.score, 4)}
    return {
        "image_id": image_id,
        "category_id": class_index(mark) + 1,
        "bbox": [x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)],
        "area": round((x2 - x1) * (y2 - y1), 2),
        "iscrowd": 0,
        "segmentation": [],
        "attributes": {key: value for key, value in found.items() if value},
    }
