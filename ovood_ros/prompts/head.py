"""The learned prompt's arithmetic: from a view's patches to the road and a score for each box.

A box is a hazard if either of two judges says so. The fitted one reads cues that hold for any
kind of object, such as "compact, and surrounded by road". The other is not fitted: it asks whether
the name of some thing describes the box well, and better than anything in an ordinary street.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, grid_sample, logsigmoid, normalize, pixel_shuffle

from ovood_ros.detectors.protocol import Patches

ROAD_CELLS = 4
"""Along each side of a patch."""
GROUPS = ("thing", "vehicle", "person", "part", "furniture", "scenery", "surface", "object")
"""The vocabulary's parts: `things.yaml`, then those of `ordinary.yaml`."""
CUES = len(GROUPS) + 13
HIDDEN_UNITS = 16

# Where the road is probed: a point of the box in shares of its size, then steps away from it.
_PROBES = {
    "below left": (0, 1, 0, 1),
    "below": (0.5, 1, 0, 1),
    "below right": (1, 1, 0, 1),
    "left": (0, 1, -1, 0),
    "right": (1, 1, 1, 0),
    "above": (0.5, 0, 0, -1),
    "inside": (0.5, 0.5, 0, 0),
    "far below": (0.5, 1, 0, 3),
}


@dataclass(frozen=True)
class Batch:
    """The `Patches` of B views of one size."""

    boxes_xyxy: Tensor
    """(B, N, 4)"""
    embeddings: Tensor
    """(B, N, D)"""
    logit_shift: Tensor
    """(B, N)"""
    logit_scale: Tensor
    """(B, N)"""
    hidden: Tensor
    """(B, rows, columns, H)"""

    def logits(self, prompts: Tensor) -> Tensor:
        """(B, N, P) for (P, D)."""
        products = self.embeddings @ prompts.T
        return (products + self.logit_shift[..., None]) * self.logit_scale[..., None]


def stacked(views: Sequence[Patches]) -> list[Tensor]:
    """The fields of a `Batch`."""
    rows = [
        (v.boxes_xyxy, v.embeddings, v.logit_shift, v.logit_scale, v.hidden.unflatten(0, v.grid_hw))
        for v in views
    ]
    return [
        torch.stack(column) if len(column) > 1 else column[0][None]
        for column in zip(*rows, strict=True)
    ]


@dataclass(frozen=True)
class Cues:
    """Each (B, N), but for `values`, which is (B, N, CUES) and holds the others too."""

    values: Tensor
    thing: Tensor
    """The logit of the best name of a thing."""
    ordinary: Tensor
    """The logit of the best name of something in an ordinary street."""
    other: Tensor
    """The best logit of all that is no road user."""
    part: Tensor
    """That of the best name of a road user's part. A wheel is ordinary only on a car."""
    top: Tensor
    flat: Tensor
    """In 0..1: the box is large, and its middle is road. Small things do not show in the map."""
    prior: Tensor
    """What is added to the fitted logit. A few dozen rural frames teach too little respect for
    names, traffic, posts and the road's edge, and too much doubt of what is tiny."""
    enclosure: Tensor
    """How much road is below the box, on both sides of it and above it: 0 for all, else less."""


def _best_nearby(low: Tensor, high: Tensor, values: Tensor) -> Tensor:
    """(B, N, 1): the highest value among the boxes that overlap each box by IoU 0.5."""
    width, height = (
        (torch.minimum(b, b.mT) - torch.maximum(a, a.mT)).clamp(min=0)
        for a, b in zip(low.split(1, dim=-1), high.split(1, dim=-1), strict=True)
    )
    area = (high - low).prod(-1, keepdim=True)
    return torch.where(3 * width * height > area + area.mT, values.mT, values).amax(-1, True)


