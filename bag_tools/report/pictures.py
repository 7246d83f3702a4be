"""Reads the frames of the cards again, and gives each card its close-up."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from bag_tools.datasets import Dataset
from bag_tools.report.cards import Card
from bag_tools.runs.folder import Run
from bag_tools.sources.samples import pictures_of
from ovood_ros.detections import Pixels
from ovood_ros.drawing import draw_box
from ovood_ros.errors import FrameError, InputError
from ovood_ros.wire.images import encode_jpeg

SIZE_WH = np.array([400, 240])
CONTEXT = 2.5
LINE_PX = 3
INSET_WH = np.array([112, 80])


def illustrate(cards: Sequence[Card], run: Run | None, dataset: Dataset | None) -> None:
    """Gives each card its picture, from the run's sources or else from the ground truth's."""
    by_frame, by_id = defaultdict(list), defaultdict(list)
    for card in cards:
        if card.record:
            by_frame[card.record.source, card.record.index].append(card)
    for record, rgb in run.pictures(c.record for c in cards if c.record) if run else ():
        for card in by_frame[record.source, record.index]:
            card.picture = _close_up(card, rgb)
    for card in cards:
        if card.sample and not card.picture:
            by_id[card.sample.id].append(card)
    with suppress(InputError):  # A bag may hold the truth and no images.
        for sample, pixels in pictures_of(dataset, set(by_id)) if dataset and by_id else ():
            for card in by_id[sample.id]:
                card.picture = "" if isinstance(pixels, FrameError) else _close_up(card, pixels)


def _close_up(card: Card, rgb: Pixels) -> str:
    """The box with its surroundings. A small picture of the whole frame shows where that is."""
    frame_wh = np.array(rgb.shape[1::-1])
    corners = np.clip(np.reshape(card.boxes[-1][0], (2, 2)), 0, frame_wh)
    wanted = max(0.6, (CONTEXT * (corners[1] - corners[0]) / SIZE_WH).max())
    shrink = min(wanted, (frame_wh / SIZE_WH).max())
    crop_wh = np.minimum((SIZE_WH * shrink).round(), frame_wh).astype(int)
    left_top = np.clip(corners.mean(axis=0) - crop_wh / 2, 0, frame_wh - crop_wh).astype(int)
    (left, top), (right, bottom) = left_top, left_top + crop_wh
    canvas = _resized(rgb[top:bottom, left:right], 1 / shrink)
    for box, colour in card.boxes:
        if box[0] < right and box[2] > left and box[1] < bottom and box[3] > top:
            for grown in range(LINE_PX):
                margin = np.array([-grown, -grown, grown, grown])
                draw_box(canvas, (np.array(box) - [left, top] * 2) / shrink + margin, colour)
    scale = (INSET_WH / frame_wh).min()
    inset = _resized(rgb, scale)
    if (crop_wh < frame_wh / 2).all() and np.less(inset.shape[:2], canvas.shape[:2]).all():
        draw_box(inset, np.array([left, top, right, bottom]) * scale, (255, 255, 255))
        on_left = corners.mean(axis=0)[0] > (left + right) / 2 - 1
        height, width = inset.shape[:2]
        inset[-1] = inset[:, -1 if on_left else 0] = 255
        canvas[:height, slice(width) if on_left else slice(-width, None)] = inset
    return "data:image/jpeg;base64," + base64.b64encode(encode_jpeg(canvas, 85)).decode()


def _resized(rgb: Pixels, scale: float) -> Pixels:
    size_wh = [max(1, round(side * scale)) for side in rgb.shape[1::-1]]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(rgb, size_wh, interpolation=method), np.uint8)
