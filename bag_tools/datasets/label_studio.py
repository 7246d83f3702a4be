"""Label Studio's own exports, JSON and JSON-MIN, of images and of videos."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, TypeAdapter

from bag_tools.datasets.dataset import Dataset
from bag_tools.datasets.exports import (
    Box,
    Listed,
    Object,
    box_around,
    constant,
    left_out,
    samples_of,
    truth_of,
    turned,
    with_images,
)
from bag_tools.datasets.files import files_under, read_json, start_of, validated
from bag_tools.datasets.names import frame_name, path_of
from ovood_ros.errors import InputError

LAYOUT = "Label Studio's JSON or JSON-MIN"
MAX_FRAMES = 1_000_000
_WHAT = "an export of Label Studio"
_START = re.compile(rb'\W*\[\s*\{.*"(annotations|completions|annotation_id)"', re.DOTALL)
_MEDIA = re.compile(r"\.\w{2,4}$")


class _Rectangle(BaseModel):
    """In percent of the frame. It is turned about its top left corner."""

    x: FiniteFloat | None = None
    y: FiniteFloat = 0
    width: FiniteFloat = 0
    height: FiniteFloat = 0
    rotation: FiniteFloat = 0


class _KeyFrame(_Rectangle):
    frame: int = Field(ge=0, le=MAX_FRAMES)
    """From 1, at the frame rate of the project's settings, which need not be the video's."""
    enabled: bool = True
    """Whether the object goes on after this frame."""
    time: FiniteFloat = 0


class _Shape(_Rectangle):
    type: str = ""
    id: str | int | None = None
    labels: list[str] = Field(
        [], validation_alias=AliasChoices("rectanglelabels", "polygonlabels", "labels")
    )
    points: list[tuple[FiniteFloat, FiniteFloat]] = []
    original_width: int = 0
    original_height: int = 0
    sequence: list[_KeyFrame] = []
    frames: int = Field(
        0, le=MAX_FRAMES, validation_alias=AliasChoices("framesCount", "frameCount")
    )
    duration: FiniteFloat = 0


class _Annotation(BaseModel):
    result: list[dict[str, Any]] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    created_at: str = ""


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = Field(
        [], validation_alias=AliasChoices("annotations", "completions")
    )


_TASKS, _SHAPES = TypeAdapter(list[_Task]), TypeAdapter(list[_Shape])


def find(path: Path) -> Dataset | None:
    files = [path] if path.is_file() else files_under(path)
    found = [f for f in files if f.suffix.lower() == ".json" and _START.match(start_of(f))]
    if len(found) > 1:
        raise InputError(
            f"{path} holds several exports of Label Studio ({found[0].name}, {found[1].name}); "
            "name one"
        )
    return _read(found[0]) if found else None


def _read(path: Path) -> Dataset:
    tasks = validated(_TASKS, list(map(_in_full, read_json(path))), path, _WHAT)
    by_file: dict[str, list[_Annotation]] = {}
    for task in tasks:  # JSON-MIN repeats a task for each of its annotations.
        done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        by_file.setdefault(_file_of(task, path), []).extend(done)
    stills: list[Listed] = []
    frames: list[Listed] = []
    unread = Counter[str]()
    for file, done in by_file.items():
        if not done:
            stills.append(Listed.of(file, None, None))
            continue
        chosen = max(done, key=lambda annotation: (annotation.ground_truth, annotation.created_at))
        flat = [result | dict(result.get("value") or {}) for result in chosen.result]
        shapes = _merged(validated(_SHAPES, flat, path, _WHAT, (file,)))
        if tracks := [shape for shape in shapes if shape.sequence]:
            frames += _frames(file, tracks, path)
            continue
        size_wh = next(((s.original_width, s.original_height) for s in shapes), (0, 0))
        boxes = [(shape, _box(shape, size_wh)) for shape in shapes]
        unread.update(shape.type or "other" for shape, box in boxes if not box)
        objects = [(_class_of(shape), box) for shape, box in boxes if box]
        stills.append(Listed.of(file, path, constant(truth_of(objects, in_shares=True))))
    notes = [left_out(unread)]
    if several := sum(len(done) > 1 for done in by_file.values()):
        notes.append(
            f"of {several} tasks with several annotations, the one marked as ground truth counts, "
            "or else the newest"
        )
    if frames and stills:
        notes.append(f"{len(stills)} tasks with no track are left out, such as {stills[0].file}")
    listed = frames or with_images(stills, path)
    return Dataset("Label Studio", path, samples_of(listed), "; ".join(filter(None, notes)))


def _in_full(task: Any) -> Any:
    """JSON-MIN has the data and the lists of shapes side by side, under the project's own keys."""
    if not isinstance(task, dict) or "annotation_id" not in task:
        return task
    lists = (value for value in task.values() if isinstance(value, list))
    shapes = [shape for entries in lists for shape in entries if isinstance(shape, dict)]
    annotation = {"result": shapes, "created_at": task.get("created_at") or ""}
    return {"data": task, "annotations": [annotation] if task["annotation_id"] else []}


