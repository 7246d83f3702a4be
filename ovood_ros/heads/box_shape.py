"""How large is each box, and of what shape?"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ovood_ros.heads.patches import PatchBatch
from ovood_ros.parameters import Parameters, Positive, Ramp

MIN_SIZE = 1e-3
"""In patches. It only keeps divisions and logarithms finite."""


class BoxShapeParameters(Parameters):
    small_area: Ramp
    """In patches. The road map is too coarse to show a small object."""
    tiny_log_area: Ramp
    """The logarithm of the area in patches."""
    post_aspect: Ramp
    """Height over width."""
    lying_aspect: Positive
    """A person whose box has more width over height than this is lying down."""


class BoxShape(NamedTuple):
    size: Tensor
    """(B, N, 2) width and height, in patches."""
    small: Tensor
    """(B, N) in 0..1, as are `tiny` and `post`."""
    tiny: Tensor
    post: Tensor
    """The box is tall and thin, like a bollard."""
    lying: Tensor
    """(B, N) of booleans."""


def ramp(values: Tensor, ends: Ramp) -> Tensor:
    return ((values - ends[0]) / (ends[1] - ends[0])).clamp(0, 1)


class BoxShapeHead(nn.Module):
    def __init__(self, parameters: BoxShapeParameters) -> None:
        super().__init__()
        self.p = parameters

    def forward(self, batch: PatchBatch) -> BoxShape:
        x1, y1, x2, y2 = batch.boxes_xyxy.unbind(-1)
        rows, columns = batch.grid_hw
        width, height = (x2 - x1) * columns, (y2 - y1) * rows
        area = width * height
        return BoxShape(
            size=torch.stack([width, height], dim=-1).clamp(min=MIN_SIZE),
            small=ramp(area, self.p.small_area),
            tiny=ramp(area.clamp(min=MIN_SIZE**2).log(), self.p.tiny_log_area),
            post=ramp(height / width.clamp(min=MIN_SIZE), self.p.post_aspect),
            lying=width > self.p.lying_aspect * height,
        )
