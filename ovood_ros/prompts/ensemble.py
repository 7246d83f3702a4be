"""Turns one view's scores for several prompts into one score and one label for each box.

`boxes_xyxy` is (P, N, 4) for P prompts, or (1, N, 4) if they share their boxes; `scores` is (P, N).
"""

from collections.abc import Sequence

import numpy as np

from ovood_ros.detections import Detections, Floats
from ovood_ros.geometry.nms import best_overlaps, nms


def best_prompt(
    boxes_xyxy: Floats, scores: Floats, labels: Sequence[str], weights: Floats
) -> Detections:
    """Each box under the prompt that scores it highest, so no prompt lowers another's score."""
    scores = np.minimum(scores * weights[:, None], 1)
    names = np.array(labels, object)
    if len(boxes_xyxy) == 1:
        return Detections.of(boxes_xyxy[0], scores.max(0), names[scores.argmax(0)])
    return Detections.of(boxes_xyxy, scores.ravel(), names.repeat(scores.shape[1]))


def weighted_mean(
    boxes_xyxy: Floats,
    scores: Floats,
    labels: Sequence[str],
    weights: Floats,
    nms_iou: float,
    pair_iou: float,
    boxes_per_prompt: int,
) -> Detections:
    """The paper's ensemble: NMS for each prompt, boxes paired across prompts, a weighted mean.

    A box takes from every prompt the score of the box that overlaps it most, or 0 if none does.
    It keeps the label of the prompt that adds most. The caller's NMS then leaves one of each group.
    """
    all_boxes = np.broadcast_to(boxes_xyxy, (*scores.shape, 4))
    survivors = []
    for boxes, own in zip(all_boxes, scores, strict=True):
        kept = nms(boxes, own, nms_iou, boxes_per_prompt)
        survivors.append((boxes[kept], own[kept]))
    pooled = np.concatenate([boxes for boxes, _ in survivors])
    shares = np.zeros((len(labels), len(pooled)), np.float32)
    for row, (boxes, own) in enumerate(survivors):
        partners, overlaps = best_overlaps(pooled, boxes)
        shares[row] = weights[row] / weights.sum() * own[partners] * (overlaps >= pair_iou)
    # Of a group with one mean, the box of the prompt that adds most must come first in that NMS.
    origins = np.repeat(np.arange(len(labels)), [len(boxes) for boxes, _ in survivors])
    order = np.argsort(-shares[origins, np.arange(len(pooled))], kind="stable")
    return Detections.of(pooled, shares.sum(0), np.array(labels, object)[shares.argmax(0)])[order]
