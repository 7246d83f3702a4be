"""Fills Foxglove's protobuf messages from one frame of a run."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from foxglove_schemas_protobuf.CameraCalibration_pb2 import CameraCalibration
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.FrameTransform_pb2 import FrameTransform
from foxglove_schemas_protobuf.ImageAnnotations_pb2 import ImageAnnotations
from foxglove_schemas_protobuf.Log_pb2 import Log
from foxglove_schemas_protobuf.SceneUpdate_pb2 import SceneUpdate
from scipy.spatial.transform import Rotation

from bag_tools.exporting.marks import Mark
from bag_tools.runs.record import FrameRecord
from ovood_ros.detections import NO_TRACK, Pixels, shown_name
from ovood_ros.drawing import FAULT, HAZARD, ROAD_USER, TRUTH, Colour
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount
from ovood_ros.objects import VehicleObject
from ovood_ros.wire.images import encode_jpeg

Fields = dict[str, Any]

JPEG_QUALITY = 85
WHITE: Colour = (255, 255, 255)
COLOURS: dict[bool | None, Colour] = {None: HAZARD, True: TRUTH, False: (130, 130, 130)}
WORDS: dict[bool | None, str] = {None: "", True: "(real)", False: "(false alarm)"}
"""Both by verdict."""
UNKNOWN_SIZE_M = 0.3


class Header(NamedTuple):
    time_ns: int
    """The record time. A camera's own stamps may be missing, or be of another clock."""
    camera_frame: str

    @property
    def stamp(self) -> Any:
        return dict(zip(("seconds", "nanos"), divmod(self.time_ns, 10**9), strict=True))


def image(header: Header, rgb: Pixels) -> CompressedImage:
    jpeg = encode_jpeg(rgb, JPEG_QUALITY)
    return CompressedImage(
        timestamp=header.stamp, frame_id=header.camera_frame, data=jpeg, format="jpeg"
    )


def calibration(
    header: Header, lens: Calibration, size_wh: tuple[int, int]
) -> CameraCalibration | None:
    """For the frame's own size; None if the frame is no scaled copy of the calibrated one."""
    if np.isnan(lens.rays(np.divide([size_wh], 2), size_wh)).any():
        return None
    scale = np.divide(size_wh, lens.size_wh)
    (fx, fy), (cx, cy) = scale * lens.focal_xy, scale * np.add(lens.centre_xy, 0.5) - 0.5
    model, count = ("rational_polynomial", 8) if len(lens.distortion) > 5 else ("plumb_bob", 5)
    model, count = ("kannala_brandt", 4) if lens.fisheye else (model, count)
    return CameraCalibration(
        timestamp=header.stamp,
        frame_id=header.camera_frame,
        width=size_wh[0],
        height=size_wh[1],
        distortion_model=model,
        D=[*lens.distortion, *[0] * count][:count],
        K=[fx, 0, cx, 0, fy, cy, 0, 0, 1],
        R=np.eye(3).flat,
        P=[fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0],
    )


def transform(header: Header, mount: Mount) -> FrameTransform:
    return FrameTransform(
        timestamp=header.stamp,
        parent_frame_id=mount.frame_id,
        child_frame_id=header.camera_frame,
        translation=_named("xyz", mount.position_m),
        rotation=_named("xyzw", Rotation.from_matrix(mount.rotation).as_quat()),
    )


