"""The DETR family's input (short side 800, ImageNet's colours) and its boxes."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers.image_transforms import get_size_with_aspect_ratio

from ovood_ros.frames import View
from ovood_ros.runtime.pixels import cut_views, resize

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class ShortSide:
    """Resizes and normalises in separate steps, so that the second can be part of a CUDA graph."""

    def __init__(self, device: torch.device, short_px: int = 800, long_px: int = 1333) -> None:
        self._device = device
        self._limits_px = (short_px, long_px)
        self._mean = 255 * torch.tensor(IMAGENET_MEAN, device=device)[:, None, None]
        self._std = 255 * torch.tensor(IMAGENET_STD, device=device)[:, None, None]

    def size_wh(self, view: View) -> tuple[int, int]:
        if view.size_wh:
            return view.size_wh
        left, top, right, bottom = view.region_xyxy
        height, width = get_size_with_aspect_ratio((bottom - top, right - left), *self._limits_px)
        return max(width, 1), max(height, 1)

    def resized(self, views: Sequence[View]) -> list[Tensor]:
        """For each view (1, 3, height, width) in 0..255, on the device."""
        return [
            resize(crop, self.size_wh(view), "bilinear")[None]
            for view, crop in zip(views, cut_views(views, self._device), strict=True)
        ]

    def normalised(self, pixels: Tensor) -> Tensor:
        return (pixels - self._mean) / self._std


def corners(boxes_cxcywh: Tensor) -> Tensor:
    centres, sizes = boxes_cxcywh.chunk(2, dim=-1)
    return torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1)
