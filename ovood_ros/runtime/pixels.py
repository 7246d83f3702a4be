"""Takes frames to the device, and cuts and resizes views there."""

import functools
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from ovood_ros.detections import Pixels
from ovood_ros.detectors.protocol import View

MAX_MATRIX_SIDE_PX = 4096
"""Up to here a GPU resizes by two matrix products, several times faster than by torch's kernel."""

# A frame may be a read-only view of its message; nothing here writes to it.
warnings.filterwarnings("ignore", "The given NumPy array is not writable", module=__name__)


def upload(rgb: Pixels, device: torch.device) -> Tensor:
    """(height, width, 3) uint8 on the device."""
    image = torch.from_numpy(rgb if min(rgb.strides) > 0 else rgb.copy())
    if device.type != "cuda":
        return image
    # torch keeps pinned blocks for reuse, and holds this one back until the copy has run.
    pinned = torch.empty(rgb.shape, dtype=torch.uint8, pin_memory=True)
    return pinned.copy_(image).to(device, non_blocking=True)


@functools.lru_cache(maxsize=32)
def _resampling(source_px: int, target_px: int, mode: str, device: torch.device) -> Tensor:
    """(source, target): resizing is linear, so its matrix is what it makes of the identity."""
    identity = torch.eye(source_px, device=device)[None, None]
    return interpolate(identity, (source_px, target_px), mode=mode, antialias=True)[0, 0].half()


def resize(image: Tensor, size_wh: tuple[int, int], mode: str) -> Tensor:
    """(height, width, 3) uint8 to (3, height, width) in 0..255, antialiased as by Pillow."""
    planes = image.permute(2, 0, 1)
    if planes.shape[1:] == size_wh[::-1]:
        return planes.float()
    if image.is_cuda and max(image.shape) <= MAX_MATRIX_SIDE_PX:
        # Half precision errs by less than the libraries' rounding to whole grey levels.
        across = _resampling(image.shape[1], size_wh[0], mode, image.device)
        down = _resampling(image.shape[0], size_wh[1], mode, image.device)
        planes = planes.to(torch.float16, memory_format=torch.contiguous_format)
        return torch.bmm(down.T.expand(3, -1, -1), planes @ across).float().clamp_(0, 255)
    batch = planes[None].contiguous(memory_format=torch.channels_last)
    batch = batch.float() if image.is_cuda else batch
    return interpolate(batch, size_wh[::-1], mode=mode, antialias=True)[0].float().clamp_(0, 255)


def cut_views(views: Sequence[View], device: torch.device) -> list[Tensor]:
    """Each view's region, (height, width, 3) uint8 on the device.

    Of each frame, the rows that its views span are uploaded, once.
    """
    crops = {}
    for key, rgb in {id(view.rgb): view.rgb for view in views}.items():
        regions = {i: view.region_xyxy for i, view in enumerate(views) if id(view.rgb) == key}
        first = min(region[1] for region in regions.values())
        rows = upload(rgb[first : max(region[3] for region in regions.values())], device)
        for i, (left, top, right, bottom) in regions.items():
            crops[i] = rows[top - first : bottom - first, left:right]
    return [crops[i] for i in range(len(views))]
