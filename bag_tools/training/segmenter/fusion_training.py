"""Fits the fusion's network to the outputs of both models, and sets the thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from bag_tools.training.segmenter.trials import LABELLED, PASTED, STREET, Outputs
from ovood_ros.config import Config
from ovood_ros.frames import Result
from ovood_ros.geometry.boxes import inside, iou
from ovood_ros.postprocess.filters import filter_findings
from ovood_ros.segmenter.candidates import CandidateParameters, Candidates, find_candidates
from ovood_ros.segmenter.fusion import Fusion, FusionNetwork

MEMBERS, HIDDEN_UNITS = 4, 16
"""Several small networks are trained apart, and their logits averaged."""
STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 500, 2048, 0.02, 1e-4
KIND_WEIGHTS = {LABELLED: 5.0, STREET: 2.0, PASTED: 1.0}
"""In the loss. Pasted objects are many, but easier for the segmenter than real ones."""
HAZARD_IOUS, TIGHT_IOUS = (0.1, 0.4), (0.4, 0.95)
"""The target of each output rises from 0 to 1 between these overlaps with an object."""


@dataclass(frozen=True)
class Case:
    outputs: Outputs
    candidates: Candidates

    @classmethod
    def of(cls, outputs: Outputs, p: CandidateParameters) -> "Case":
        maps = outputs.segmentation
        assert maps is not None
        return cls(outputs, find_candidates(outputs.findings, maps, maps.road, outputs.size_wh, p))

    def result(self, fusion: Fusion, config: Config) -> Result:
        """What the pipeline's fusion and filter stages make of the frame."""
        own = self.outputs
        fused = fusion.select(self.candidates, own.findings, own.size_wh, config.nms_iou)
        return Result(*filter_findings(fused, own.road, own.size_wh, config, config))


def _rows(case: Case) -> np.ndarray:
    """For each candidate: two targets, their two weights, and then its features."""
    truth, boxes = case.outputs.truth, case.candidates.unit_xyxy * (case.outputs.size_wh * 2)
    overlap, within, unsure = (
        measure(boxes, others).max(axis=1, initial=0)
        for measure, others in [
            (iou, truth.hazards_xyxy),
            (inside, truth.hazards_xyxy),
            (inside, truth.boxes_xyxy[truth.crowd]),
        ]
    )
    targets = [np.interp(overlap, ends, (0, 1)) for ends in (HAZARD_IOUS, TIGHT_IOUS)]
    weight = KIND_WEIGHTS[case.outputs.kind] * ((unsure < 0.4) | (overlap > 0.5))
    # A small box within a large label may be one animal of a herd, so it does not count.
    weights = weight * ((within <= 0.6) | (overlap >= 0.5)), weight * (overlap > 0.2)
    return np.column_stack([*targets, *weights, case.candidates.table]).astype(np.float32)


def fit_network(cases: Sequence[Case], seed: int) -> FusionNetwork:
    rows = torch.from_numpy(np.concatenate([_rows(case) for case in cases]))
    targets, weights, features = rows.tensor_split([2, 4], dim=1)
    mean, spread = features.mean(0), features.std(0).clamp(min=1e-3)
    features = (features - mean) / spread
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        hidden = nn.Linear(features.shape[1], MEMBERS * HIDDEN_UNITS)
        output = nn.Parameter(0.1 * torch.randn(MEMBERS, HIDDEN_UNITS, 2))
        bias = nn.Parameter(torch.zeros(MEMBERS, 1, 2))
        optimiser = torch.optim.Adam([*hidden.parameters(), output, bias], LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
        for _ in range(STEPS):
            batch = torch.randint(len(features), (BATCH,))
            units = nn.functional.silu(hidden(features[batch])).view(BATCH, MEMBERS, -1)
            logits = units.transpose(0, 1) @ output + bias
            wanted = targets[batch].expand_as(logits)
            loss = binary_cross_entropy_with_logits(logits, wanted, weights[batch])
            decay = (hidden.weight.square().sum() + output.square().sum()) / MEMBERS
            optimiser.zero_grad()
            (loss + WEIGHT_DECAY * decay).backward()
            optimiser.step()
            schedule.step()
    # The standardisation and the mean over the members are folded into the weights.
    first = (hidden.weight / spread).T
    tensors = first, hidden.bias - mean @ first, output.flatten(0, 1) / MEMBERS, bias.mean((0, 1))
    return FusionNetwork(*(own.detach().numpy().copy() for own in tensors))
