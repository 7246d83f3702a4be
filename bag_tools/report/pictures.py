"""Reads the frames of the cards again, and gives each card its views."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from bag_tools.datasets import Dataset
from bag_tools.report.cards import Card
from bag_tools.report.scenes import Picture, Rectangle, Scene, View
from bag_tools.runs.folder import Run
from bag_tools.sources.samples import pictures_of
from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError, InputError
from ovood_ros.wire.images import encode_jpeg

CLOSE_UP_PX, NEIGHBOUR_PX = 560, 280
WHOLE_PX = (640, 1280)
ALL_WHOLE_PIXELS = 60e6
"""The more whole frames a page holds, the smaller they are."""
QUALITY = 78


def illustrate(cards: Sequence[Card], run: Run | None, dataset: Dataset | None) -> list[Picture]:
    """Reads the run's sources, or else the ground truth's. Returns the whole frames."""
    frames = {c.scene.caption if c.sample else c.key for c in cards if c.scene}
    width_px = int(np.clip(np.sqrt(ALL_WHOLE_PIXELS * 16 / 9 / (len(frames) or 1)), *WHOLE_PX))
    wholes: list[Picture] = []

    def show(rgb: Pixels, scenes: list[tuple[Card, Scene]]) -> None:
        frame, whole = Rectangle(0, 0, *rgb.shape[1::-1]), None
        for card, scene in scenes:
            region = scene.close_up(frame[2:])
            if scene is not card.scene:
                card.strip.append(View(scene, region, _picture(rgb, region, NEIGHBOUR_PX)))
                continue
            if whole is None:
                whole = _picture(rgb, frame, width_px)._replace(shared_as=f"frame-{len(wholes)}")
                wholes.append(whole)
            card.close_up = View(scene, region, _picture(rgb, region, CLOSE_UP_PX))
            card.whole = View(scene, frame, whole)

    by_frame, by_id, records = defaultdict(list), defaultdict(list), []
    for card in cards:
        for scene in (card.scene, *card.neighbours):
            if scene and scene.record:
                by_frame[scene.record.source, scene.record.index].append((card, scene))
                records.append(scene.record)
    for record, rgb in run.pictures(records) if run else ():
        show(rgb, by_frame[record.source, record.index])
    for card in cards:
        if card.sample and card.scene and not card.close_up:
            by_id[card.sample.id].append((card, card.scene))
    with suppress(InputError):  # A bag may hold the truth and no images.
        for sample, pixels in pictures_of(dataset, set(by_id)) if dataset and by_id else ():
            if not isinstance(pixels, FrameError):
                show(pixels, by_id[sample.id])
    return wholes


def _picture(rgb: Pixels, region: Rectangle, max_width_px: int) -> Picture:
    x, y, width, height = map(int, region)
    scale = min(1, max_width_px / max(width, height))
    size_wh = max(1, round(width * scale)), max(1, round(height * scale))
    small = cv2.resize(rgb[y : y + height, x : x + width], size_wh, interpolation=cv2.INTER_AREA)
    jpeg = encode_jpeg(np.asarray(small, np.uint8), QUALITY)
    return Picture(f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}", region)
