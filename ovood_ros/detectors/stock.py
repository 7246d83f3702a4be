"""The baseline of a detector: its library, called as that library's own documentation does."""

from collections.abc import Callable, Sequence

import torch

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors import module_of

Stock = Callable[[Pixels, float], Sequence[tuple[Floats, Floats]]]
"""A frame and a threshold to (boxes_xyxy in source pixels, scores) on the host, one pair for each
pass: preprocessing, text encoder, forward and post-processing, on every call."""


def load_stock(config: DetectorConfig, texts: Sequence[str], device: torch.device) -> Stock:
    """In float32, with the detector's weights and the fewest passes that keep `texts` apart."""
    stock: Stock = module_of(config.name).stock(config, texts, device)
    return stock
