"""Writes pictures with their labels, in a folder or a zip. COCO and YOLO differ only in layout."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bag_tools.datasets.unreviewed import UNREVIEWED, UNREVIEWED_LIST
from bag_tools.exporting.frames import ExportedFrame
from bag_tools.exporting.marks import Mark
from bag_tools.exporting.names import Stems
from bag_tools.runs.record import FrameRecord
from ovood_ros.wire.images import encode_jpeg

HAZARD = "hazard"
CLASSES = (HAZARD, UNREVIEWED)
JPEG_QUALITY = 95


@dataclass(frozen=True)
class Picture:
    stem: str
    jpeg: bytes
    record: FrameRecord
    marks: list[Mark]
    """Within the frame, and without those that were judged false."""


Layout = Callable[[Path], AbstractContextManager[Callable[[Picture], None]]]
"""Opens a dataset in an empty folder, and gives the function that adds a picture to it."""


def class_index(mark: Mark) -> int:
    """Its row of `CLASSES`."""
    return int(not mark.real)


def write_dataset(
    path: Path, layout: Layout, frames: Iterable[ExportedFrame], stems: Stems
) -> Counter[str]:
    """Returns how many frames and boxes of each kind there were."""
    counts = Counter[str]()
    with (
        _folder_for(path) as folder,
        layout(folder) as add,
        (folder / UNREVIEWED_LIST).open("w", encoding="utf-8") as unreviewed,
    ):
        for frame in frames:
            if frame.rgb is None:
                counts["undecodable"] += 1
                continue
            stem, marks = stems.new(frame.record), list(_labels(frame))
            add(Picture(stem, encode_jpeg(frame.rgb, JPEG_QUALITY), frame.record, marks))
            counts.update(["frames", *(CLASSES[class_index(mark)] for mark in marks)])
            counts["false"] += sum(mark.real is False for mark in frame.marks)
            if not frame.reviewed:
                counts["unreviewed frames"] += 1
                unreviewed.write(f"{stem}\n")
    return counts


def _labels(frame: ExportedFrame) -> Iterator[Mark]:
    for mark in frame.marks:
        x1, y1, x2, y2 = np.clip(mark.box_xyxy, 0, frame.record.size_wh * 2).round(2).tolist()
        if mark.real is not False and x1 < x2 and y1 < y2:
            yield replace(mark, box_xyxy=(x1, y1, x2, y2))


@contextmanager
def _folder_for(path: Path) -> Iterator[Path]:
    """A new folder at `path`, or if that names a zip, a folder that ends up in it."""
    zipped = path.suffix.lower() == ".zip"
    folder = path.with_suffix(".unpacked") if zipped else path
    folder.mkdir()
    yield folder
    if zipped:
        Path(shutil.make_archive(str(folder), "zip", folder)).replace(path)
