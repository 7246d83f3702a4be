"""Made-up anomaly maps with their labels, and a segmenter with no model for the blob detector."""

from dataclasses import replace

import cv2
import numpy as np

from bag_tools.datasets.truth import Truth, components
from ovood_ros.frames import Fault
from ovood_ros.pipeline import Pipeline

CORNER = np.tri(8, dtype=bool)
"""The mask of every box: the half below its diagonal."""
_PROCESS = Pipeline.process


def made_frames(count=8):
    """Pairs of a map and SegmentMeIfYouCan's labels: 0 normal, 1 anomalous, 255 void.

    The objects range from a few pixels to thousands, and the map misses, splits and joins them.
    """
    random = np.random.RandomState(3)  # Its numbers are the same in every release of NumPy.
    y, x = np.mgrid[:180, :320]
    for _ in range(count):
        labels, logits = np.zeros((180, 320), np.uint8), random.normal(-4, 0.3, (180, 320))
        for number in range(14):
            centre_x, centre_y = random.uniform((0, 0), (320, 180))
            radius = np.exp(random.uniform(0.3, 3.4))
            if number < 10:
                labels[np.hypot(x - centre_x, y - centre_y) < radius] = 1
            shift_x, shift_y = random.normal(0, 0.2 * radius, 2)
            distance = np.hypot(x - centre_x - shift_x, y - centre_y - shift_y) / radius
            logits += random.uniform(2, 9) / (1 + distance**4)
        labels[:25] = 255
        yield 1 / (1 + np.exp(-logits)), labels


def truth_of(labels):
    return Truth.of_masks(components(labels == 1), void=labels == 255)


def segmented(pipeline, pairs, features=None):
    """Takes the place of `Pipeline.process`. Red is anomalous, and blue hides the road."""
    results = []
    for (_, frame), result in zip(pairs, _PROCESS(pipeline, pairs, features), strict=True):
        red, green, blue = cv2.split(np.ascontiguousarray(frame.rgb[::2, ::2]))
        masks = np.fromiter([CORNER] * len(result.candidates), object)
        result = replace(
            result,
            candidates=replace(result.candidates, masks=masks),
            anomaly_map=cv2.subtract(red, green) / np.float32(255),
        )
        if (cv2.subtract(blue, green) > 200).any():
            result = replace(result, faults=(Fault.OBSCURED,), hidden_part="far left")
        results.append(result)
    return results
