"""A detector with no model: a prompt that names a colour finds the blobs of that colour."""

import cv2
import numpy as np

from ovood_ros.config import load_config
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.errors import ConfigError

CHANNELS = {"red": 0, "green": 1, "blue": 2}
SLOTS = 16
SETTINGS = {"device": "cpu", "prompts": ["red"], "combine": "max", "threshold": 0.3}


class BlobDetector:
    """A blob's score is by how much its channel exceeds the other two, over 255."""

    revision = "blobs"

    def __init__(self):
        self.encoded_views = 0
        self.encoded_prompts = 0

    def set_runtime(self, runtime):
        self.runtime = runtime

    def encode_prompts(self, texts, joint=False):
        if any(len(text.split()) > 14 for text in texts):
            raise ConfigError("a prompt is over the limit of 14 tokens")
        self.encoded_prompts += 1
        return [next((c for word, c in CHANNELS.items() if word in t), None) for t in texts]

    def encode_views(self, views):
        self.encoded_views += len(views)
        return [v.rgb[t:b, x:r].copy() for v in views for x, t, r, b in [v.region_xyxy]]

    def detect(self, features, prompts):
        return [_blobs(rgb, prompts) for rgb in features]


def _blobs(rgb, channels):
    boxes = np.zeros((len(channels), SLOTS, 4), np.float32)
    scores = np.zeros((len(channels), SLOTS), np.float32)
    planes = cv2.split(rgb)
    for row, channel in enumerate(channels):
        if channel is None:
            continue
        excess = cv2.subtract(planes[channel], cv2.max(planes[channel - 1], planes[channel - 2]))
        outlines, _ = cv2.findContours((excess > 20).view(np.uint8), cv2.RETR_EXTERNAL, 2)
        found = sorted(map(cv2.boundingRect, outlines), key=lambda box: -box[2] * box[3])
        for slot, (x, y, width, height) in enumerate(found[:SLOTS]):
            boxes[row, slot] = np.divide((x, y, x + width, y + height), rgb.shape[1::-1] * 2)
            scores[row, slot] = excess[y + height // 2, x + width // 2] / 255
    return Proposals(boxes, scores)


def blob_config(settings=()):
    """One view, raw scores, no road filter, no tracking; `settings` maps dotted keys to values."""
    return load_config("stock", settings={**SETTINGS, **dict(settings)})


def blob_pipeline(settings=()):
    from ovood_ros import Pipeline

    return Pipeline(blob_config(settings), BlobDetector())


def scene(*blobs, size_wh=(320, 180), seed=0):
    """Grey texture with blobs given as (xyxy, score) for red, or (xyxy, score, colour)."""
    random = np.random.default_rng(seed)
    coarse = random.integers(60, 180, (size_wh[1] // 8 + 1, size_wh[0] // 8 + 1), np.uint8)
    grey = cv2.resize(coarse, size_wh, interpolation=cv2.INTER_NEAREST)
    rgb = np.dstack([grey + random.integers(0, 10, grey.shape, np.uint8)] * 3)
    for (x1, y1, x2, y2), score, *colour in blobs:
        rgb[y1:y2, x1:x2] = 0
        rgb[y1:y2, x1:x2, CHANNELS[colour[0] if colour else "red"]] = round(255 * score)
    return rgb
