"""The baseline of a detector: its library, called as that library's own documentation does."""

from collections.abc import Callable, Sequence

import torch

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors import module_of

Stock = Callable[[Pixels, float], Sequence[tuple[Floats, Floats]]]
"""Takes a frame and a threshold, and returns (boxes_xyxy in source pixels, scores) for each pass.
Every call runs the preprocessing, text encoder, forward and post-processing."""


def load_stock(config: DetectorConfig, texts: Sequence[str], device: torch.device) -> Stock:
    """Loads the baseline in float32. It runs the fewest passes in which `texts` are independent."""
    stock: Stock = module_of(config.name).stock(config, texts, device)
    return stock
