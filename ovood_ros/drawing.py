"""Annotated frames, for the debug image, videos and reports."""

import unicodedata
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ovood_ros.detections import NO_TRACK, Detections, Fate, Pixels, shown_name
from ovood_ros.frames import Result
from ovood_ros.geometry.box_masks import place_mask
from ovood_ros.objects import VehicleObject

Box = tuple[int, int, int, int]
Colour = tuple[int, int, int]
HAZARD: Colour = (235, 40, 40)
ROAD_USER: Colour = (40, 120, 235)
TRUTH: Colour = (30, 190, 80)
ROAD_TINT: Colour = (0, 22, 30)
FAULT: Colour = (200, 110, 0)
MASK_OPACITY = 0.45
MAX_CAPTION = 48
MAX_SHOWN_TIME_S = 10
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotate_result(
    rgb: Pixels,
    result: Result,
    truth_xyxy: ArrayLike | None = None,
    max_width_px: int | None = None,
) -> Pixels:
    """Returns an annotated copy. It is shrunk before drawing, so that captions stay legible."""
    scale = min(1.0, (max_width_px or rgb.shape[1]) / rgb.shape[1])
    size_wh = round(rgb.shape[1] * scale), max(1, round(rgb.shape[0] * scale))
    canvas = np.asarray(cv2.resize(rgb, size_wh, interpolation=cv2.INTER_AREA), np.uint8)
    if result.road is not None:
        on_road = cv2.resize((result.road.probability * 255).astype(np.uint8), size_wh) > 127
        cv2.add(canvas, np.array([*ROAD_TINT, 0.0]), canvas, on_road.view(np.uint8))
    hazards = result.hazards
    for mask, box in zip(hazards.masks, hazards.boxes_xyxy, strict=True):
        if mask is not None:
            _draw_mask(canvas, mask, box * scale)
    for box in np.reshape(() if truth_xyxy is None else truth_xyxy, (-1, 4)):
        draw_box(canvas, box * scale, TRUTH)
    captions: list[Box] = []
    for found, colour in ((result.road_users, ROAD_USER), (result.candidates, HAZARD)):
        objects = {own.row: own for own in result.objects if own.road_user == (colour == ROAD_USER)}
        for row in np.argsort(found.scores).tolist():
            if found.fates[row] == Fate.PUBLISHED:
                text = _caption(found, row, objects.get(row))
                draw_box(canvas, found.boxes_xyxy[row] * scale, colour, text, captions)
    if names := [fault.value.replace("_", " ") for fault in result.faults]:
        _draw_text(canvas, f"NOT TRUSTED: {', '.join(names)}", (0, 0), FAULT, size=1.6)
    return canvas


def draw_box(
    canvas: Pixels,
    box_xyxy: ArrayLike,
    colour: Colour,
    text: str = "",
    captions: list[Box] | None = None,
) -> None:
    """The outline lies outside the box, so that it does not hide a small object."""
    line = max(1, round(canvas.shape[1] / 800))
    inside = np.clip(np.asarray(box_xyxy), 0, canvas.shape[1::-1] * 2).round().astype(int)
    x1, y1, x2, y2 = (inside + np.array([-line, -line, line, line])).tolist()
    cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, line)
    if text:
        _draw_text(canvas, text, (x1, y1), colour, captions=captions)


def _draw_mask(canvas: Pixels, mask: NDArray[np.bool_], box_xyxy: ArrayLike) -> None:
    where, inside = place_mask(mask, box_xyxy, (canvas.shape[1], canvas.shape[0]))
    pixels = canvas[where]
    pixels[inside] = (1 - MASK_OPACITY) * pixels[inside] + MASK_OPACITY * np.array(HAZARD)


def _caption(found: Detections, row: int, own: VehicleObject | None) -> str:
    words = [
        f"#{found.track_ids[row]}" if found.track_ids[row] != NO_TRACK else "",
        shown_name(found.labels[row], found.names[row])[:MAX_CAPTION],
        f"{found.scores[row]:.2f}",
        f"{own.range_m:.0f} m" if own and own.located else "",
        f"in {own.time_to_contact_s:.1f} s" if own and _is_coming(own) else "",
    ]
    return " ".join(word for word in words if word)


def _is_coming(own: VehicleObject) -> bool:
    return bool(own.in_path) and own.time_to_contact_s < MAX_SHOWN_TIME_S


def _draw_text(
    canvas: Pixels,
    text: str,
    corner_xy: Sequence[int],
    colour: Colour,
    size: float = 1.0,
    captions: list[Box] | None = None,
) -> None:
    """Draws white text on a coloured background above the corner, moved to stay in the picture.

    It moves up past the `captions` so far, where there is room, and is added to them.
    """
    # The font has only ASCII characters.
    text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    scale = size * max(0.4, canvas.shape[1] / 2600)
    weight = max(1, round(1.5 * scale))
    (width, height), descent = cv2.getTextSize(text, _FONT, scale, weight)
    width, height = width + 4, height + descent + 2
    left = max(0, min(corner_xy[0], canvas.shape[1] - width))
    bottom = max(corner_xy[1], height)
    if captions is not None:
        for x1, y1, x2, y2 in sorted(captions, key=lambda box: -box[3]):
            if left < x2 and x1 < left + width and bottom - height < y2 and height <= y1 < bottom:
                bottom = y1
        captions.append((left, bottom - height, left + width, bottom))
    cv2.rectangle(canvas, (left, bottom - height), (left + width, bottom), colour, cv2.FILLED)
    origin = (left + 2, bottom - descent)
    cv2.putText(canvas, text, origin, _FONT, scale, (255, 255, 255), weight, cv2.LINE_AA)
