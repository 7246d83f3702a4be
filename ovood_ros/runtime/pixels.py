"""Takes frames to the device, and cuts and resizes views there."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from ovood_ros.detections import Pixels
from ovood_ros.detectors.protocol import View


def upload(rgb: Pixels, device: torch.device) -> Tensor:
    """(height, width, 3) uint8 on the device."""
    if device.type != "cuda":
        return torch.from_numpy(np.require(rgb, requirements=["C", "W"]))
    # torch keeps pinned blocks for reuse, and holds this one back until the copy has run.
    pinned = torch.empty(rgb.shape, dtype=torch.uint8, pin_memory=True)
    np.copyto(pinned.numpy(), rgb)
    return pinned.to(device, non_blocking=True)


def resize(image: Tensor, size_wh: tuple[int, int], mode: str) -> Tensor:
    """(height, width, 3) uint8 to (3, height, width) in 0..255, antialiased as by Pillow."""
    batch = image.permute(2, 0, 1)[None]
    if image.is_cuda:
        return interpolate(batch.float(), size_wh[::-1], mode=mode, antialias=True)[0].clamp(0, 255)
    batch = batch.contiguous(memory_format=torch.channels_last)
    return interpolate(batch, size_wh[::-1], mode=mode, antialias=True)[0].float()


def cut_views(views: Sequence[View], device: torch.device) -> list[Tensor]:
    """Each view's region, (height, width, 3) uint8 on the device; a frame is uploaded once."""
    frames = {id(view.rgb): view.rgb for view in views}
    uploaded = {key: upload(rgb, device) for key, rgb in frames.items()}
    return [
        uploaded[id(view.rgb)][top:bottom, left:right]
        for view in views
        for left, top, right, bottom in [view.region_xyxy]
    ]