class Head(nn.Module):
    vocabulary: Tensor
    ordinary_patches: Tensor
    cue_mean: Tensor
    cue_scale: Tensor
    offset: Tensor
    probes: Tensor

    def __init__(
        self, group_sizes: Sequence[int], width: int, hidden_width: int, kept: int
    ) -> None:
        super().__init__()
        self.group_sizes = list(group_sizes)
        self.register_buffer("vocabulary", torch.zeros(sum(group_sizes), width))
        # Embedding, logit shift and logit scale of what text prompts are calibrated not to fire on.
        self.register_buffer("ordinary_patches", torch.zeros(kept, width + 2))
        self.register_buffer("cue_mean", torch.zeros(CUES))
        self.register_buffer("cue_scale", torch.ones(CUES))
        self.register_buffer("offset", torch.zeros(()))
        self.register_buffer("probes", torch.tensor(list(_PROBES.values())), persistent=False)
        self.road = nn.Linear(hidden_width, ROAD_CELLS**2)
        self.direct = nn.Linear(CUES, 2)
        self.mixed = nn.Sequential(
            nn.Linear(CUES, HIDDEN_UNITS), nn.SiLU(), nn.Linear(HIDDEN_UNITS, 2)
        )
        self.prompt = nn.Linear(width, 2, bias=False)

    def road_map(self, hidden: Tensor) -> Tensor:
        """(B, rows, columns, H) to the chance of road, (B, 1, rows * 4, columns * 4)."""
        cells = pixel_shuffle(self.road(hidden).permute(0, 3, 1, 2), ROAD_CELLS)
        return avg_pool2d(cells, 3, 1, 1, count_include_pad=False).sigmoid()

    def cues(self, batch: Batch, road: Tensor) -> Cues:
        rows, columns = batch.hidden.shape[1:3]
        parts = batch.logits(self.vocabulary).split(self.group_sizes, dim=-1)
        groups = torch.stack([part.amax(-1) for part in parts], dim=-1)
        top = groups.amax(-1, keepdim=True)
        low, high = batch.boxes_xyxy.split(2, dim=-1)
        size = high - low
        in_patches = torch.stack([size[..., 0] * columns, size[..., 1] * rows], dim=-1)
        step = size * (0.1 + 0.35 / in_patches.clamp(min=1e-3))
        points = low[:, :, None] + size[:, :, None] * self.probes[:, :2]
        points = points + step[:, :, None] * self.probes[:, 2:]
        probed = grid_sample(road, 2 * points - 1, padding_mode="border", align_corners=False)[:, 0]
        below = probed[..., :3].mean(-1, keepdim=True)
        beside, either = probed[..., 3:5].aminmax(dim=-1, keepdim=True)
        typical = normalize(avg_pool2d(road, ROAD_CELLS).flatten(2) @ batch.embeddings, dim=-1)
        values = [
            groups - top,
            top,
            _best_nearby(low, high, top) - top,
            in_patches.clamp(min=1e-3).log(),
            below,
            beside,
            either,
            probed[..., 5:],
            batch.embeddings @ typical.mT,
            batch.logit_scale[..., None].clamp(min=1e-3).log(),
            batch.logit_shift[..., None],
        ]
        # Only an upright person is ordinary.
        person = groups[..., 2] - 4 * (in_patches[..., 0] > 1.4 * in_patches[..., 1])
        small = (2 - in_patches.prod(-1, keepdim=True) / 4).clamp(0, 1)
        still = groups[..., 4:7].amax(-1)
        thing, ordinary = groups[..., 0], torch.maximum(groups[..., 1], person).maximum(still)
        flat = probed[..., 6] * (1 - small[..., 0])
        enclosure = (2 * below - 2 + small * (beside + 0.7 * probed[..., 5:6] - 1.7))[..., 0]
        tiny = (1.5 - in_patches.prod(-1).clamp(min=1e-6).log() / 1.4).clamp(0, 1)
        post = (in_patches[..., 1] / in_patches[..., 0].clamp(min=1e-3) - 2.2).clamp(0, 1)
        traffic = (torch.maximum(groups[..., 1], person) - thing + 1).clamp(0, 3)
        names = (thing - ordinary).clamp(-4, 0) + 0.1 * (thing + 4) - 0.7 * traffic * (1 - tiny)
        return Cues(
            torch.cat(values, dim=-1),
            thing=thing,
            ordinary=ordinary,
            part=groups[..., 3],
            flat=flat,
            other=torch.maximum(thing, still),
            top=top[..., 0],
            prior=names + enclosure + 1.5 * tiny - flat - 2 * post,
            enclosure=enclosure,
        )

    def fitted(self, cues: Tensor, embeddings: Tensor) -> Tensor:
        """(..., 2): logits that the box is on a hazard, and that it fits that hazard closely."""
        cues = (cues - self.cue_mean) * self.cue_scale
        logits: Tensor = self.direct(cues) + self.mixed(cues) + self.prompt(embeddings)
        return logits

    def judge(self, cues: Cues, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Each (B, N): the score, and the log of the box's say in where the object's edges are."""
        fitted, tight = self.fitted(cues.values, embeddings).unbind(-1)
        fitted, lead = fitted + cues.prior, cues.thing - cues.ordinary
        named = 2 * torch.minimum(cues.thing + 3.5, lead - 0.5) + 0.3 * fitted.clamp(max=0)
        named = named - 3 * cues.flat
        hazard, tight = logsigmoid(torch.logaddexp(fitted, named)), logsigmoid(tight)
        odds = (hazard + 0.2 * tight).exp().logit(eps=1e-6)
        return (1.5 * odds - self.offset).sigmoid(), hazard + 3 * tight + cues.top
