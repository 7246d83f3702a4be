"""CVAT's own XML, "CVAT for images" and "CVAT for video"."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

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
from bag_tools.datasets.files import files_under, read_xml, start_of
from bag_tools.datasets.names import frame_name, path_of
from ovood_ros.errors import InputError

LAYOUT = "CVAT for images or for video (annotations.xml)"
MAX_FRAMES = 1_000_000


def find(path: Path) -> Dataset | None:
    files = [path] if path.is_file() else files_under(path)
    found = [f for f in files if f.suffix.lower() == ".xml" and b"<annotations>" in start_of(f)]
    if len(found) > 1:
        raise InputError(
            f"{path} holds several CVAT files ({found[0].name}, {found[1].name}); name one"
        )
    if not found:
        return None
    file, unread = found[0], Counter[str]()
    root = read_xml(file)
    try:
        read = _images if root.find("image") is not None else _video
        listed = read(root, file, unread)
    except KeyError as error:
        raise InputError(f"{file} is not CVAT's XML: an element lacks {error}") from None
    except ValueError as error:
        raise InputError(f"{file} is not CVAT's XML: {error}") from None
    return Dataset("CVAT", file, samples_of(listed), left_out(unread))


def _images(root: Element, file: Path, unread: Counter[str]) -> list[Listed]:
    by_split = defaultdict(list)
    for image in root.findall("image"):
        objects = [found for shape in image for found in _objects(shape, shape, unread)]
        size_wh = int(image.get("width", 0)), int(image.get("height", 0))
        name, split = path_of(image.attrib["name"]), image.get("subset", "")
        by_split[split].append(Listed.of(name, file, constant(truth_of(objects, size_wh)), split))
    found = [e for split, own in by_split.items() for e in with_images(own, file, split)]
    video = root.findtext("meta/task/source", "")
    alone = len(by_split) == 1
    return [
        replace(entry, split="").but(subset="", video=video) if alone else entry for entry in found
    ]


def _video(root: Element, file: Path, unread: Counter[str]) -> list[Listed]:
    """Tracks have a shape for every frame, since CVAT interpolates when it exports."""
    tasks = root.findall("meta/task") + root.findall("meta/job") + root.findall(".//tasks/task")
    if len(tasks) != 1:
        raise InputError(
            f"{file} describes {len(tasks)} tasks, so the video of a frame is unclear; "
            "export each task on its own"
        )
    (task,) = tasks
    by_frame: dict[int, list[Object]] = defaultdict(list)
    tracks: dict[int, tuple[int, ...]] = defaultdict(tuple)
    for number, track in enumerate(root.findall("track")):
        for shape in track:
            if shape.get("outside") != "1":
                frame, found = int(shape.attrib["frame"]), _objects(shape, track, unread)
                by_frame[frame] += found
                tracks[frame] += (int(track.get("id", number)),) * len(found)
    step = int(task.findtext("frame_filter", "").partition("step=")[2] or 1)
    start = int(task.findtext("start_frame") or 0)
    stop = int(task.findtext("stop_frame") or start + step * (int(task.findtext("size") or 0) - 1))
    if len(frames := range(start, stop + 1, step)) > MAX_FRAMES:
        raise InputError(f"{file} is over the limit of {MAX_FRAMES:,} frames")
    width, height = (int(root.findtext(f".//original_size/{s}") or 0) for s in ("width", "height"))
    video = task.findtext("source") or root.findtext("meta/source", "")
    listed = [
        Listed.of(frame_name(n), file, constant(truth))
        for n in sorted({*frames, *by_frame})
        for truth in [truth_of(by_frame[n], (width, height), tracks=tracks[n])]
    ]
    return [entry.but(video=video) for entry in with_images(listed, file)]


def _objects(shape: Element, owner: Element, unread: Counter[str]) -> list[Object]:
    if box := _box(shape):
        return [(owner.attrib["label"], box)]
    unread[shape.tag] += 1
    return []


def _box(shape: Element) -> Box | None:
    def numbers(names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names.split()]

    degrees = float(shape.get("rotation", 0))
    if shape.tag == "box":
        return turned(box_around(numbers("xtl ytl xbr ybr")), degrees)
    if shape.tag == "polygon":
        return box_around([point.split(",") for point in shape.attrib["points"].split(";")])
    if shape.tag == "mask":
        x, y, width, height = numbers("left top width height")
        return box_around([x, y, x + width, y + height])
    if shape.tag == "ellipse":
        x, y, a, b = numbers("cx cy rx ry")
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        reach_x, reach_y = math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos)
        return box_around([x - reach_x, y - reach_y, x + reach_x, y + reach_y])
    return None
