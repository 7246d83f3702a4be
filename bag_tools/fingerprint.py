"""Recognises the frames that a learned prompt has seen, whatever their names or file formats."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ovood_ros.detections import Pixels

SIDE = 16
MAX_DIFFERING_BITS = 16


def fingerprint(rgb: Pixels) -> str:
    """256 bits in hex: which of a thumbnail's low frequencies lie above their median."""
    sampled = cv2.resize(rgb, (256, 256), interpolation=cv2.INTER_LINEAR)
    thumbnail = cv2.resize(sampled, (64, 64), interpolation=cv2.INTER_AREA)
    low = cv2.dct(thumbnail.sum(axis=2, dtype=np.float32))[:SIDE, :SIDE]
    return np.packbits(low > np.median(low)).tobytes().hex()


def alike(one: str, other: str) -> bool:
    """They are of the same picture, though it may have been resized or compressed again."""
    return (int(one, 16) ^ int(other, 16)).bit_count() <= MAX_DIFFERING_BITS


class SeenFrames:
    """Fingerprints by what their frames were used for: `fit` or `threshold`."""

    def __init__(self, by_use: Mapping[str, Sequence[str]]) -> None:
        self._known = [(use, mark) for use in sorted(by_use) for mark in by_use[use]]

    def use_of(self, mark: str) -> str:
        """Empty for a frame that was not seen."""
        return next((use for use, own in self._known if mark and alike(own, mark)), "")
