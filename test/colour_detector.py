"""An embedding detector with no model, to which each colour means a word.

`released/make.py` runs it under an earlier release, and the files of that release are tied to its
output. So do not change what it computes.
"""

import hashlib

import cv2
import numpy as np
import torch
from torch.nn.functional import normalize, pad

from ovood_ros.detectors.protocol import Patches, Proposals

PATCH_PX = 32
RED, GREEN, BLUE, GREY = (200, 30, 30), (30, 200, 30), (60, 90, 200), (110, 110, 110)
WORDS = ("dog", "car", "sky", "road")
"""What red, green, blue and grey mean. The hidden state holds a patch's share of each."""


def street(*things, seed=0):
    """Sky above a grey road, at 256 x 128 px. Each thing is a box and its colour."""
    texture = np.frombuffer(hashlib.shake_128(bytes([seed])).digest(16 * 32), np.uint8) // 5
    rgb = np.full((128, 256, 3), GREY, np.uint8)
    rgb[:40] = BLUE
    for (x1, y1, x2, y2), colour in things:
        rgb[y1:y2, x1:x2] = colour
    return rgb + texture.reshape(16, 32, 1).repeat(8, 0).repeat(8, 1)


class ColourDetector:
    max_side_px = 2048

    def __init__(self, width=32, hidden_width=4, revision="colours"):
        self.width, self.hidden_width, self.revision = width, hidden_width, revision

    def set_runtime(self, runtime):
        self.runtime = runtime

    def encode_prompts(self, texts, joint=False):
        digests = [list(hashlib.shake_128(text.encode()).digest(self.width)) for text in texts]
        return normalize(torch.tensor(digests) - 127.5, dim=-1)

    def encode_views(self, views):
        return [self._patches(view) for view in views]

    def detect(self, features, prompts):
        proposals = []
        for own in features:
            logits = (prompts @ own.embeddings.T + own.logit_shift) * own.logit_scale
            proposals.append(Proposals(own.boxes_xyxy[None].numpy(), logits.sigmoid().numpy()))
        return proposals

    def _patches(self, view):
        left, top, right, bottom = view.region_xyxy
        width, height = view.size_wh
        ys = top + np.arange(height) * (bottom - top) // height
        xs = left + np.arange(width) * (right - left) // width
        rgb = view.rgb[ys][:, xs]
        colours = np.where(np.ptp(rgb, axis=2) > 60, rgb.argmax(axis=2), 3)
        _, things, stats, _ = cv2.connectedComponentsWithStats((colours < 2).view(np.uint8))
        boxes, contents, hidden, shifts = [], [], [], []
        for y in range(0, height, PATCH_PX):
            for x in range(0, width, PATCH_PX):
                patch = np.s_[y : y + PATCH_PX, x : x + PATCH_PX]
                box = np.array([x, y, x + PATCH_PX, y + PATCH_PX])
                if thing := things[patch].max():
                    box = np.append(stats[thing, :2], stats[thing, :2] + stats[thing, 2:4])
                contents.append(_shares(colours[box[1] : box[3], box[0] : box[2]]))
                hidden.append(_shares(colours[patch]))
                # No two patches are quite alike, so that no ranking hangs on a rounding error.
                boxes.append((box + len(boxes) % 3) / (width, height, width, height))
                shifts.append(-0.9 - 0.002 * len(boxes) - rgb[patch].mean() / 5000)
        boxes, contents, hidden, shifts = (
            torch.tensor(np.array(own), dtype=torch.float32)
            for own in (boxes, contents, hidden, shifts)
        )
        return Patches(
            grid_hw=(height // PATCH_PX, width // PATCH_PX),
            boxes_xyxy=boxes,
            embeddings=normalize(contents @ self.encode_prompts(WORDS), dim=-1),
            logit_shift=shifts,
            logit_scale=torch.full_like(shifts, 8),
            hidden=pad(hidden, (0, self.hidden_width - len(WORDS))),
        )


def _shares(colours):
    return np.bincount(colours.ravel(), minlength=len(WORDS)) / colours.size
