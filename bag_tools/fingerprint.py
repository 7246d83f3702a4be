"""Recognises a frame by what it shows, whatever its file's name, format or resolution."""

from collections.abc import Iterable

import cv2
import numpy as np

from ovood_ros.detections import Pixels

MAX_DIFFERING_BITS = 20


def fingerprint(rgb: Pixels) -> str:
    """The signs of the picture's 16 x 16 lowest frequencies, in hex. Stored files hold these."""
    sampled = cv2.cvtColor(cv2.resize(rgb, (384, 384)), cv2.COLOR_RGB2GRAY)
    small = cv2.resize(sampled.astype(np.float32), (64, 64), interpolation=cv2.INTER_AREA)
    return np.packbits(cv2.dct(small)[:16, :16] > 0).tobytes().hex()


class KnownFrames:
    """`fingerprint in KnownFrames(...)` also holds for a compressed or resized copy."""

    def __init__(self, fingerprints: Iterable[str]) -> None:
        self._known = {int(text, 16) for text in fingerprints if text}

    def __contains__(self, text: str) -> bool:
        if not text:
            return False
        bits = int(text, 16)
        return any((bits ^ known).bit_count() <= MAX_DIFFERING_BITS for known in self._known)
