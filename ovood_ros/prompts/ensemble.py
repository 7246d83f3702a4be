"""Turns one view's scores for several prompts into one score and one label for each box."""

from collections.abc import Sequence

import numpy as np

from ovood_ros.boxes import best_overlaps, nms
from ovood_ros.detections import Detections, Floats
from ovood_ros.detectors.protocol import Proposals

PAIR_IOU = 0.5
MAX_PER_PROMPT = 300


def best_prompt(proposals: Proposals, labels: Sequence[str], weights: Floats) -> Detections:
    """Each box under the prompt that scores it highest, so no prompt lowers another's score."""
    scores = np.minimum(proposals.scores * weights[:, None], 1)
    names = np.array(labels, object)
    if len(proposals.boxes_xyxy) == 1:
        return Detections.of(proposals.boxes_xyxy[0], scores.max(0), names[scores.argmax(0)])
    return Detections.of(proposals.boxes_xyxy, scores.ravel(), names.repeat(scores.shape[1]))


def weighted_mean(
    proposals: Proposals, labels: Sequence[str], weights: Floats, nms_iou: float
) -> Detections:
    """The paper's ensemble: NMS for each prompt, boxes paired across prompts, a weighted mean.

    A box takes from every prompt the score of the box that overlaps it most, or 0 if none does.
    It keeps the label of the prompt that adds most. The caller's NMS then leaves one of each group.
    """
    all_boxes = np.broadcast_to(proposals.boxes_xyxy, (*proposals.scores.shape, 4))
    survivors = []
    for boxes, scores in zip(all_boxes, proposals.scores, strict=True):
        kept = nms(boxes, scores, nms_iou, MAX_PER_PROMPT)
        survivors.append((boxes[kept], scores[kept]))
    pooled = np.concatenate([boxes for boxes, _ in survivors])
    shares = np.zeros((len(labels), len(pooled)), np.float32)
    for row, (boxes, scores) in enumerate(survivors):
        partners, overlaps = best_overlaps(pooled, boxes)
        shares[row] = weights[row] / weights.sum() * scores[partners] * (overlaps >= PAIR_IOU)
    # Of a group with one mean, the box of the prompt that adds most must come first in that NMS.
    origins = np.repeat(np.arange(len(labels)), [len(boxes) for boxes, _ in survivors])
    order = np.argsort(-shares[origins, np.arange(len(pooled))], kind="stable")
    return Detections.of(pooled, shares.sum(0), np.array(labels, object)[shares.argmax(0)])[order]
