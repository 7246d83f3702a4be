"""Fits a `Head` to lessons: the road by ridge regression, then the hazard judge by descent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad, pixel_unshuffle

from bag_tools.fitting.material import Lesson
from ovood_ros.boxes import inside, iou
from ovood_ros.errors import InputError
from ovood_ros.prompts.head import ROAD_CELLS, Batch, Head, stacked

ROAD_RIDGE = 0.03
ROAD_GAIN = 5
"""From the regression's -1..1 to logits."""
STEPS, BATCH, RATE = 600, 2048, 0.03
PROMPT_DECAY, CUE_DECAY = 1e-5, 1e-4
REAL_WEIGHT = 3
HARD_ROWS = 45
"""Of each view, besides those on an object."""
ORDINARY_PATCHES = 1000


def _batch(lesson: Lesson) -> Batch:
    return Batch(*(field.float() for field in stacked([lesson.patches])))


def fit_road(head: Head, lessons: Sequence[Lesson]) -> None:
    width = head.road.in_features + 1
    moments, products, count = torch.zeros(width, width), torch.zeros(width, ROAD_CELLS**2), 0
    for lesson in lessons:
        if lesson.road is not None:
            x = pad(lesson.patches.hidden.float(), (0, 1), value=10)  # A large 1 escapes the ridge.
            y = pixel_unshuffle(torch.from_numpy(lesson.road)[None], ROAD_CELLS).flatten(1).T
            moments.addmm_(x.T, x)
            products.addmm_(x.T, 2 * y - 1)
            count += len(x)
    if not count:
        raise InputError("too few frames show a road; give polygons for more with --roads")
    solved = torch.linalg.solve(moments + count * ROAD_RIDGE * torch.eye(width), products)
    head.road.weight.copy_(ROAD_GAIN * solved[:-1].T)
    head.road.bias.copy_(ROAD_GAIN * 10 * solved[-1])


def _rows(head: Head, lesson: Lesson) -> list[Tensor]:
    """Cues, embeddings, targets and weights of a view's telling patches; its ordinary ones."""
    batch = _batch(lesson)
    cues = head.cues(batch, head.road_map(batch.hidden))
    boxes = lesson.patches.boxes_xyxy.numpy()
    overlap, within, unsure = (
        torch.from_numpy(np.float32(measure(boxes, others).max(axis=1, initial=0)))
        for measure, others in [
            (iou, lesson.hazards_xyxy),
            (inside, lesson.hazards_xyxy),
            (inside, lesson.unsure_xyxy),
        ]
    )
    tempting = cues.top[0] + 0.6 * cues.enclosure[0] + 0.7 * torch.randn(len(boxes))
    chosen = (overlap > 0.3) | (torch.rand(len(boxes)) < 0.03)
    chosen[tempting.topk(min(HARD_ROWS, len(boxes))).indices] = True
    chosen &= (unsure < 0.4) | (overlap > 0.5)
    targets = torch.stack([(overlap - 0.2) / 0.3, (overlap - 0.4) / 0.55], dim=1).clamp(0, 1)
    # A small box within a large label may be one animal of a herd, and is hardly held against.
    weights = torch.where((within > 0.6) & (overlap < 0.5), 0.1, REAL_WEIGHT if lesson.real else 1)
    weights = torch.stack([weights, (overlap > 0.2).float()], dim=1)
    fields = [batch.embeddings[0], batch.logit_shift.T, batch.logit_scale.T, cues.top.T]
    ordinary = (within < 0.1) & (overlap < 0.05) & (unsure < 0.1) & (cues.top[0] > -5) & lesson.real
    telling = [cues.values[0], batch.embeddings[0], targets, weights]
    return [*(column[chosen] for column in telling), torch.cat(fields, dim=1)[ordinary]]


def _descend(
    head: Head, cues: Tensor, embeddings: Tensor, targets: Tensor, weights: Tensor
) -> None:
    head.cue_mean.copy_(cues.mean(0))
    head.cue_scale.copy_(1 / cues.std(0).clamp(min=1e-3))
    head.prompt.weight.zero_()
    head.direct.bias.fill_(-4)
    centre = embeddings.mean(0)
    on_cues = [*head.direct.parameters(), *head.mixed.parameters()]
    groups: Any = [{"params": on_cues}, {"params": [head.prompt.weight], "lr": 10 * RATE}]
    optimiser = torch.optim.Adam(groups, RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        rows = torch.randint(len(cues), (BATCH,))
        with torch.enable_grad():
            logits = head.fitted(cues[rows], embeddings[rows] - centre)
            loss = binary_cross_entropy_with_logits(logits, targets[rows], weights[rows])
            loss = loss + PROMPT_DECAY * head.prompt.weight.square().sum()
            loss = loss + CUE_DECAY * sum(p.square().sum() for p in on_cues if p.ndim > 1)
            optimiser.zero_grad()
            loss.backward()
        optimiser.step()
        schedule.step()
    head.direct.bias.sub_(head.prompt(centre))


@torch.no_grad()
def train(lessons: Sequence[Lesson], vocabulary: Sequence[Tensor]) -> Head:
    """`vocabulary` holds the vectors of each group. The same lessons give the same head."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        width, hidden_width = vocabulary[0].shape[1], lessons[0].patches.hidden.shape[1]
        head = Head([len(group) for group in vocabulary], width, hidden_width, 0)
        head.vocabulary.copy_(torch.cat(list(vocabulary)).half())
        fit_road(head, lessons)
        *rows, ordinary = map(torch.cat, zip(*(_rows(head, own) for own in lessons), strict=True))
        _descend(head, *rows)
    strongest = ordinary[:, -1].topk(min(ORDINARY_PATCHES, len(ordinary))).indices
    head.ordinary_patches = ordinary[strongest, :-1].half().float()
    return head.requires_grad_(False)
