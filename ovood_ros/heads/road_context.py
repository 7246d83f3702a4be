"""How much road is around each box? It samples the road map at a few points."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, grid_sample, normalize

from ovood_ros.heads.box_shape import BoxShape
from ovood_ros.heads.outputs import RoadMaps
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.heads.road import ROAD_CELLS
from ovood_ros.parameters import Parameters, Share


class RoadContextParameters(Parameters):
    step_share: float
    """A sample point lies one step outside the box: this share of its size, plus `step_patches`."""
    step_patches: float
    far_steps: float
    """How many steps below the box `far_below` is sampled."""
    min_road_share: Share
    """A view with less road than this counts as all road. Otherwise every box in it would be
    scored down for having no road around it, and the view would look clear."""
    below_weight: float
    """The weights of the three terms of `RoadContext.enclosure`."""
    beside_weight: float
    above_weight: float


class RoadContext(NamedTuple):
    """Each (B, N). The first six are probabilities of road."""

    below: Tensor
    """The mean of three points under the lower edge."""
    both_sides: Tensor
    """The lower of the two points left and right of the box's foot."""
    either_side: Tensor
    """The higher of them."""
    above: Tensor
    middle: Tensor
    """Of bare road surface in the middle of the box."""
    far_below: Tensor
    similarity: Tensor
    """The cosine between the box's embedding and the mean embedding of the view's road."""
    flat: Tensor
    """In 0..1: the box is large and shows road surface, as a shadow or a painted arrow does."""
    enclosure: Tensor
    """At most 0, which a box has with road below it and, if it is small, beside and above it."""


class RoadContextHead(nn.Module):
    points: Tensor

    def __init__(self, parameters: RoadContextParameters) -> None:
        super().__init__()
        self.p = parameters
        # A point of the box in shares of its size (x, y), and the steps away from it (x, y).
        points = {
            "below left": (0, 1, 0, 1),
            "below": (0.5, 1, 0, 1),
            "below right": (1, 1, 0, 1),
            "left": (0, 1, -1, 0),
            "right": (1, 1, 1, 0),
            "above": (0.5, 0, 0, -1),
            "far below": (0.5, 1, 0, parameters.far_steps),
            "middle": (0.5, 0.5, 0, 0),
        }
        self.register_buffer("points", torch.tensor(list(points.values())), persistent=False)

    def forward(self, batch: PatchBatch, shape: BoxShape, maps: RoadMaps) -> RoadContext:
        """Each of `maps` is (B, 1, rows * 4, columns * 4)."""
        p, both_maps = self.p, self._all_road_if_lost(torch.cat(maps, dim=1))
        low, high = batch.boxes_xyxy[:, :, None].split(2, dim=-1)
        step = (high - low) * (p.step_share + p.step_patches / shape.size[:, :, None])
        points = low + (high - low) * self.points[:, :2] + step * self.points[:, 2:]
        sampled = grid_sample(both_maps, 2 * points - 1, padding_mode="border", align_corners=False)
        road, surface = sampled.unbind(1)
        below, (left, right, above, far_below, _) = road[..., :3].mean(-1), road[..., 3:].unbind(-1)
        both_sides, middle = torch.minimum(left, right), surface[..., -1]

        road_of_patch = avg_pool2d(both_maps[:, :1], ROAD_CELLS).flatten(2)
        road_embedding = normalize(road_of_patch @ batch.embeddings, dim=-1)
        around = p.beside_weight * (both_sides - 1) + p.above_weight * (above - 1)
        return RoadContext(
            below=below,
            both_sides=both_sides,
            either_side=torch.maximum(left, right),
            above=above,
            middle=middle,
            far_below=far_below,
            similarity=(batch.embeddings @ road_embedding.mT)[..., 0],
            flat=middle * (1 - shape.small),
            enclosure=p.below_weight * (below - 1) + shape.small * around,
        )

    def _all_road_if_lost(self, maps: Tensor) -> Tensor:
        share = (maps > 0.5).float().mean((2, 3), keepdim=True)
        return maps.masked_fill(share < self.p.min_road_share, 1)
