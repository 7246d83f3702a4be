"""Gives the boxes of a learned prompt their final scores, on the host.

The segmenter's objects join them, then the prompt's corrections apply, and then its weight. Only
after that do they meet the boxes of other prompts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from ovood_ros.config import Config
from ovood_ros.detections import Findings, Floats
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.frames import Road
from ovood_ros.geometry.boxes import iou
from ovood_ros.geometry.nms import nms
from ovood_ros.heads.correction import Correction, descriptors_of
from ovood_ros.prompts.parsing import Prompt, parse_prompts
from ovood_ros.runtime.arrays import on_host
from ovood_ros.scorers.protocol import Learned
from ovood_ros.segmenter.segmenter import Segmenter
from ovood_ros.views import FrameFeatures

_CERTAINTY = 1e-6
"""Scores are kept this far from 0 and 1, so that their logits are finite."""


@dataclass(frozen=True)
class Rescored:
    prompt: Prompt
    fused: bool
    """The fusion was fitted on the shipped heads' scores, so it takes only their boxes."""
    corrections: Sequence[Correction]


def rescored_prompts(config: Config, learned: Sequence[Learned]) -> list[Rescored]:
    """`learned` has the file of each of the config's learned prompts."""
    prompts = [prompt for prompt in parse_prompts(config.prompts) if prompt.kind == "learned"]
    fusing = config.segmenter.enabled and config.combine != "mean"
    every = (
        Rescored(prompt, fusing and (prompt.is_shipped or file.replaces_shipped), file.corrections)
        for prompt, file in zip(prompts, learned, strict=False)
    )
    return [own for own in every if own.fused or own.corrections]


def describe(features: FrameFeatures, boxes_xyxy: Floats) -> Floats:
    """The descriptors that corrections read.

    A box takes the embedding of the patch whose box overlaps it most, however low that one's
    score. So an object that only the segmenter has found has one too.
    """
    overlaps = []
    for view, patches in zip(features.views, features.features, strict=True):
        own = on_host(patches.boxes_xyxy)[None]
        placed = view.in_source(Proposals(own, np.ones(own.shape[:2], np.float32)))
        overlaps.append(iou(boxes_xyxy, placed.boxes_xyxy[0]) * placed.scores[0])
    embeddings = np.vstack([on_host(patches.embeddings) for patches in features.features])
    best = embeddings[np.hstack(overlaps).argmax(axis=1)]
    return descriptors_of(best, boxes_xyxy / (features.size_wh * 2))


def logits_of(scores: Floats) -> Floats:
    return np.asarray(logit(scores.clip(_CERTAINTY, 1 - _CERTAINTY)))


def corrected(scores: Floats, descriptors: Floats, corrections: Sequence[Correction]) -> Floats:
    change = sum((correction(descriptors) for correction in corrections), np.zeros_like(scores))
    return np.where(change == 0, scores, expit(logits_of(scores) + change)).astype(np.float32)


def rescore(
    findings: Findings,
    prompts: Sequence[Rescored],
    features: FrameFeatures,
    road: Road | None,
    segmenter: Segmenter | None,
    config: Config,
) -> Findings:
    """Replaces the boxes of these prompts. Those of other prompts keep their scores."""
    if not prompts:
        return findings
    labels, maps, size_wh = findings.candidates.labels, features.segmentation, features.size_wh
    untouched, parts = np.ones(len(labels), bool), []
    for own in prompts:
        rows = untouched & (labels == own.prompt.label)
        untouched &= ~rows
        found = findings.take(np.flatnonzero(rows))
        if own.fused and segmenter and maps:
            found = segmenter.fuse(found, maps, road, size_wh, config)
        parts.append(_finished(found, own, features))
    if untouched.any():
        parts.append(findings.take(np.flatnonzero(untouched)))
    joined, *others = parts
    for other in others:
        joined = joined.joined(other)
    if others:
        boxes = joined.candidates
        joined = joined.take(nms(boxes.boxes_xyxy, boxes.scores, config.nms_iou))
    if segmenter and maps and any(own.fused for own in prompts):
        joined = segmenter.weights.fusion.with_masks(joined, maps, size_wh)
    return joined


def _finished(found: Findings, own: Rescored, features: FrameFeatures) -> Findings:
    boxes, scores = found.candidates, found.candidates.scores
    if own.corrections:
        scores = corrected(scores, describe(features, boxes.boxes_xyxy), own.corrections)
    scores = (scores * np.float32(own.prompt.weight)).clip(max=1)
    labels = np.full(len(boxes), own.prompt.label, object)
    return replace(
        found, candidates=replace(boxes, scores=scores, raw_scores=scores, labels=labels)
    )