def annotations(header: Header, record: FrameRecord, marks: Sequence[Mark]) -> ImageAnnotations:
    users, line_px = record.result.road_users, max(2, record.size_wh[0] / 600)
    boxes = [(mark.box_xyxy, COLOURS[mark.real], _caption(mark)) for mark in marks]
    boxes += [
        (box, ROAD_USER, shown_name(label, name))
        for box, label, name in zip(
            users.boxes_xyxy.tolist(), users.labels, users.names, strict=True
        )
    ]
    font_px = 7 * line_px

    def text(words: str, x: float, y: float, colour: Colour) -> Fields:
        return {
            "timestamp": header.stamp,
            "position": _named("xy", (x, max(y, font_px))),
            "text": words,
            "font_size": font_px,
            "text_color": _colour(WHITE),
            "background_color": _colour(colour),
        }

    outlines: list[Any] = [
        {
            "timestamp": header.stamp,
            "type": "LINE_LOOP",
            "points": [_named("xy", xy) for xy in ((x1, y1), (x2, y1), (x2, y2), (x1, y2))],
            "outline_color": _colour(colour),
            "thickness": line_px,
        }
        for (x1, y1, x2, y2), colour, _ in boxes
    ]
    texts: list[Any] = [text(words, x, y - line_px, colour) for (x, y, *_), colour, words in boxes]
    if not record.result.trusted:
        texts.append(text(status_of(record), 0, 0, FAULT))
    return ImageAnnotations(timestamp=header.stamp, points=outlines, texts=texts)


def _caption(mark: Mark) -> str:
    track = "" if mark.track_id == NO_TRACK else f"#{mark.track_id}"
    score = "" if mark.score is None else f"{mark.score:.2f}"
    return " ".join(filter(None, [track, mark.name, score, WORDS[mark.real]]))


def scene(header: Header, record: FrameRecord, verdicts: Sequence[bool | None]) -> SceneUpdate:
    """It replaces all objects of the frame before."""
    entities: list[Any] = [
        {
            "timestamp": header.stamp,
            "frame_id": record.result.vehicle_frame,
            "id": f"{kind} {found.row if found.track_id == NO_TRACK else found.track_id}",
            **_shapes(found, ROAD_USER if found.road_user else COLOURS[real]),
        }
        for found, real in zip(record.result.objects, verdicts, strict=True)
        for kind in ["road user" if found.road_user else "hazard"]
        if found.located
    ]
    everything: Any = {"timestamp": header.stamp, "type": "ALL"}
    return SceneUpdate(deletions=[everything], entities=entities)


def _shapes(found: VehicleObject, colour: Colour) -> Fields:
    """A camera does not see an object's depth, so the box is as deep as it is wide."""
    width, height = np.nan_to_num([found.width_m, found.height_m], nan=UNKNOWN_SIZE_M)
    x, y, z = found.position_m
    bearing = math.atan2(y, x)
    x, y = x + width / 2 * math.cos(bearing), y + width / 2 * math.sin(bearing)
    turn = _named("xyzw", Rotation.from_euler("z", bearing).as_quat())
    cube = {
        "pose": {"position": _named("xyz", (x, y, z + height / 2)), "orientation": turn},
        "size": _named("xyz", (width, width, height)),
        "color": _colour(colour, 0.25 if found.unseen_s else 0.6),
    }
    caption = {
        "pose": {"position": _named("xyz", (x, y, z + height + 0.4)), "orientation": turn},
        "billboard": True,
        "font_size": 12,
        "scale_invariant": True,
        "color": _colour(WHITE),
        "text": f"{shown_name(found.label, found.name)} {found.range_m:.0f} m",
    }
    facts = ("confidence", "range_m", "closing_speed_mps", "time_to_contact_s", "in_path")
    metadata = [
        {"key": key, "value": str(value) if isinstance(value, bool) else f"{value:.2f}"}
        for key in facts
        if (value := getattr(found, key)) is not None and not math.isnan(value)
    ]
    return {"cubes": [cube], "texts": [caption], "metadata": metadata}


def status_of(record: FrameRecord) -> str:
    faults = ", ".join(fault.value.replace("_", " ") for fault in record.result.faults)
    return f"NOT TRUSTED: {faults}" if faults else "trusted"


def log(header: Header, record: FrameRecord) -> Log:
    level = Log.INFO if record.result.trusted else Log.WARNING
    return Log(timestamp=header.stamp, level=level, message=status_of(record), name=record.source)


def _named(names: str, values: Any) -> Any:
    return dict(zip(names, map(float, values), strict=True))


def _colour(rgb: Colour, opacity: float = 1.0) -> Any:
    return _named("rgba", (*np.divide(rgb, 255), opacity))
