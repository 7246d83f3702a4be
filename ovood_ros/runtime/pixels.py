"""Takes frames to the device, and cuts and resizes views there."""

import functools
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import interpolate
from torchvision.transforms.v2.functional import InterpolationMode, resize_image

from ovood_ros.detections import Pixels
from ovood_ros.frames import View
from ovood_ros.runtime.arrays import alike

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
    """Returns the (source, target) matrix of a resize, which is found by resizing the identity."""
    identity = torch.eye(source_px, device=device)[None, None]
    return interpolate(identity, (source_px, target_px), mode=mode, antialias=True)[0, 0].half()


def resize(image: Tensor, size_wh: tuple[int, int], mode: str) -> Tensor:
    """(..., height, width, 3) uint8 to (..., 3, height, width) in 0..255, as Pillow does it."""
    planes = image.movedim(-1, -3)
    height, width = planes.shape[-2:]
    if (width, height) == size_wh:
        return planes.float()
    if image.is_cuda and max(width, height) <= MAX_MATRIX_SIDE_PX:
        # Half precision errs by less than the libraries' rounding to whole grey levels.
        across = _resampling(width, size_wh[0], mode, image.device)
        down = _resampling(height, size_wh[1], mode, image.device).T
        narrow = planes.to(torch.float16, memory_format=torch.contiguous_format) @ across
        resized = down.expand(*narrow.shape[:-2], -1, -1) @ narrow
    else:
        batch = planes.reshape(-1, 3, height, width).contiguous(memory_format=torch.channels_last)
        batch = batch.float() if image.is_cuda else batch
        # transformers calls the same, which rounds in another way on a processor without AVX2.
        resized = resize_image(batch, list(size_wh[::-1]), InterpolationMode(mode), antialias=True)
    return resized.view(*planes.shape[:-2], *size_wh[::-1]).float().clamp_(0, 255)


def resize_all(
    images: Sequence[Tensor], sizes_wh: Sequence[tuple[int, int]], mode: str
) -> list[Tensor]:
    """Resizes each image. Equal sizes run as a batch, since each call on a GPU is costly."""
    resized: dict[int, Tensor] = {}
    for group in alike(zip((image.shape for image in images), sizes_wh, strict=True)):
        batch = torch.stack([images[i] for i in group]) if group[1:] else images[group[0]][None]
        resized.update(zip(group, resize(batch, sizes_wh[group[0]], mode).unbind(), strict=True))
    return [resized[i] for i in range(len(images))]


def cut_views(views: Sequence[View], device: torch.device) -> list[Tensor]:
    """Each view's region, (height, width, 3) uint8 on the device.

    Of each frame, the rows that its views span are uploaded, once.
    """
    crops = {}
    for group in alike(id(view.rgb) for view in views):
        rgb, regions = views[group[0]].rgb, {i: views[i].region_xyxy for i in group}
        first = min(region[1] for region in regions.values())
        rows = upload(rgb[first : max(region[3] for region in regions.values())], device)
        for i, (left, top, right, bottom) in regions.items():
            crops[i] = rows[top - first : bottom - first, left:right]
    return [crops[i] for i in range(len(views))]