def _file_of(task: _Task, path: Path) -> str:
    values = [task.data.get("image"), task.data.get("video"), *task.data.values()]
    files = (path_of(value) for value in values if isinstance(value, str))
    if file := next(filter(_MEDIA.search, files), None):
        return file
    raise InputError(f"{path} has a task whose data names no image or video file")


def _merged(shapes: list[_Shape]) -> list[_Shape]:
    """With separate tags for shapes and for labels, one region is two results with the same id."""
    by_id: dict[object, _Shape] = {}
    for row, shape in enumerate(shapes):
        first = by_id.setdefault(shape.id or (row,), shape)
        first.labels = first.labels or shape.labels
    return list(by_id.values())


def _class_of(shape: _Shape) -> str:
    return shape.labels[0] if shape.labels else "hazard"


def _box(shape: _Shape, size_wh: tuple[int, int]) -> Box | None:
    """In shares of the frame."""
    if shape.points:
        return box_around(np.divide(shape.points, 100))
    return _upright(shape, size_wh) if shape.x is not None and shape.height else None


def _upright(shape: _Rectangle, size_wh: tuple[int, int]) -> Box:
    """A turn is in pixels. The export does not give a video's size, so it is taken for 16:9."""
    scale = np.array((size_wh if all(size_wh) else (16, 9)) * 2)
    left, top = shape.x or 0, shape.y
    x1, y1, x2, y2 = np.array([left, top, left + shape.width, top + shape.height]) * scale / 100
    return box_around(turned((x1, y1, x2, y2), shape.rotation, (x1, y1)) / scale)


def _frames(file: str, tracks: list[_Shape], path: Path) -> list[Listed]:
    count = max(max(track.frames, *(key.frame for key in track.sequence)) for track in tracks)
    objects: list[list[Object]] = [[] for _ in range(count)]
    ids: list[tuple[int | str, ...]] = [()] * count
    for number, track in enumerate(tracks):
        for frame, box in _interpolated(track, count):
            objects[max(frame, 1) - 1].append((_class_of(track), box))
            ids[max(frame, 1) - 1] += (track.id or number,)
    video, rate_hz = PurePosixPath(file).name, _rate_hz(tracks[0])
    return [
        Listed.of(
            f"{video}/{frame_name(index)}",
            path,
            constant(truth_of(own, in_shares=True, tracks=ids[index])),
        ).but(image=path.parent / video / f"{frame_name(index)}.png", video=video, rate_hz=rate_hz)
        for index, own in enumerate(objects)
    ]


def _interpolated(track: _Shape, count: int) -> Iterator[tuple[int, Box]]:
    keys = sorted(track.sequence, key=lambda key: key.frame)
    for key, after in pairwise([*keys, keys[-1].model_copy(update={"frame": count + 1})]):
        start, end = np.array(_upright(key, (0, 0))), np.array(_upright(after, (0, 0)))
        for frame in range(key.frame, after.frame if key.enabled else key.frame + 1):
            share = (frame - key.frame) / max(after.frame - key.frame, 1)
            yield frame, box_around(start + share * (end - start))


def _rate_hz(track: _Shape) -> float:
    """The rate at which Label Studio counted the frames; 0 if the export does not tell."""
    rough_hz = track.frames / track.duration if track.duration > 0 else 0
    last = max(track.sequence, key=lambda key: key.frame)
    # A key frame's time gives the exact rate. Label Studio's is that of the frame's end.
    exact = [n / last.time for n in (last.frame, last.frame - 1) if last.time > 0]
    fitting = [hz for hz in exact if not rough_hz or abs(hz - rough_hz) * track.duration <= 1]
    return fitting[0] if fitting else rough_hz
