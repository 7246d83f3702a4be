"""Trains a learned prompt's heads: the road by ridge regression, then hazards with Adam."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad, pixel_unshuffle

from bag_tools.training.feature_cache import ViewSample
from ovood_ros.errors import InputError
from ovood_ros.geometry.boxes import inside, iou
from ovood_ros.heads.hazard import HazardHead
from ovood_ros.heads.learned import LearnedHeads, ScoreParameters
from ovood_ros.heads.outputs import RoadMaps
from ovood_ros.heads.patches import PatchBatch, hidden_states
from ovood_ros.heads.road import ROAD_CELLS, RoadHead

ROAD_RIDGE = 0.03
ROAD_GAIN = 5
"""Scales the regression's output, from -1 to 1, to logits."""
STEPS, BATCH, LEARNING_RATE = 600, 2048, 0.03
EMBEDDING_DECAY, FEATURE_DECAY = 1e-5, 1e-4
REAL_WEIGHT = 3
"""The weight of a real frame's boxes in the loss, against 1 for those of an augmented view."""
HARD_NEGATIVES = 45
"""Boxes of each view that are trained on, besides those on an object and a few random ones."""
ORDINARY_PATCHES = 1000


class _Rows(NamedTuple):
    """The boxes that the hazard head is trained on."""

    features: Tensor
    embeddings: Tensor
    targets: Tensor
    """For the network's two outputs."""
    weights: Tensor


def fit_road(head: RoadHead, samples: Sequence[ViewSample]) -> None:
    width = head.linear.in_features + 1
    moments, products, count = torch.zeros(width, width), torch.zeros(width, ROAD_CELLS**2), 0
    for sample in samples:
        if sample.road is not None:
            # The bias's constant input is large, so that the ridge hardly shrinks the bias.
            x = pad(sample.patches.hidden.float(), (0, 1), value=10)
            y = pixel_unshuffle(torch.from_numpy(sample.road)[None], ROAD_CELLS).flatten(1).T
            moments.addmm_(x.T, x)
            products.addmm_(x.T, 2 * y - 1)
            count += len(x)
    if not count:
        raise InputError("too few frames show a road; give polygons for more with --roads")
    solved = torch.linalg.solve(moments + count * ROAD_RIDGE * torch.eye(width), products)
    head.linear.weight.copy_(ROAD_GAIN * solved[:-1].T)
    head.linear.bias.copy_(ROAD_GAIN * 10 * solved[-1])


def _select(heads: LearnedHeads, sample: ViewSample) -> tuple[_Rows, Tensor, Tensor]:
    """Returns a view's boxes to train on, its ordinary patches, and their best word's logit."""
    patches = sample.patches
    batch = PatchBatch.of([patches])._replace(embeddings=patches.embeddings[None].float())
    road = heads.road(hidden_states([patches]).float())
    described, boxes = heads.describe(batch, RoadMaps(road, road)), patches.boxes_xyxy.numpy()
    overlap, within, unsure = (
        torch.from_numpy(np.float32(measure(boxes, others).max(axis=1, initial=0)))
        for measure, others in [
            (iou, sample.hazards_xyxy),
            (inside, sample.hazards_xyxy),
            (inside, sample.unsure_xyxy),
        ]
    )
    best_word = described.words.best[0]
    hardness = best_word + 0.6 * described.road.enclosure[0] + 0.7 * torch.randn(len(boxes))
    chosen = (overlap > 0.3) | (torch.rand(len(boxes)) < 0.03)
    chosen[hardness.topk(min(HARD_NEGATIVES, len(boxes))).indices] = True
    chosen &= (unsure < 0.4) | (overlap > 0.5)
    targets = torch.stack([(overlap - 0.2) / 0.3, (overlap - 0.4) / 0.55], dim=1).clamp(0, 1)
    # A small box within a large label may be one animal of a herd, so it weighs little.
    weights = torch.where((within > 0.6) & (overlap < 0.5), 0.1, REAL_WEIGHT if sample.real else 1)
    weights = torch.stack([weights, (overlap > 0.2).float()], dim=1)
    columns = heads.hazard.features(described)[0], batch.embeddings[0], targets, weights

    ordinary = (within < 0.1) & (overlap < 0.05) & (unsure < 0.1) & (best_word > -5) & sample.real
    stored = torch.cat([batch.embeddings[0], batch.logit_shift.T, batch.logit_scale.T], dim=1)
    return _Rows(*(column[chosen] for column in columns)), stored[ordinary], best_word[ordinary]


def _fit_hazard(head: HazardHead, data: _Rows) -> None:
    head.feature_mean.copy_(data.features.mean(0))
    head.feature_scale.copy_(1 / data.features.std(0).clamp(min=1e-3))
    head.embedding.weight.zero_()
    head.linear.bias.fill_(-4)
    centre = data.embeddings.mean(0)
    on_features = [*head.linear.parameters(), *head.mlp.parameters()]
    on_embeddings = {"params": [head.embedding.weight], "lr": 10 * LEARNING_RATE}
    groups: Any = [{"params": on_features}, on_embeddings]
    optimiser = torch.optim.Adam(groups, LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        rows = torch.randint(len(data.features), (BATCH,))
        with torch.enable_grad():
            logits = head.network(data.features[rows], data.embeddings[rows] - centre)
            loss = binary_cross_entropy_with_logits(logits, data.targets[rows], data.weights[rows])
            loss = loss + EMBEDDING_DECAY * head.embedding.weight.square().sum()
            loss = loss + FEATURE_DECAY * sum(p.square().sum() for p in on_features if p.ndim > 1)
            optimiser.zero_grad()
            loss.backward()
        optimiser.step()
        schedule.step()
    head.linear.bias.sub_(head.embedding(centre))


@torch.no_grad()
def train(
    samples: Sequence[ViewSample], vocabulary: Sequence[Tensor], parameters: ScoreParameters
) -> LearnedHeads:
    """`vocabulary` holds the embeddings of each group. The same samples give the same heads."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        width, hidden_width = vocabulary[0].shape[1], samples[0].patches.hidden.shape[1]
        heads = LearnedHeads(parameters, [len(group) for group in vocabulary], width, hidden_width)
        heads.vocabulary.embeddings.copy_(torch.cat(list(vocabulary)).half())
        fit_road(heads.road, samples)
        rows, ordinary, logits = zip(*(_select(heads, sample) for sample in samples), strict=True)
        _fit_hazard(heads.hazard, _Rows(*map(torch.cat, zip(*rows, strict=True))))
    patches = torch.cat(ordinary)
    strongest = torch.cat(logits).topk(min(ORDINARY_PATCHES, len(patches))).indices
    heads.ordinary_patches = patches[strongest].half().float()
    return heads.requires_grad_(False)
